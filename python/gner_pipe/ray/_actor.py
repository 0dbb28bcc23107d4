"""The class that Ray Data's `map_batches` makes an actor of."""

from typing import Any

import pyarrow as pa

from .._errors import InputError
from .._extractor import Extractor, with_all_keywords
from .._keywords import Location
from .._tables import Rows, as_table

try:
    import ray
except ImportError as error:
    raise ImportError("Ray is not installed; run: pip install 'ray[data]'") from error


class ExtractActor:
    """Loads the model once, and turns each batch of documents into entity sets.

        dataset.map_batches(ExtractActor, batch_format="pyarrow", batch_size=1024, num_cpus=1)

    The arguments are those of `Extractor`. By default it has a thread for each CPU
    that Ray gave it, and uses CUDA if Ray gave it a GPU.
    """

    @with_all_keywords
    def __init__(self, model: Location | None = None, **options: Any) -> None:
        context = ray.get_runtime_context() if ray.is_initialized() else None
        granted = context.get_assigned_resources() if context and context.get_actor_id() else {}
        options["device"] = options.get("device") or ("cuda" if granted.get("GPU") else "cpu")
        if options.get("threads") is None:
            options["threads"] = max(1, int(granted.get("CPU", 1)))
        self._extractor = Extractor(model, **options)
        self._id_column: str = options.get("id_column") or "id"

    def __call__(self, batch: Rows) -> pa.Table:
        table = as_table(batch, "batch")
        wanted = self._id_column
        names = [name for name in table.column_names if name.strip().lower() == wanted.lower()]
        name = wanted if wanted in names else next(iter(names), None)
        # An id that was made up here would repeat in every batch.
        if name is None or True in table[name].is_null(nan_is_null=True).unique().to_pylist():
            problem = f"not every row has an `{wanted}`, and a batch does not know its place"
            remedy = "name an `id_column`, or run `python -m gner_pipe.ray`, which makes ids"
            raise InputError(f"<batch>: {problem}; {remedy}")
        return self._extractor.extract(table, id_column=name)
