"""Runs one of `programs` through its peers and through each of Tempe's interfaces."""

import functools
import time
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import tempe as tp
from builtin_speed import seconds
from common import Call
from programs.program import Draw, Function, Program
from width_timing import BLAS_SPIN_SECONDS, difference, parts

INTERFACES = ("lazy", "jit", "dsl")
FRAMES: dict[str, Callable[[Any], Any]] = {"pandas": pd.DataFrame, "polars": pl.DataFrame}


def inputs_of(program: Program, size: str) -> tuple[Any, ...]:
    return program.inputs(Draw({"small": 1000, "medium": program.large // 30, "large": program.large}[size]))


def over_tempe(function: Function) -> Function:
    """The function, with `xp` as Tempe in it and in the others of its module."""
    scope = {**function.__globals__, "xp": tp}
    for name, value in scope.items():
        if isinstance(value, types.FunctionType) and value.__module__ == function.__module__:
            scope[name] = types.FunctionType(value.__code__, scope, argdefs=value.__defaults__)
    bound: Function = scope[function.__name__]
    return bound


@functools.cache
def script(name: str) -> Any:
    return tp.load(Path(__file__).parent / "programs" / f"{name}.daphne")


def with_frames(make: Callable[[Any], Any], inputs: tuple[Any, ...]) -> list[Any]:
    return [make(x) if isinstance(x, dict) else x for x in inputs]


def has_tables(inputs: tuple[Any, ...]) -> bool:
    return any(isinstance(x, dict) for x in inputs)


def lazily(function: Function, inputs: tuple[Any, ...]) -> Call:
    """A call that borrows and delivers NumPy's arrays. Tables and sparse matrices are held already."""
    held = [tp.asarray(x).compute() if hasattr(x, "nnz") else x for x in with_frames(tp.frame, inputs)]

    def call() -> Any:
        result = function(*[tp.asarray(x, copy=False) if type(x) is np.ndarray else x for x in held])
        if type(result) is tuple:
            return [np.asarray(part) for part in tp.compute(*result)]
        return result.compute() if type(result) is tp.Frame else np.asarray(result)

    return call


def peers(program: Program, inputs: tuple[Any, ...]) -> dict[str, Call]:
    functions = program.peers if has_tables(inputs) else {"numpy": program.function, **program.peers}
    return {
        name: functools.partial(function, *with_frames(FRAMES.get(name, dict), inputs))
        for name, function in functions.items()
    }


def interfaces(program: Program, inputs: tuple[Any, ...]) -> dict[str, Call | str]:
    """A call through each interface, or what it lacks."""
    return {
        "lazy": lazily(over_tempe(program.function), inputs),
        "jit": "no frames" if has_tables(inputs) else functools.partial(tp.jit(program.function), *inputs),
        "dsl": program.no_dsl or lazily(getattr(script(program.field), program.function.__name__), inputs),
    }


def flat_arrays(result: Any) -> list[np.ndarray]:
    """Each array or column as a vector, since DaphneDSL has only matrices."""
    if hasattr(result, "columns"):
        return [np.asarray(result[name].to_numpy()) for name in result.columns]
    return [np.asarray(part).ravel() for part in parts(result)]


def mismatch(program: Program, result: Any, expected: list[np.ndarray]) -> str:
    got = flat_arrays(result)
    if [x.size for x in got] != [x.size for x in expected]:
        return f"sizes {[x.size for x in got]}, not {[x.size for x in expected]}"
    problems = (difference(x, y, program.tolerance) for x, y in zip(got, expected, strict=True))
    return next(filter(None, problems), "")


@dataclass
class Timing:
    """Seconds for the fastest peer, and by interface for a warm call and for the first."""

    peer: str = ""
    peer_seconds: float = 0
    warm: dict[str, float] = field(default_factory=dict)
    first: dict[str, float] = field(default_factory=dict)
    lacks: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def measure(program: Program, size: str, *, timed: bool = True) -> Timing:
    inputs, timing = inputs_of(program, size), Timing()
    theirs = peers(program, inputs)
    wall, busy = time.perf_counter(), time.process_time()
    reference, *others = theirs
    expected = flat_arrays(theirs[reference]())
    problems = {name: mismatch(program, theirs[name](), expected) for name in others}
    if timed:
        timing.peer_seconds, timing.peer = min((seconds(call), name) for name, call in theirs.items())
        if time.process_time() - busy > 1.1 * (time.perf_counter() - wall) and not has_tables(inputs):
            time.sleep(BLAS_SPIN_SECONDS)
    for name, ours in interfaces(program, inputs).items():
        if isinstance(ours, str):
            timing.lacks[name] = ours
            continue
        start = time.perf_counter()
        try:
            result = ours()
        except Exception as error:  # One program's failure should not hide the rest of the table.
            problems[name] = f"{type(error).__name__}: {error}"
            continue
        timing.first[name] = time.perf_counter() - start
        problems[name] = mismatch(program, result, expected)
        del result
        if timed and not problems[name]:
            timing.warm[name] = seconds(ours)
    timing.problems = {name: problem for name, problem in problems.items() if problem}
    return timing
