"""Trains on gner-pipe's shards with Hugging Face `datasets` and `Trainer`, and extracts.

gner-pipe tokenize samples.parquet -o shards --tokenizer google-t5/t5-small
python train_with_transformers.py shards my-model --text "Ada Lovelace lived in London."
"""

import argparse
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


def train(shards: Path, output: Path, base: str, settings: TrainingArguments) -> None:
    parts = sorted(str(part) for part in shards.glob("part-*.parquet"))
    dataset = load_dataset("parquet", data_files=parts, split="train")
    model = T5ForConditionalGeneration.from_pretrained(base)
    Trainer(model, settings, data_collator=collate, train_dataset=dataset).train()
    model.save_pretrained(output)
    AutoTokenizer.from_pretrained(base).save_pretrained(output)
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
