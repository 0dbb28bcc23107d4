"""Prints the seconds that another runtime takes for a tagger's model call alone, on sentences.

Usage: python published_peers.py PEER MODEL TABLE WORK CORES. The peer `tags` prints mentions.
"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import torch
import transformers

BATCH = 16
Batch = list[list[int]]


def ctranslate2_call(name: str, work: Path, cores: int) -> Callable[[Batch], object]:
    import ctranslate2

    folder = work / "ctranslate2"
    if not folder.exists():
        transformers.AutoModel.from_pretrained(name).save_pretrained(work / "encoder")
        transformers.AutoTokenizer.from_pretrained(name).save_pretrained(work / "encoder")
        converter = ctranslate2.converters.TransformersConverter(str(work / "encoder"))
        converter.convert(str(folder), quantization="int8")
    options = {"compute_type": "int8", "inter_threads": cores, "intra_threads": 1}
    call: Callable[[Batch], object] = ctranslate2.Encoder(str(folder), **options).forward_batch
    return call


def export_fused(name: str, path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    model = transformers.AutoModelForTokenClassification.from_pretrained(
        name, attn_implementation="eager"
    )
    inputs = {"input_ids": torch.ones(2, 9).long(), "attention_mask": torch.ones(2, 9).long()}
    axes = {it: {0: "batch", 1: "pieces"} for it in inputs}
    floats = str(path.with_name("floats.onnx"))
    torch.onnx.export(
        model, (), floats, kwargs=inputs, input_names=[*inputs], dynamic_axes=axes, dynamo=False
    )
    sizes = model.config.num_attention_heads, model.config.hidden_size
    optimize_model(floats, "bert", *sizes).save_model_to_file(floats)
    quantize_dynamic(floats, path, extra_options={"DefaultTensorType": 1})


def onnxruntime_call(name: str, work: Path, _: int) -> Callable[[Batch], object]:
    import onnxruntime

    path = work / "int8.onnx"
    if not path.exists():
        export_fused(name, path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def call(batch: Batch) -> object:
        pieces = np.array([it + [0] * (len(batch[-1]) - len(it)) for it in batch])
        return session.run(None, {"input_ids": pieces, "attention_mask": np.sign(pieces)})

    return call


def seconds(peer: str, name: str, texts: list[str], work: Path, cores: int) -> float:
    """Each core takes whole batches, which are sorted by length."""
    if peer == "pipeline":
        tagger = transformers.pipeline("token-classification", name, aggregation_strategy="first")
        started = time.perf_counter()
        tagger(texts)
        return time.perf_counter() - started
    call = (ctranslate2_call if peer == "ctranslate2" else onnxruntime_call)(name, work, cores)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    sources = sorted(tokenizer(texts, truncation=True)["input_ids"], key=len)
    batches = [sources[start : start + BATCH] for start in range(0, len(sources), BATCH)]
    call(batches[0])
    started = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(call, reversed(batches)))
    return time.perf_counter() - started


def print_mentions(name: str, rows: list[dict[str, Any]]) -> None:
    """As `pipeline` groups them, with each word's first piece."""
    tagger = transformers.pipeline("token-classification", name, aggregation_strategy="first")
    rows.sort(key=lambda row: len(row["text"]))
    for row, found in zip(rows, tagger([it["text"] for it in rows], batch_size=BATCH), strict=True):
        spans = [[it["start"], it["end"], it["entity_group"]] for it in found]
        print(json.dumps({"id": row["id"], "text": row["text"], "label": spans}))


if __name__ == "__main__":
    peer, model, path, work, cores = sys.argv[1:]
    transformers.logging.set_verbosity_error()
    table = pq.read_table(path)
    if peer == "tags":
        print_mentions(model, table.to_pylist())
    else:
        print(seconds(peer, model, table["text"].to_pylist(), Path(work), int(cores)))
