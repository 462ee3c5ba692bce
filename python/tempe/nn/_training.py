"""First weights, and the steps that improve them."""

from __future__ import annotations

import abc
import math
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tempe import _core, _trees

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tempe._typing import Array, DTypeLike
    from tempe.random import Generator


def _fans(shape: Sequence[int]) -> tuple[int, int]:
    """How many inputs each output has, and how many outputs each input."""
    if len(shape) < 2 or min(shape) < 1:
        raise ValueError(f"weights have outputs, inputs and any further axes, not the shape {tuple(shape)}")
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def he_normal(shape: Sequence[int], rng: Generator, dtype: DTypeLike = np.float32) -> Array:
    """Weights of shape (outputs, inputs, ...) for a layer before a ReLU: normal, with variance 2 / fan-in."""
    deviation = math.sqrt(2 / _fans(shape)[0])
    return (rng.standard_normal(shape, dtype) * deviation).compute()


def glorot_uniform(shape: Sequence[int], rng: Generator, dtype: DTypeLike = np.float32) -> Array:
    """Weights for any other layer: uniform, with variance 2 / (fan-in + fan-out)."""
    limit = math.sqrt(6 / sum(_fans(shape)))
    return ((rng.random(shape, dtype) * 2 - 1) * limit).compute()


class _Optimiser(abc.ABC):
    def __init__(self, weights: Any, learning_rate: float, slots: Sequence[str]) -> None:
        self.learning_rate = learning_rate
        self._slots = slots
        self._shapes = _trees.shapes(weights)
        self._core = _core.Optimiser(_trees.leaves(weights), len(slots))
        self._layout = _trees.layout(_trees.rebuilt(weights, self._core.state(0)))

    @property
    def steps(self) -> int:
        """How many steps it has taken."""
        return self._core.steps

    @property
    def state(self) -> dict[str, Any]:
        """What it has learnt, for `save`. Assign what `load` gives to go on from there."""
        slots = {
            slot: dict(zip(self._shapes, self._core.state(i), strict=True))
            for i, slot in enumerate(self._slots)
        }
        return {"steps": self.steps, **slots}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        old = self.state
        new = _trees.rebuilt(
            old, _trees.matching(_trees.shapes(old), _trees.named(state), "the optimiser's state")
        )
        self._core.restore(int(new["steps"]), [list(new[slot].values()) for slot in self._slots])

    def step[W](self, weights: W, gradients: W, *, also: Any = None) -> W:
        """The next weights, computed and nested like the old ones. Set `learning_rate` first for a schedule.

        Arrays in `also`, such as the loss, are computed in the same pass.
        """
        rest = _trees.leaves(also), float(self.learning_rate)
        if _trees.layout(weights) == self._layout == _trees.layout(gradients):
            new = self._advance(_trees.leaves(weights), _trees.leaves(gradients), *rest)
            return cast("W", _trees.rebuilt(weights, new))
        named = _trees.named(weights)
        new = self._advance(
            _trees.matching(self._shapes, named, "the set of weights"),
            _trees.matching(self._shapes, _trees.named(gradients), "the gradient"),
            *rest,
        )
        named.update(zip(self._shapes, new, strict=True))
        return cast("W", _trees.rebuilt(weights, named.values()))

    @abc.abstractmethod
    def _advance(self, *arguments: Any) -> tuple[Array, ...]:
        """Takes the weights, the gradients, what else to compute, and the learning rate."""


class SGD(_Optimiser):
    """Stochastic gradient descent with momentum, as in PyTorch, for an array of weights or nested ones."""

    def __init__(
        self,
        weights: Any,
        learning_rate: float,
        *,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(weights, learning_rate, ["velocity"])
        self._options = momentum, weight_decay, bool(nesterov)

    def _advance(self, *arguments: Any) -> tuple[Array, ...]:
        return self._core.sgd(*arguments, *self._options)


class Adam(_Optimiser):
    """Adam, for an array of weights or nested ones. With `weight_decay` it is PyTorch's AdamW."""

    def __init__(
        self,
        weights: Any,
        learning_rate: float = 0.001,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(weights, learning_rate, ["mean", "square"])
        first, second = betas
        self._options = first, second, eps, weight_decay

    def _advance(self, *arguments: Any) -> tuple[Array, ...]:
        return self._core.adam(*arguments, *self._options)
