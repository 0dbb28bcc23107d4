"""Makes the base of `names`: four layers of a multilingual MiniLM, with a small uncased vocabulary.

Pieces that differ only in case become one, since the model is told each word's case. The pieces
that the training tables and the world's text use most are kept.

Usage: python names_base.py TABLES_FOLDER BASE_FOLDER
"""

import json
import math
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = 4
PIECES = 37_500
POSITIONS = 256
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
TABLE = "embeddings.word_embeddings.weight"
ENGLISH_WEIGHT = 8
# The tokenizer's own frequencies are of a hundred languages, and know more names than the tables.
WORLD_WEIGHT = 14
NAME_WEIGHT = 6
LONGER_PIECE = re.compile(r"▁?[a-zß-ÿąćęłńśźżа-яё\u0621-\u064a]+")
# Without a piece of its own, a character cannot be read at all.
CHARACTER_WEIGHT = 25
ALWAYS_KEPT = re.compile(
    r"[▁ -ɏЀ-ӿ\u0600-\u06ff\u0900-\u09ff\u0e00-\u0e7f\u1e00-\u1eff\u2010-\u203a₠-₿、-ヿ]"
)

EAST_ASIAN = re.compile(r"[\u2e80-\ud7af]")
# With no pieces for a script that it never learned, the model says that it cannot read it.
OTHER_SCRIPT = re.compile(r"[\u0370-\u03ff\u0530-\u05ff\u0a00-\u0dff\u0e80-\u1dff]")

Variants = dict[str, dict[int, float]]
"""For each piece in lower case, the base's pieces and their probabilities."""


def variants_of(vocabulary: list[tuple[str, float]]) -> Variants:
    variants: Variants = defaultdict(dict)
    for number, (piece, score) in enumerate(vocabulary):
        variants[piece.replace("İ", "i").lower()][number] = math.exp(score)
    return variants


def uncased(tokenizer: dict[str, Any], variants: Variants, pieces: list[str]) -> dict[str, Any]:
    dotted = {"type": "Replace", "pattern": {"String": "İ"}, "content": "i"}
    steps = [tokenizer["normalizer"], dotted, {"type": "Lowercase"}]
    scores = [[it, round(math.log(sum(variants[it].values())), 2)] for it in pieces]
    added = [it | {"id": pieces.index(it["content"])} for it in tokenizer["added_tokens"]]
    return tokenizer | {
        "truncation": None,
        "padding": None,
        "added_tokens": added,
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "model": tokenizer["model"] | {"vocab": scores},
    }


def usefulness(original: dict[str, Any], variants: Variants, tables: Path) -> dict[str, float]:
    whole = Tokenizer.from_str(json.dumps(uncased(original, variants, list(variants))))
    pieces = {number: piece for piece, number in whole.get_vocab().items()}
    use = dict.fromkeys(variants, 0.0)
    for table in sorted(tables.glob("*.parquet")):
        texts = sorted(set(pq.read_table(table, columns=["text"])["text"].to_pylist()))
        encoded = whole.encode_batch_fast(texts, add_special_tokens=False)
        counts = Counter(number for it in encoded for number in it.ids)
        share = (ENGLISH_WEIGHT if table.stem == "en" else 1) / counts.total()
        for number, count in counts.items():
            # A piece that a small table has once is rarer than it seems there.
            use[pieces[number]] += (count - 0.7) * share
    spellings = [piece for piece, _ in original["model"]["vocab"]]
    for piece, own in variants.items():
        world = sum(own.values())
        if ALWAYS_KEPT.fullmatch(piece):
            use[piece] = math.inf
        elif len(piece) == 1 and (EAST_ASIAN.match(piece) or not piece.isalpha()):
            use[piece] = CHARACTER_WEIGHT * (use[piece] + world * piece.isalpha())
        elif LONGER_PIECE.fullmatch(piece):
            capitalised = sum(it for number, it in own.items() if spellings[number] != piece)
            is_name = capitalised > 0.8 * world and len(piece) > 4
            use[piece] = (use[piece] + WORLD_WEIGHT * world) * (NAME_WEIGHT if is_name else 1)
        elif OTHER_SCRIPT.search(piece):
            use[piece] = 0
    return use


def main(tables: Path, out: Path) -> None:
    def published(name: str) -> Any:
        return json.loads(Path(hf_hub_download(BASE, name)).read_text(encoding="utf-8"))

    tokenizer = published("tokenizer.json")
    variants = variants_of(tokenizer["model"]["vocab"])
    use = usefulness(tokenizer, variants, tables)
    ranked = sorted(set(use) - set(SPECIAL), key=lambda it: (-use[it], it))
    pieces = (SPECIAL + ranked)[:PIECES]

    weights = load_file(hf_hub_download(BASE, "model.safetensors"))
    kept = ("embeddings.", *(f"encoder.layer.{layer}." for layer in range(LAYERS)))
    weights = {k: it for k, it in weights.items() if k.startswith(kept) and "_ids" not in k}
    # The commonest spelling's vector stands for all: a mean would be like no piece that it knows.
    commonest = [max(variants[it], key=variants[it].__getitem__) for it in pieces]
    weights[TABLE] = np.ascontiguousarray(weights[TABLE][commonest])
    positions = "embeddings.position_embeddings.weight"
    weights[positions] = weights[positions][:POSITIONS]

    sizes = {"num_hidden_layers": LAYERS, "vocab_size": PIECES}
    config = published("config.json") | sizes | {"max_position_embeddings": POSITIONS}
    del config["_name_or_path"]
    out.mkdir(parents=True, exist_ok=True)
    save_file(weights, out / "model.safetensors", metadata={"format": "pt"})
    (out / "config.json").write_text(json.dumps(config), encoding="utf-8")
    small = Tokenizer.from_str(json.dumps(uncased(tokenizer, variants, pieces)))
    small.save(str(out / "tokenizer.json"), pretty=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
