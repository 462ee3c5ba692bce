"""Layers, backward passes and optimiser steps are recorded once. Nothing of that first call may stick."""

import collections

import numpy as np
import pytest

import tempe as tp

ROWS, INPUTS, HIDDEN, CLASSES = 70, 40, 60, 5


def problem(seed):
    rng = np.random.default_rng(seed)
    shapes = {"w0": (HIDDEN, INPUTS), "b0": HIDDEN, "w1": (CLASSES, HIDDEN), "b1": CLASSES}
    weights = {name: rng.normal(0, 0.2, shape) for name, shape in shapes.items()}
    return weights, rng.normal(size=(ROWS, INPUTS)), rng.integers(CLASSES, size=ROWS)


def loss(w, x, labels, scale=1.0):
    hidden = tp.nn.relu(tp.nn.linear(x, w["w0"], w["b0"]))
    return tp.nn.cross_entropy(tp.nn.linear(hidden, w["w1"], w["b1"]) * scale, labels)


def by_numpy(w, x, labels, scale=1.0):
    hidden = np.maximum(x @ w["w0"].T + w["b0"], 0)
    shares = np.exp((hidden @ w["w1"].T + w["b1"]) * scale)
    shares /= shares.sum(1, keepdims=True)
    g1 = (shares - np.eye(CLASSES)[labels]) * scale / ROWS
    g0 = g1 @ w["w1"] * (hidden > 0)
    value = -np.log(shares[range(ROWS), labels]).mean()
    return value, {"w0": g0.T @ x, "b0": g0.sum(0), "w1": g1.T @ hidden, "b1": g1.sum(0)}


def assert_close(found, wanted):
    for name, array in wanted.items():
        np.testing.assert_allclose(found[name], array, rtol=1e-9, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("source", ["memory", "columns", "file"])
def test_each_call_sees_its_own_arrays_and_numbers(source, tmp_path):
    for seed, scale in enumerate([1.0, 0.5, 2.0]):
        w, x, labels = problem(seed)
        np.save(tmp_path / f"{seed}.npy", x)
        given = {"memory": x, "columns": tp.asarray(x.T.copy()).T, "file": tp.read(tmp_path / f"{seed}.npy")}
        value, gradients = tp.value_and_grad(loss)(w, given[source], labels, scale)
        wanted_value, wanted = by_numpy(w, x, labels, scale)
        assert_close(gradients, wanted)
        assert float(value) == pytest.approx(wanted_value, rel=1e-12)


def test_tapes_of_equal_shapes_are_told_apart():
    x = np.random.default_rng(0).normal(size=(50, 50))
    mask = tp.asarray(x > 0)

    def shares(axis):
        return np.exp(x) / np.exp(x).sum(axis, keepdims=True)

    cases = [
        (lambda a: tp.sin(a).sum(), np.cos(x)),
        (lambda a: tp.cos(a).sum(), -np.sin(x)),
        (lambda a: (a * a).sum(), 2 * x),
        (lambda a: (a * a.T).sum(), 2 * x.T),
        (lambda a: (a * tp.stop_gradient(a)).sum(), x),
        (lambda a: tp.where(mask, a, 0).sum(), x > 0),
        (lambda a: tp.where(mask, 0, a).sum(), x <= 0),
        (lambda a: tp.nn.log_softmax(a, axis=0).sum(), 1 - 50 * shares(0)),
        (lambda a: tp.nn.log_softmax(a, axis=1).sum(), 1 - 50 * shares(1)),
        (lambda a: tp.cumsum(a * a, axis=1).sum(), 2 * x * np.arange(50, 0, -1)),
    ]
    for function, wanted in cases * 2:
        np.testing.assert_allclose(tp.grad(function)(x), wanted, atol=1e-12)


def test_gradients_can_be_dropped_sliced_and_written(tmp_path):
    w, x, labels = problem(3)
    _, wanted = by_numpy(w, x, labels)
    assert_close({"w0": tp.grad(loss)(w, x, labels)["w0"][2:4]}, {"w0": wanted["w0"][2:4]})
    gradients = tp.grad(lambda w: loss(w, x, labels))(w | {"unused": np.ones(3)})
    tp.write(gradients["w1"], tmp_path / "g.npy")
    assert_close(gradients | {"w1": np.load(tmp_path / "g.npy")}, wanted | {"unused": np.zeros(3)})


def test_a_loop_that_computes_nothing_stays_right():
    w, x, labels = problem(4)
    lazy = {name: tp.asarray(a) for name, a in w.items()}
    for _ in range(15):
        lazy = {name: lazy[name] - 0.1 * g for name, g in tp.grad(loss)(lazy, x, labels).items()}
        w = {name: w[name] - 0.1 * g for name, g in by_numpy(w, x, labels)[1].items()}
    assert_close(lazy, w)


def test_second_derivatives_pass_through_the_layers():
    w, x, labels = problem(5)
    way = np.random.default_rng(6).normal(size=w["w1"].shape)
    found = tp.grad(lambda w: (tp.grad(loss)(w, x, labels)["w1"] * way).sum())(w)
    above, below = (by_numpy(w | {"w1": w["w1"] + h * way}, x, labels)[1] for h in (1e-6, -1e-6))
    for name in w:
        np.testing.assert_allclose(found[name], (above[name] - below[name]) / 2e-6, atol=1e-7)


def test_steps_follow_a_schedule_and_any_order_of_keys():
    w, x, labels = problem(7)
    weights = collections.OrderedDict(w)
    optimiser, velocity = tp.nn.SGD(weights, 0.0, momentum=0.5), dict.fromkeys(w, 0)
    for step, rate in enumerate([0.3, 0.1, 0.2, 0.05]):
        gradients = tp.grad(loss)(weights, x, labels)
        optimiser.learning_rate = rate
        weights = optimiser.step(weights, dict(reversed(gradients.items())) if step == 2 else gradients)
        velocity = {name: 0.5 * velocity[name] + g for name, g in by_numpy(w, x, labels)[1].items()}
        w = {name: w[name] - rate * velocity[name] for name in w}
        assert_close(weights, w)


def test_a_tree_that_holds_itself_is_an_error():
    tree = [tp.ones(2)]
    tree.append(tree)
    with pytest.raises(RecursionError):
        tp.grad(lambda t: t[0].sum())(tree)
