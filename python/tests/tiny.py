"""Tiny random checkpoints, and transformers' own logits for them.

Run as a script, it writes each kind for the Rust tests that check the ONNX graphs.
"""

import json
import re
import sys
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import T5Config, T5ForConditionalGeneration

VARIANTS = ["v1.0", "flan"]
# A Flan-T5 whose gates and residual stream pass fp16's largest number, as real ones do.
OVERFLOWING = "overflowing"


def write_checkpoint(folder, variant, vocab_size=64, width=48):
    """Saves with transformers, and returns the model. No two of its sizes are equal."""
    torch.manual_seed(0)
    config = T5Config(
        vocab_size=vocab_size,
        d_model=width,
        d_kv=20,
        d_ff=2 * width,
        num_heads=4,
        num_layers=3,
        num_decoder_layers=2,
        decoder_start_token_id=0,
        feed_forward_proj="relu" if variant == "v1.0" else "gated-gelu",
        tie_word_embeddings=variant == "v1.0",
    )
    model = T5ForConditionalGeneration(config).eval()
    if variant != "v1.0":
        model.lm_head.weight = torch.nn.Parameter(torch.randn(vocab_size, width) / width**0.5)
    # Fresh norms are all one and fresh biases nearly zero, which would hide mistakes in both.
    for name, parameter in model.named_parameters():
        if "layer_norm" in name:
            parameter.data.uniform_(0.5, 1.5)
        elif "relative_attention_bias" in name:
            parameter.data.normal_()
        elif variant == OVERFLOWING and re.search(r"block\.1\..*\.wi_", name):
            parameter.data *= 1000
    model.save_pretrained(folder)
    return model


def write_tokenizer(folder, text):
    """Knows the letters and short words of `text`, and T5's markers. Returns its size."""
    words = sorted(set(re.findall(r"[A-Za-z]{1,7}\b", text)))
    special = ["<pad>", "</s>", "<unk>", *(f"<extra_id_{number}>" for number in range(100))]
    pieces = [*special, "▁", *sorted(set("".join(text.split()))), *("▁" + word for word in words)]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(special)
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    return len(pieces)


def logits(model, source, target):
    inputs = {"input_ids": torch.tensor([source]), "decoder_input_ids": torch.tensor([target])}
    return model(**inputs).logits[0]


def random_pieces(length):
    return torch.randint(64, (length,)).tolist()


def main(root):
    for variant in [*VARIANTS, OVERFLOWING]:
        model = write_checkpoint(root / variant, variant)
        cases = []
        # The longest reach past the last bucket of relative positions.
        for lengths in [(1, 1), (7, 12), (150, 9), (20, 140)]:
            source, target = map(random_pieces, lengths)
            expected = logits(model, source, target).tolist()
            cases.append({"source": source, "target": target, "logits": expected})
        (root / variant / "cases.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
