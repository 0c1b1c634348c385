"""The networks of `sasrec` and `multvae`, against plain NumPy and torch's own losses."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.special import erf, softmax
from torch.distributions import Normal, kl_divergence

from helpers import all_scores, data_of, fitted, gappy_train, train_of
from recgrid import Skip
from recgrid.plugins.folder import BUILT_IN, Folder

transformer, batches = map(Folder(BUILT_IN).load, ("_transformer.py", "_sequence_batches.py"))
TRAIN = gappy_train()


def weights_of(network):
    return {name: tensor.double().numpy() for name, tensor in network.state_dict().items()}


def normalised(state):
    return (state - state.mean()) / np.sqrt(state.var() + 1e-5)


def after_layer(states, weights):
    """One person's states, a position and a head at a time."""
    heads = transformer.HEADS
    projected = [(weights["project.weight"] @ normalised(state)).reshape(3, heads, -1) for state in states]
    for place, state in enumerate(states):
        attended = []
        for head in range(heads):
            query, (_, keys, values) = projected[place][0, head], np.stack(projected[: place + 1], axis=1)[:, :, head]
            affinities = keys @ query / np.sqrt(len(query)) + weights["nearness"][place::-1, head]
            attended.extend(softmax(affinities) @ values)
        state = state + weights["merge.weight"] @ attended
        inner = weights["widen.weight"] @ normalised(state) + weights["widen.bias"]
        yield state + weights["narrow.weight"] @ (inner * (1 + erf(inner / np.sqrt(2))) / 2)


def test_sasrec_scores_the_last_window_of_a_history():
    model = fitted("sasrec:epochs=2:layers=2:width=7:window=5", TRAIN)
    weights, histories = weights_of(model.network), np.split(TRAIN.histories.items, TRAIN.histories.indptr[1:-1])
    for items, found in zip(histories, all_scores(model, TRAIN), strict=True):
        if not len(items):
            assert np.isinf(found).all()
            continue
        states = [normalised(weights["vectors"][item]) for item in items[-5:]]
        for layer in model.network.layers:
            states = list(after_layer(states, weights_of(layer)))
        last = normalised(states[-1]) * weights["norm.weight"] + weights["norm.bias"]
        expected = weights["vectors"] @ last
        expected[items] = -np.inf  # nobody in this data returns to an item
        assert found == pytest.approx(expected, abs=1e-5)


def test_a_like_sees_neither_later_likes_nor_other_people_in_its_row():
    network = transformer.Transformer(items=1, width=8, layers=2, window=6, dropout=0)
    vectors, people = torch.randn(1, 6, 8), torch.tensor([[4, 4, 1, 1, 1, 1]])
    alone = network(vectors[:, 2:5], people[:, 2:5])
    assert torch.allclose(network(vectors, people)[:, 2:5], alone, atol=1e-5)


def sequences_of(*histories):
    """Items are their own positions."""
    rows = [(person, f"{item:04}") for person, own in enumerate(histories) for item in own]
    return batches.SequenceBatches(train_of(data_of(rows, ordered=True)).histories)


def test_an_epoch_teaches_every_step_in_its_order():
    histories = [range(0, 9), range(9, 10), range(10, 13), range(13, 20)]
    items, targets, people, _ = sequences_of(*histories).batches(batch=6, window=3).transpose(0, 1)
    taught = Counter(zip(items.flatten().tolist(), targets.flatten().tolist(), strict=True))
    assert set(taught) == {step for own in histories for step in pairwise(own)} and taught.total() == 18
    same_person = people[..., 1:] == people[..., :-1]
    assert torch.equal(items[..., 1:][same_person], targets[..., :-1][same_person])


def test_early_likes_of_a_long_history_are_taught_less_often():
    torch.manual_seed(0)
    sequences = sequences_of(range(501))
    taught = torch.cat([sequences.batches(batch=5, window=5)[:, 0].flatten() for _ in range(100)]).bincount() / 100
    assert taught[-50:].mean() == pytest.approx(1, abs=0.05) and taught[:50].mean() == pytest.approx(0.1, abs=0.05)


def test_without_repeats_an_item_of_the_history_is_no_rival():
    sequences = sequences_of([0, 1, 2], [2, 3])
    _, _, people, following = sequences.table
    assert sequences.unseen(people, following, torch.arange(4)).tolist() == [[0, 1, 1, 1], [0, 0, 1, 1], [1, 1, 0, 1]]
    assert not sequences.repeats and sequences_of([0, 1, 0]).repeats


def test_sasrec_learns_to_return_to_an_item():
    rows = [(f"{user:02}", f"{item:02}") for user in range(20) for item in [user, (user + 7) % 20] * 4]
    train = train_of(data_of(rows, ordered=True))
    assert all_scores(fitted("sasrec:dropout=0:epochs=100", train), train).argmax(axis=1).tolist() == list(range(20))


def test_the_sampled_loss_has_the_gradient_of_a_cross_entropy():
    vectors = states, wanted, unwanted = [torch.randn(rows, 4, dtype=float, requires_grad=True) for rows in (5, 5, 7)]
    weights = torch.randint(3, (5, 7), dtype=float)
    logits = torch.column_stack([(states * wanted).sum(dim=1), states @ unwanted.T + weights.log()])
    expected = torch.autograd.grad(torch.nn.functional.cross_entropy(logits, torch.zeros(5, dtype=int)), vectors)
    found = torch.autograd.grad(batches.sampled_loss(*vectors, weights), vectors)
    assert all(map(torch.allclose, found, expected))


def test_dropout_keeps_the_mean_and_changes_its_mask():
    torch.manual_seed(0)
    drop, ones = transformer.Dropout(0.2), torch.ones(100, 100)
    first, second = drop(ones), drop(ones)
    assert first.unique().tolist() == [0, 1.25] and first.mean() == pytest.approx(1, abs=0.02)
    assert not torch.equal(first, second) and torch.equal(drop.eval()(ones), ones)


def test_sasrec_is_skipped_where_nothing_follows_anything():
    with pytest.raises(Skip, match="two likes"):
        fitted("sasrec", train_of(data_of([("u", "a"), ("v", "b")], ordered=True)))


def test_multvae_decodes_the_mean_code():
    model = fitted("multvae:epochs=2:hidden=6:latent=3", TRAIN)
    weights = weights_of(model.network)
    for likes, found in zip(TRAIN.matrix.toarray(), all_scores(model, TRAIN), strict=True):
        hidden = np.tanh(likes / (np.linalg.norm(likes) or 1) @ weights["vectors"] + weights["bias"])
        code = (weights["encoder.weight"] @ hidden + weights["encoder.bias"])[:3]
        hidden = np.tanh(weights["decoder.0.weight"] @ code + weights["decoder.0.bias"])
        assert found == pytest.approx(weights["decoder.2.weight"] @ hidden + weights["decoder.2.bias"], abs=1e-5)


def test_multvaes_loss_is_the_negative_evidence_bound(monkeypatch):
    network, likes = fitted("multvae:epochs=2:hidden=6:latent=3", TRAIN).network, TRAIN.matrix[1:9]
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
    means, log_variances = network.encode(likes)
    posterior = Normal(means, (log_variances / 2).exp())
    torch.manual_seed(0)
    likelihood = network.decoder(posterior.rsample()).log_softmax(dim=1) * torch.tensor(likes.toarray())
    expected = 0.3 * kl_divergence(posterior, Normal(0, 1)).sum(dim=1) - likelihood.sum(dim=1)
    torch.manual_seed(0)
    assert torch.allclose(network.loss(likes, dropout=0, beta=0.3), expected.mean())
