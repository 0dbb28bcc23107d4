"""Trains on gner-pipe's shards with Hugging Face `datasets` and `Trainer`, and extracts.

gner-pipe tokenize samples.parquet -o shards --tokenizer google-t5/t5-small
python train_with_transformers.py shards my-model --text "Ada Lovelace lived in London."
"""

import argparse
import json
import shutil
from pathlib import Path

import torch
from datasets import load_dataset
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, T5ForConditionalGeneration, Trainer, TrainingArguments

import gner_pipe

PADDING = {"input_ids": 0, "attention_mask": 0, "decoder_input_ids": 0, "labels": -100}


def collate(rows: list[dict[str, list[int]]]) -> dict[str, torch.Tensor]:
    """`DataCollatorForSeq2Seq` would make `decoder_input_ids` anew, and erase masked prefixes."""
    rows = [{**row, "attention_mask": [1] * len(row["input_ids"])} for row in rows]
    return {
        name: pad_sequence([torch.tensor(row[name]) for row in rows], True, padding)
        for name, padding in PADDING.items()
    }


def save_tokenizer(base: str, added_pieces: list[str], output: Path) -> int:
    """Adds the pieces that `tokenize` gave to unknown characters. Returns the number of all."""
    AutoTokenizer.from_pretrained(base).save_pretrained(output)
    path = output / "tokenizer.json"
    tokenizer = json.loads(path.read_text(encoding="utf-8"))
    vocabulary = tokenizer["model"]["vocab"]
    lowest = min(score for _, score in vocabulary)
    vocabulary += [[piece, lowest] for piece in added_pieces]
    path.write_text(json.dumps(tokenizer), encoding="utf-8")
    return len(vocabulary)


def train(shards: Path, output: Path, base: str, settings: TrainingArguments) -> None:
    parts = sorted(str(part) for part in shards.glob("part-*.parquet"))
    dataset = load_dataset("parquet", data_files=parts, split="train")
    model = T5ForConditionalGeneration.from_pretrained(base)
    spec = json.loads((shards / "_gner.json").read_text(encoding="utf-8"))
    pieces = save_tokenizer(base, spec.get("added_pieces", []), output)
    model.resize_token_embeddings(max(pieces, model.config.vocab_size))
    Trainer(model, settings, data_collator=collate, train_dataset=dataset).train()
    model.save_pretrained(output)
    # This file makes the checkpoint a gner-pipe model.
    shutil.copyfile(shards / "_gner.json", output / "gner.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--base", default="google-t5/t5-small")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--learning-rate", type=float, default=7e-4)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--text", action="append", default=[])
    given = parser.parse_args()
    settings = TrainingArguments(
        given.output,
        num_train_epochs=given.epochs,
        learning_rate=given.learning_rate,
        per_device_train_batch_size=given.batch_size,
        warmup_steps=0.05,
        weight_decay=0.01,
        save_strategy="no",
        report_to="none",
    )
    train(given.shards, given.output, given.base, settings)
    for row in gner_pipe.Extractor(given.output).extract(given.text).to_pylist():
        print([(entity["label"], entity["text"]) for entity in row["entities"]])


if __name__ == "__main__":
    main()
