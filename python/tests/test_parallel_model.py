"""The parallel decoder's network and loss."""

import random

import pytest
import torch
from tiny import VARIANTS, random_pieces, write_checkpoint
from tiny_parallel import KINDS, random_branches, random_window, spec_of, write_model

from gner_train.checkpoint import read_weights
from gner_train.parallel.base import load_parallel_model
from gner_train.parallel.layout import Layout
from gner_train.parallel.loss import answers, batch_loss
from gner_train.parallel.on_t5 import INPUT_SCALE
from gner_train.parallel.windows import Window


def neck_and_back_pain(labels=()):
    """Then a second sentence of one word. Label 0 is on `neck pain` and `back pain`."""
    first = 2 * len(labels)
    words = [(first + start, first + start + 1) for start in [0, 1, 2, 3, 5]]
    mentions = [(0, [0, 3]), (0, [2, 3]), (1, [2])]
    return Window(random_pieces(first + 7), words, [4, 5], list(labels), mentions)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_step_is_that_of_transformers_without_self_attention(tmp_path, variant):
    reference = write_checkpoint(tmp_path, variant)
    for block in reference.decoder.block:
        block.layer[0].SelfAttention.o.weight.data.zero_()
    model = load_parallel_model(tmp_path, spec_of(False, "nested"), decoder_layers=2).eval()
    window = neck_and_back_pain()
    inputs = torch.randn(3, 48)
    encoded = reference.encoder(torch.tensor([window.source])).last_hidden_state
    theirs = reference.decoder(
        inputs_embeds=INPUT_SCALE * inputs[None], encoder_hidden_states=encoded
    )
    ours = model.decode(Layout([window], [[(0,), (2,), (2, 3)]]), inputs, encoded[0])
    torch.testing.assert_close(ours, theirs.last_hidden_state[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_branch_depends_on_no_other_branch_and_no_other_window(tmp_path, kind):
    model = write_model(tmp_path / "model", kind)
    rng = random.Random(0)
    has_prompt = model.label_count is None
    windows = [random_window(rng, [4, n], n * has_prompt) for n in [1, 3, 2]]
    branches = [random_branches(rng, window, model.discontinuous) for window in windows]
    branches[1] = []
    together = model(Layout(windows, branches))
    for row, branch in enumerate(branches[2], len(branches[0])):
        alone = model(Layout(windows[2:], [[branch]]))
        torch.testing.assert_close(together.of_step(row), alone.of_step(0), atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(together.starts[-6:], alone.starts, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["fixed", "overflowing"])
def test_the_answers_are_yes_along_each_mention_and_no_elsewhere(tmp_path, kind):
    model = write_model(tmp_path / "model", kind)
    prompt = [(1, 2), (3, 4), (5, 6)] if model.label_count is None else []
    batch = [neck_and_back_pain(prompt)] * 2
    layout = Layout(batch, [window.branches() for window in batch])
    logits = model(layout)
    starts, choices = answers(layout, logits)
    assert starts.tolist() == [1, 0, 1, 0, 0] * 2
    # Three labels, and then each later word of the sentence.
    expected = {
        "neck": [0, 0, 0, 0, 0, 1],
        "neck pain": [1, 0, 0],
        "back": [0, 1, 0, 1],
        "back pain": [1, 0, 0],
    }
    found = [row[allowed].tolist() for row, allowed in zip(choices, logits.allowed, strict=True)]
    assert found == [*expected.values()] * 2


def test_a_batch_without_mentions_trains_the_starts(tmp_path):
    model = write_model(tmp_path / "model", "overflowing")
    batch_loss(model, [random_window(random.Random(0), [3], 2)], bf16=False).backward()
    assert model.parallel.start.bias.grad.item() > 0


def test_bf16_gives_nearly_the_loss_of_fp32(tmp_path):
    model = write_model(tmp_path / "model", "fixed")
    batch = [neck_and_back_pain() for _ in range(4)]
    assert 0 < abs(batch_loss(model, batch, True) / batch_loss(model, batch, False) - 1) < 0.02


def test_a_new_decoder_has_one_layer_and_a_trained_one_keeps_its_own(tmp_path):
    write_checkpoint(tmp_path / "t5", "v1.0")
    write_model(tmp_path / "trained", "fixed")
    models = [
        load_parallel_model(tmp_path / it, spec_of(False, "flat")) for it in ["t5", "trained"]
    ]
    assert [len(model.decoder.block) for model in models] == [1, 2]


def test_fine_tuning_keeps_each_known_label_under_its_name(tmp_path):
    write_model(tmp_path / "base", "fixed")
    known = read_weights(tmp_path / "base")["parallel.label.weight"]
    spec = spec_of(False, "flat") | {"labels": dict.fromkeys(["C", "AA", "A"], "")}
    rows = load_parallel_model(tmp_path / "base", spec).parallel.label.weight
    assert torch.equal(rows[[0, 2]], known[[0, 2]])
    assert not torch.equal(rows[1], known[1])
