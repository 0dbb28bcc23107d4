"""Tiny random parallel models, and the trainer's own logits for them.

Run as a script, it writes each kind for the Rust tests that check the ONNX graphs.
"""

import itertools
import json
import random
import sys
import tempfile
from pathlib import Path

from tiny import OVERFLOWING, random_pieces, write_checkpoint
from tiny_taggers import FAMILIES, tiny_tagger

from gner_train.bert import PIECE_BITS
from gner_train.checkpoint import save_model
from gner_train.parallel.base import load_parallel_model
from gner_train.parallel.layout import Layout
from gner_train.parallel.windows import Window

# The base, whether labels come at run time, the structure, and the decoder's layers.
KINDS = {
    "fixed": ("v1.0", False, "discontinuous", 2),
    "prompt": ("flan", True, "nested", 1),
    "overflowing": (OVERFLOWING, True, "discontinuous", 2),
    "electra": ("electra", False, "discontinuous", 2),
    "roberta": ("roberta", True, "nested", 1),
    "modernbert": ("modernbert", False, "flat", 1),
}
MARKERS = {"start": 0, "end": 1, "mention_start": 2, "mention_end": 3, "inter": 50}


def spec_of(has_prompt, structure):
    prompt = {"max_pieces": 96, "labels": {"A": "a"}} if has_prompt else None
    return {
        "format_version": 2,
        "labels": {label: f"<extra_id_{number}>" for number, label in enumerate("ABC", 11)},
        "markers": {name: f"<extra_id_{number}>" for name, number in MARKERS.items()},
        "structure": structure,
        "limits": {"max_source_pieces": 192, "max_target_pieces": 768},
        "words": {"rule": "letters-and-digits", "version": 1, "number_repeats": False},
        "vocabulary": "",
        "storage": "float",
        "parallel": {"context": True, "prompt": prompt},
    }


def write_model(folder, kind):
    variant, has_prompt, structure, layers = KINDS[kind]
    spec = spec_of(has_prompt, structure)
    with tempfile.TemporaryDirectory() as scratch:
        base = Path(scratch)
        if variant in FAMILIES:
            tiny_tagger(variant).save_pretrained(base)
            spec["format_version"] = 3
            spec["words"] |= {"rule": "letters-and-digits-by-pieces", "letter_case": not has_prompt}
        else:
            write_checkpoint(base, variant)
        (base / "tokenizer.json").write_text("{}")
        model = load_parallel_model(base, spec, decoder_layers=layers).eval()
        # Fresh heads are identities, constants or nearly zero, which would hide mistakes.
        for parameter in model.parallel.parameters():
            parameter.data.normal_(std=parameter.shape[-1] ** -0.5 if parameter.dim() == 2 else 1)
        save_model(model, folder, base / "tokenizer.json", spec)
    return model


def random_window(rng, sentence_lengths, label_count):
    """Words and labels have one to three pieces, and one piece lies between the parts."""
    used = 0

    def place():
        nonlocal used
        start = used
        used += rng.randint(1, 3)
        return (start, used)

    labels = []
    for _ in range(label_count):
        used += 1
        labels.append(place())
    used += bool(labels)
    words = []
    for length in sentence_lengths:
        words += [place() for _ in range(length)]
        used += 1
    return Window(random_pieces(used), words, list(itertools.accumulate(sentence_lengths)), labels)


def random_branches(rng, window, discontinuous):
    """Short and long ones, with each sentence's first word and its last."""
    branches = set()
    for start, end in itertools.pairwise([0, *window.sentence_ends]):
        branches |= {(start,), (end - 1,)}
        for length in range(1, min(end - start, 11) + 1):
            first = rng.randint(start, end - length)
            branches.add(tuple(range(first, first + length)))
            if discontinuous:
                branches.add(tuple(sorted(rng.sample(range(start, end), length))))
    return sorted(branches)


def case_of(model, window, branches):
    if hasattr(model.parallel, "letter_case"):
        window.source[:] = [piece | piece % 4 << PIECE_BITS for piece in window.source]
    logits = model(Layout([window], [branches]))
    return {
        "source": window.source,
        "words": window.words,
        "labels": window.labels,
        "sentence_ends": window.sentence_ends,
        "starts": logits.starts.tolist(),
        "branches": [
            {"words": branch, "logits": logits.of_step(row).tolist()}
            for row, branch in enumerate(branches)
        ],
    }


def main(root):
    rng = random.Random(0)
    for kind, (_, has_prompt, _, _) in KINDS.items():
        model = write_model(root / kind, kind)
        cases = []
        # The longest reaches past the last bucket of relative positions, and of jumps.
        for sentence_lengths, labels in [([1], 1), ([4, 1, 9], 5), ([70], 2), ([12, 20], 3)]:
            window = random_window(rng, sentence_lengths, labels * has_prompt)
            cases.append(case_of(model, window, random_branches(rng, window, model.discontinuous)))
        (root / kind / "cases.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
