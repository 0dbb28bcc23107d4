"""The component `gner_pipe`. Only spaCy imports this module, through an entry point."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans, minibatch

from ._extractor import GROUPED_DOCUMENTS, Extractor


class Component:
    def __init__(self, extractor: Extractor, spans_key: str) -> None:
        self.extractor = extractor
        self.spans_key = spans_key

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.extractor.labels)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = GROUPED_DOCUMENTS) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            found = self.extractor.extract([doc.text for doc in batch])["entities"].to_pylist()
            for doc, mentions in zip(batch, found, strict=True):
                self.annotate(doc, mentions)
                yield doc

    def annotate(self, doc: Doc, mentions: list[dict[str, Any]]) -> None:
        """The parts of a discontinuous mention are spans with one `id_`, and are no entities."""
        spans: list[Span] = []
        scores = []
        whole = []
        for number, mention in enumerate(mentions):
            parts = [
                doc.char_span(
                    it["start_char"],
                    it["end_char"],
                    mention["label"],
                    alignment_mode="expand",
                    span_id=str(number),
                )
                for it in mention["spans"]
            ]
            own = [part for part in parts if part is not None]
            spans += own
            scores += [mention["score"]] * len(own)
            whole += own if len(parts) == 1 else []
        doc.spans[self.spans_key] = SpanGroup(doc, spans=spans, attrs={"scores": scores})
        earlier = {token.i for entity in doc.ents for token in entity}
        free = [span for span in whole if earlier.isdisjoint(range(span.start, span.end))]
        doc.ents = (*doc.ents, *filter_spans(free))


@Language.factory(
    "gner_pipe",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    default_config={
        "model": None,
        "labels": None,
        "nested": False,
        "min_score": None,
        "patterns": None,
        "device": None,
        "threads": None,
        "options": {},
        "spans_key": "sc",
    },
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    labels: str | list[str] | None,
    nested: bool,
    min_score: float | None,
    patterns: str | list[str] | None,
    device: str | None,
    threads: int | None,
    options: dict[str, Any],
    spans_key: str,
) -> Component:
    """`options` has any other keywords of `Extractor`. A `Doc` has no `error`, so one is raised."""
    named = {"labels": labels, "nested": nested, "min_score": min_score, "patterns": patterns}
    keywords = {"strict": True, "device": device, "threads": threads} | named | options
    return Component(Extractor(model, **keywords), spans_key)
