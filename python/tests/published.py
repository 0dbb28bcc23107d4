"""Tiny random taggers with tokenizers of each kind, saved as they are published."""

import json
import os

import pytest
from conftest import PROJECT
from huggingface_hub import hf_hub_download
from tiny_taggers import TAGS, tiny_tagger
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

needs_hub = pytest.mark.skipif(
    not os.environ.get("GNER_PIPE_TEST_HUB"), reason="GNER_PIPE_TEST_HUB is not set"
)
# Each family's real tokenizer, and the files that it comes in.
REAL = {
    "bert": ("dslim/bert-base-NER", "vocab.txt"),
    "electra": ("sentence-transformers/all-MiniLM-L6-v2", "vocab.txt"),
    "distilbert": ("distilbert/distilbert-base-uncased", "tokenizer.json"),
    "roberta": ("FacebookAI/roberta-base", "tokenizer.json"),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base", "tokenizer.json"),
    "modernbert": ("answerdotai/ModernBERT-base", "tokenizer.json"),
}
LINES = [json.loads(it)["text"] for it in (PROJECT / "sample_data/repairs.jsonl").open()]
LINES += ["".join(map(chr, range(33, 127)))]


def write_word_pieces(folder, is_uncased=False):
    """Only a vocab.txt and its settings. Returns its size."""
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=is_uncased)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    letters = {piece for line in LINES for c in line.replace(" ", "") for piece in [c, "##" + c]}
    text = [tokenizer.normalizer.normalize_str(line) for line in LINES]
    words = {it for line in text for it, _ in tokenizer.pre_tokenizer.pre_tokenize_str(line)}
    pieces = special + sorted(letters | {word[:5] for word in words})
    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": is_uncased}))
    return len(pieces)


def write_byte_pieces(folder):
    """Only RoBERTa's vocab.json and merges.txt, with settings. Returns its size."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    trainer = trainers.BpeTrainer(
        vocab_size=500,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([*LINES, *["Inc., it's"] * 50], trainer)
    folder.mkdir(exist_ok=True)
    tokenizer.model.save(str(folder))
    (folder / "tokenizer_config.json").write_text(json.dumps({"add_prefix_space": True}))
    return tokenizer.get_vocab_size()


def write_tagger(folder, family="bert", tags=TAGS, is_uncased=False, **saving):
    is_bytes = family in ("roberta", "modernbert")
    size = write_byte_pieces(folder) if is_bytes else write_word_pieces(folder, is_uncased)
    model = tiny_tagger(family, size, tags)
    model.save_pretrained(folder, **saving)
    return model


def write_with_real_tokenizer(folder, family, tags):
    name, file = REAL[family]
    for it in [file, "tokenizer_config.json", "config.json"]:
        hf_hub_download(name, it, local_dir=folder)
    model = tiny_tagger(
        family, json.loads((folder / "config.json").read_text())["vocab_size"], tags
    )
    model.save_pretrained(folder)
    return model
