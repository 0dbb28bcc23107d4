import pytest
import torch
from tiny import VARIANTS, logits, random_pieces, write_checkpoint
from transformers import T5ForConditionalGeneration

from gner_train.batches import Target, Window
from gner_train.checkpoint import keep_decoder_layers, load_model, save_model
from gner_train.dropout import Dropout, dropout, use_cheap_dropout
from gner_train.feed_forward import SparseFeedForward, store_by_hidden_unit
from gner_train.forward import batch_loss, decoder_states


@pytest.fixture(params=VARIANTS)
def base(request, tmp_path):
    folder = tmp_path / "base"
    model = write_checkpoint(folder, request.param)
    (folder / "tokenizer.json").write_text("{}")
    return folder, model


def test_packed_pass_gives_the_logits_and_gradients_of_transformers(base):
    folder, reference = base
    shapes = [(5, [9, 2, 3]), (40, [1]), (7, [14, 14]), (1, [33])]
    batch = [
        Window(random_pieces(source), [Target(random_pieces(n), []) for n in targets])
        for source, targets in shapes
    ]
    model = load_model(folder)
    store_by_hidden_unit(model)
    ours = decoder_states(model, batch) @ model.lm_head.weight.T
    theirs = torch.cat([logits(reference, w.source, t.inputs) for w in batch for t in w.targets])
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)

    ours.square().mean().backward()
    theirs.square().mean().backward()
    for name, parameter in reference.named_parameters():
        if ".block." in name:
            gradient = model.get_parameter(name).grad
            torch.testing.assert_close(gradient, parameter.grad, atol=1e-5, rtol=1e-3)


def test_bf16_gives_nearly_the_loss_and_gradients_of_fp32(base):
    model = load_model(base[0])
    batch = [Window(random_pieces(n), [Target(*map(random_pieces, [9, 9]))]) for n in [5, 20]]
    blocks = [p for name, p in model.named_parameters() if ".block." in name]
    losses, gradients = [], []
    for bf16 in [False, True]:
        torch.manual_seed(0)
        losses.append(batch_loss(model, batch, [], bf16))
        gradients.append(torch.cat([g.flatten() for g in torch.autograd.grad(losses[-1], blocks)]))
    assert 0 < abs(losses[1] / losses[0] - 1) < 0.01
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


@pytest.mark.parametrize("rate", [0, 0.5])
def test_skipping_the_zeros_of_relu_keeps_the_gradients_right(rate):
    torch.manual_seed(0)
    inputs, wi, wo = (torch.randn(size, dtype=torch.float64) for size in [(5, 4), (9, 4), (4, 9)])
    # The last piece wakes no unit, and no piece wakes the last unit.
    inputs[:, :2] = wi[:, :2] = 1
    inputs[-1, 0] = wi[-1, 1] = -1000

    def seeded(*operands):
        torch.manual_seed(1)
        return SparseFeedForward.apply(*operands, rate)

    assert torch.autograd.gradcheck(seeded, [it.requires_grad_() for it in (inputs, wi, wo)])
    assert torch.allclose(seeded(inputs, wi, wo), (inputs @ wi.T).relu() @ wo.T) == (rate == 0)


@pytest.mark.parametrize("rate", [0, 0.1, 0.5, 0.9])
def test_dropout_zeroes_its_share_of_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    values = torch.ones(100_001, 4, requires_grad=True)
    left = dropout(values, rate, training=True)
    assert (left == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert left.mean().item() == pytest.approx(1, abs=0.02)
    assert torch.equal(torch.autograd.grad(left.sum(), values)[0], left)
    assert torch.equal(dropout(values, rate, training=False), values)


def test_every_dropout_of_a_model_is_replaced(base):
    model = load_model(base[0], dropout=0.25)
    use_cheap_dropout(model)
    found = {(type(it), it.p) for it in model.modules() if isinstance(it, torch.nn.Dropout)}
    assert found == {(Dropout, 0.25)}


def test_transformers_reads_what_we_save(base, tmp_path):
    folder, reference = base
    save_model(load_model(folder), tmp_path / "saved", folder / "tokenizer.json", {})
    reloaded = T5ForConditionalGeneration.from_pretrained(tmp_path / "saved")
    source, target = random_pieces(6), random_pieces(4)
    torch.testing.assert_close(logits(reloaded, source, target), logits(reference, source, target))


def test_fewer_decoder_layers_are_saved_and_read_back(base, tmp_path):
    folder, _ = base
    model = load_model(folder)
    keep_decoder_layers(model, 1)
    save_model(model, tmp_path / "saved", folder / "tokenizer.json", {})
    torch.testing.assert_close(load_model(tmp_path / "saved").state_dict(), model.state_dict())
