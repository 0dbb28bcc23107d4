"""Tiny random token classifiers of every family, and transformers' own logits for them.

Run as a script, it writes each kind for the Rust tests that check the ONNX graphs.
"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForTokenClassification

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
SIZES = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 4}
USUAL = SIZES | {"intermediate_size": 96, "max_position_embeddings": 163}
ROBERTA = USUAL | {"pad_token_id": 1, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
NO_SPECIAL_IDS = dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"])
FAMILIES = {
    "bert": USUAL,
    "distilbert": SIZES | {"hidden_dim": 96, "max_position_embeddings": 163},
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA | {"hidden_act": "gelu_new"},
    "camembert": ROBERTA | {"hidden_act": "relu"},
    "electra": USUAL | {"embedding_size": 48},
    "modernbert": USUAL | NO_SPECIAL_IDS | {"pad_token_id": 0, "local_attention": 16},
}


def tiny_tagger(family, vocab_size=64, tags=TAGS):
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        family, vocab_size=vocab_size, id2label=dict(enumerate(tags)), **FAMILIES[family]
    )
    model = AutoModelForTokenClassification.from_config(config).eval()
    # Fresh norms are all one and other weights nearly zero, which would hide mistakes.
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.data.normal_(std=0.2)
        elif parameter.dim() == 1:
            parameter.data.uniform_(0.5, 1.5)
        else:
            parameter.data.normal_(std=1 if "embeddings." in name else parameter.shape[1] ** -0.5)
    return model


def main(root):
    for family in FAMILIES:
        model = tiny_tagger(family)
        model.save_pretrained(root / family)
        cases = []
        # The longest fills RoBERTa's positions, and is no multiple of a GPU's padding.
        for length in [3, 9, 161, 40]:
            source = torch.randint(2, 64, (length,))
            words = [(start, min(start + 2, length - 1)) for start in range(1, length - 1, 2)]
            logits = model(source.unsqueeze(0)).logits[0, [start for start, _ in words]]
            logits = logits.flatten().tolist()
            cases.append({"source": source.tolist(), "words": words, "logits": logits})
        (root / family / "cases.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
