"""Seeded random loop nests with overlapping slices, as Python source."""

import random

SIDE = 24


class Writer:
    """Counters stay within 0..7 and offsets are small, so every index is within a side of 24."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def position(self, counters):
        chosen = self.rng.sample(counters, min(len(counters), self.rng.choice((0, 1, 1, 1, 2))))
        return " + ".join([*chosen, str(self.rng.randint(1, 2))])

    def index(self, counters, length):
        if length is None:
            position = self.position(counters)
            return self.rng.choice([position] * 6 + [f"-({position})", f"P[{position}]"])
        start = (
            self.position(counters) if isinstance(length, str) or length < 6 else str(self.rng.randint(1, 3))
        )
        if self.rng.random() < 0.15:
            return f"{start} + {length} - 1:{start} - 1:-1"
        return f"{start}:{start} + {length}"

    def access(self, counters, lengths):
        padded = [None] * (2 - len(lengths))
        axes = [*lengths, *padded] if self.rng.random() < 0.5 else [*padded, *lengths]
        return f"{self.rng.choice('AAB')}[{', '.join(self.index(counters, length) for length in axes)}]"

    def formula(self, counters, lengths, depth=2):
        if depth == 0 or self.rng.random() < 0.2:
            if self.rng.random() < 0.2:
                return self.rng.choice(["s", "0.25", *counters, self.access(counters, [])])
            return self.access(counters, lengths)
        form = self.rng.choice(
            ["({} + {}) * 0.5", "({} - {}) * 0.5", "(np.minimum({}, {}) + 0)", "({} * 0.125 + {})"]
        )
        return form.format(*(self.formula(counters, lengths, depth - 1) for _ in range(2)))

    def block(self, counters, depth):
        return [
            f"    {line}" for _ in range(self.rng.randint(1, 2)) for line in self.statement(counters, depth)
        ]

    def statement(self, counters, depth):
        roll = self.rng.random()
        if not counters or (roll < 0.4 and depth > 0 and len(counters) < 3):
            name, outer = "ijk"[len(counters)], counters[-1] if counters else "3"
            bounds = self.rng.choice(["n", "8", "7, -1, -1", "1, 8, 2", outer, f"{outer}, 8"])
            return [f"for {name} in range({bounds}):", *self.block([*counters, name], depth - 1)]
        if roll < 0.5 and depth > 0:
            test = self.rng.choice(
                [f"{counters[-1]} > {self.position(counters[:-1])}", f"{self.access(counters, [])} > 0.5"]
            )
            if self.rng.random() < 0.2:
                return [f"if {test}:", f"    {self.rng.choice(['break', 'continue'])}"]
            return [f"if {test}:", *self.block(counters, depth - 1), "else:", *self.block(counters, 0)]
        if roll < 0.6:
            return [f"s = s * 0.5 + {self.access(counters, [])}"]
        lengths = [self.rng.choice([4, 19, counters[-1]]) for _ in range(self.rng.choice((0, 0, 1, 1, 2)))]
        target = self.access(counters, lengths)
        return [f"{target} {self.rng.choice(['=', '=', '-='])} {self.formula(counters, lengths)}"]

    def source(self):
        return "\n".join(
            ["import numpy as np", "def f(A, B, P, n, s):", *self.block([], 3), "    return s", ""]
        )
