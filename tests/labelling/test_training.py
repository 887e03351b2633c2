import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from torch import nn

from tests.labelling.blobs import SMALL, blobs
from wordsight.devices import Device, choose_device
from wordsight.errors import InvalidInput
from wordsight.labelling.classifier import linear
from wordsight.labelling.examples import split
from wordsight.labelling.network import Network
from wordsight.labelling.presets import PRESETS
from wordsight.labelling.training import read, train
from wordsight.settings import Settings

EXAMPLES = blobs()
PARTS = split(EXAMPLES.classes, 0)
LABELS = list("abcdefgh")
DEVICE = choose_device(Settings(threads=1))


def trained(labels=LABELS, examples=EXAMPLES, **changes):
    options = {"beta": 1.0, "preset": SMALL, "seed": 0, "device": DEVICE} | changes
    return train(examples, PARTS, labels, **options)


def held_out(model, labels=LABELS, examples=EXAMPLES):
    return read(model, examples, PARTS.held_out, labels, DEVICE)


@pytest.mark.parametrize(("beta", "decay"), [(0.0, 0.0), (2.0, 0.0), (2.0, 0.3)])
def test_steps_match_a_plain_loop_with_adamw(beta, decay):
    network = Network((6, 9, 7, 5, 4), 0, Device(fast=False))
    layers = [
        [nn.Parameter(part.clone()) for part in layer]
        for layer in network.layers_of(network.weights)
    ]
    parameters = [part for layer in layers for part in layer]
    optimiser = torch.optim.AdamW(parameters, lr=0.01, weight_decay=decay)
    random = torch.Generator().manual_seed(0)
    for _ in range(5):
        x, targets = torch.randn(10, 6, generator=random), torch.randn(10, 5, generator=random)
        labels = torch.randint(4, (10,), generator=random)
        semantic = linear(linear(linear(x, layers[0]).relu(), layers[1]).relu(), layers[2])
        entropy = nn.functional.cross_entropy(linear(semantic, layers[3]), labels)
        loss = ((semantic - targets) ** 2).mean() + beta * entropy
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

        found = network.loss(x, targets, labels, beta)
        network.step(found, 0.01, decay)

        torch.testing.assert_close(found, loss)
        torch.testing.assert_close(network.weights, nn.utils.parameters_to_vector(parameters))


@given(st.lists(st.integers(3, 60), min_size=1, max_size=6), st.integers(0, 2**32))
def test_a_split_takes_a_tenth_of_each_class_twice_and_shares_no_picture(sizes, seed):
    classes = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    parts = split(classes, seed)

    assert sorted(np.concatenate(parts)) == list(range(len(classes)))
    training, validation, unseen = (np.bincount(classes[rows]) for rows in parts)
    assert min(training) >= 1
    assert list(validation) == list(unseen) == [max(1, int(size / 10 + 0.5)) for size in sizes]


def test_a_seed_reproduces_a_run():
    first, again, other = (held_out(trained(seed=seed)).semantic for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=0.01)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_training_works_where_the_caller_has_turned_gradients_off(mode):
    with mode():
        assert held_out(trained()).accuracy > 0.8


def test_held_out_pictures_never_reach_the_weights():
    features = EXAMPLES.features.copy()
    features[PARTS.held_out] = 100
    changed = trained(examples=EXAMPLES._replace(features=features))
    assert np.array_equal(held_out(changed).semantic, held_out(trained()).semantic)


def test_the_best_weights_are_restored():
    preset = SMALL._replace(max_epochs=200, learning_rate=0.02)
    stopped = trained(preset=preset)
    at_its_best = trained(preset=preset._replace(max_epochs=stopped.epochs - preset.patience))

    assert stopped.epochs < preset.max_epochs
    assert np.array_equal(held_out(stopped).semantic, held_out(at_its_best).semantic)


@pytest.mark.parametrize("scale", [0.01, 100])
def test_the_quick_preset_keeps_up_with_logistic_regression_at_any_scale(scale):
    x, y = EXAMPLES.features, EXAMPLES.classes
    regression = LogisticRegression(max_iter=500).fit(x[PARTS.training], y[PARTS.training])
    examples = EXAMPLES._replace(features=(x + 5) * scale)
    model = trained(examples=examples, preset=PRESETS["quick"]._replace(max_epochs=5))

    expected = regression.score(x[PARTS.held_out], y[PARTS.held_out])
    assert held_out(model, examples=examples).accuracy >= expected - 0.04


def test_without_labelling_pressure_the_label_is_the_nearest_target():
    model = trained(beta=0.0)
    reading = held_out(model)

    nearest = cdist(reading.semantic, EXAMPLES.targets, "cosine").argmin(axis=1)
    assert list(linear(reading.semantic, model.layers[-1]).argmax(axis=1)) == list(nearest)
    assert reading.accuracy == np.mean(nearest == EXAMPLES.classes[PARTS.held_out]) > 0.8


@pytest.mark.parametrize("beta", [0.0, 0.1])
def test_classes_that_share_a_label_keep_their_own_targets(beta):
    labels = ["pet", "pet", "pet", *LABELS[3:]]
    model = trained(labels, beta=beta)
    reading = held_out(model, labels)

    classes = EXAMPLES.classes[PARTS.held_out]
    nearest = cdist(reading.semantic, EXAMPLES.targets, "cosine").argmin(axis=1)
    assert set(model.labels) == set(labels)
    assert reading.accuracy > 0.8
    assert np.mean((nearest == classes)[classes < 3]) > 0.7


def test_a_loss_that_overflows_is_refused():
    with pytest.raises(InvalidInput, match="scale of the targets"):
        trained(examples=EXAMPLES._replace(targets=EXAMPLES.targets * 1e30))
