"""Runs a mixed program in several modes, and holds the results to what docs/numerics.md promises."""

import contextlib
import os
import random
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from frame_work import Table
from scopes import Scopes
from support import bits

import tempe as tp


class Disagreement(Exception):
    pass


def scratch_files():
    """How many are open. They have no names."""
    links = []
    for entry in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(entry.readlink().name)
    return sum(link.startswith("tempe-") and link.endswith("(deleted)") for link in links)


def difference(value, result):
    """From the reference, in words, or None."""
    if isinstance(value, Table):
        if (result.column_names, len(result)) != (list(value.frame), len(value.frame)):
            return f"{len(result)} rows of {result.column_names}"
        for name, column in zip(result.column_names, result.columns, strict=True):
            expected = pa.table({name: pa.array(value.frame[name])})[name].cast(column.type)
            if not column.equals(expected):
                pairs = enumerate(zip(column.to_pylist(), expected.to_pylist(), strict=True))
                return next(f"{a!r} for {b!r} in row {row} of {name}" for row, (a, b) in pairs if a != b)
        return None
    if (result.shape, result.dtype) != (value.shape, value.array.dtype):
        return f"{result.dtype} {result.shape}"
    wrong = result != value.array
    if value.is_float and wrong.any():
        with np.errstate(all="ignore"):
            wrong &= ~(np.abs(result - value.array) <= value.error) & ~(
                np.isnan(result) & np.isnan(value.array)
            )
    if not wrong.any():
        return None
    at = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"{wrong.sum()} wrong, first {result[at]} for {value.array[at]} at {at}, allowing {value.error:.1g}"
    )


class Trial:
    """The runs of one program. `counts` gets what they have reached."""

    def __init__(self, seed, program, outputs, folder, counts):
        self.program, self.outputs, self.counts = program, outputs, counts
        self.random = random.Random(f"modes {seed}")
        self.scopes = Scopes(program, folder)
        self.code = compile(program.source(outputs), f"seed {seed}", "exec")
        os.environ["TEMPE_PIECE"] = "64K" if program.is_large else self.random.choice(["8K", "32K"])

    def compute(self):
        scope = self.scopes.new()
        exec(self.code, scope)
        results = [scope[value.name] for value in self.outputs]
        if not self.program.keeps_names:
            scope.clear()
        if self.program.computes_together:
            tp.compute(*(x for x in results if isinstance(x, tp.Array)))
        return [x.compute() for x in results]

    def run(self, **settings):
        """The outputs, once they have been found to agree with the reference."""
        try:
            with tp.config(**settings):
                results = self.compute()
                if "memory" in settings:
                    self.counts["spilled"] += scratch_files() > 0
            results = [x.to_arrow() if isinstance(x, tp.Frame) else np.asarray(x) for x in results]
        except Exception as error:
            if isinstance(error, MemoryError) and "memory" in settings:
                raise
            raise Disagreement(f"with {settings}: {error!r}") from error
        for value, result in zip(self.outputs, results, strict=True):
            if found := difference(value, result):
                raise Disagreement(f"with {settings}, {value} has {found}")
        return results

    def same_bits(self, first, second, change, is_promised=lambda value: True):
        for value, one, other in zip(self.outputs, first, second, strict=True):
            if isinstance(value, Table):  # Its values are exact, and have been checked.
                is_same = one.schema == other.schema
            else:
                may_round = "aggregate" in self.program.traits[value.name] or not is_promised(value)
                is_same = may_round or bits(one) == bits(other)
            if not is_same:
                raise Disagreement(f"{change} changes the bits of {value}")

    def on_cpu(self):
        program = self.program
        plain = {"optimise": self.random.random() < 0.9}
        threads = plain | {"num_threads": self.random.choice([2, 3, 5])}
        threads["scheduler"] = self.random.choice(["stealing"] * 3 + ["STATIC", "SS", "GSS"])
        fused = self.run(num_threads=1, **plain)
        self.same_bits(fused, self.run(fuse=False, **threads), "fusion", lambda value: value.elementwise)
        if program.is_large:  # A tight budget leaves threads idle.
            self.same_bits(fused, self.run(**threads), str(threads))

        largest = max(x.array.nbytes for x in program.operands())
        spare = 200_000 + round(
            largest * self.random.choice([0.2, 0.5] if program.reads_files else [1, 2, 4])
        )
        while True:
            # Assignments, for one, need their arrays in memory.
            try:
                tight = self.run(memory=tp.memory_use().current + spare, **threads)
                break
            except MemoryError as error:
                self.counts["budgets refused"] += 1
                if spare > 50 * (largest + 10**6):
                    raise Disagreement(f"{spare} bytes are not enough: {error}") from error
                spare *= 4

        def is_usual(value):  # A frame's columns are in memory only if there is room.
            return value.elementwise or "frame" not in program.traits[value.name]

        change = f"{threads} and {spare} spare bytes"
        self.same_bits(fused, tight, change, lambda value: value.elementwise)
        try:
            self.same_bits(fused, tight, change, is_usual)
        except Disagreement:  # The budget may have had a value stored early, which is rare.
            self.counts["rounded otherwise in a budget"] += 1

    def on_opencl(self):
        self.run(device="opencl")
        with tp.profile() as profile:  # It waits for each kernel, so it is a mode of its own.
            self.run(device="opencl")
        self.counts["reached the device"] += any("opencl" in row.device for row in profile.rows)

    def on_ranks(self):
        before = tp.traffic().rounds
        spread = self.run()
        self.counts["reached the ranks"] += tp.traffic().rounds > before
        self.same_bits(spread, self.run(cluster=None), "the cluster")


def check(seed, program, place, counts):
    """None if all is well. Otherwise the shortest part of the program that disagrees, and how."""

    def trouble(outputs, counts):
        with tempfile.TemporaryDirectory() as folder:
            try:
                getattr(Trial(seed, program, outputs, Path(folder), counts), f"on_{place}")()
            except Disagreement as found:
                return f"{program.listing(outputs)}\n{found}"
        return None

    whole = trouble(program.outputs, counts)
    if whole is None:
        return None
    parts = (
        trouble([x], counts.copy()) for x in program.needed(program.outputs) if x.name not in program.hidden
    )
    return next(filter(None, parts), whole)
