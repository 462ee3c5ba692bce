"""Particles, lattices and differential equations."""

import numpy as np

from common import Array
from programs.program import program, xp


@program(1, 3e6, lambda d: (d.image() % 2, 10))
def life(board: Array, steps: int) -> Array:
    for _ in range(steps):
        rows = board + xp.roll(board, 1, axis=0) + xp.roll(board, -1, axis=0)
        around = rows + xp.roll(rows, 1, axis=1) + xp.roll(rows, -1, axis=1) - board
        board = ((around == 3) | ((board == 1) & (around == 2))).astype(xp.uint8)
    return board


@program(1, 3e5, lambda d: (d.normal(d.side, 3), d.normal(d.side, 3), d.uniform(1, 2, d.side)))
def gravity(position: Array, velocity: Array, mass: Array) -> Array:
    for _ in range(5):
        apart = position[None, :, :] - position[:, None, :]
        pull = mass * (xp.sum(apart**2, axis=2) + 0.01) ** -1.5
        velocity = velocity + 0.001 * xp.sum(apart * pull[:, :, None], axis=1)
        position = position + 0.001 * velocity
    return position


def lorenz(state: Array) -> Array:
    x, y, z = state[:, 0], state[:, 1], state[:, 2]
    return xp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z], axis=1)


@program(1, 2e5, lambda d: (d.tall(3), 0.01))
def lorenz_ensemble(state: Array, dt: float) -> Array:
    for _ in range(20):
        k1 = lorenz(state)
        k2 = lorenz(state + dt / 2 * k1)
        k3 = lorenz(state + dt / 2 * k2)
        k4 = lorenz(state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return state


@program(1, 3e5, lambda d: (d.below(2, d.side, d.side) * 2 - 1, d.uniform(0, 1, 8, d.side, d.side), 0.44))
def ising(start: Array, chances: Array, beta: float) -> Array:
    spins = start.copy()
    i, j = xp.indices(spins.shape)
    for sweep in range(len(chances)):
        field = xp.roll(spins, 1, 0) + xp.roll(spins, -1, 0) + xp.roll(spins, 1, 1) + xp.roll(spins, -1, 1)
        flip = (chances[sweep] < xp.exp(-2 * beta * spins * field)) & ((i + j) % 2 == sweep % 2)
        spins[flip] *= -1
    return spins.mean()


@program(1, 3e5, lambda d: (d.side, 25))
def julia_set(side: int, rounds: int) -> Array:
    axis = xp.linspace(-1.5, 1.5, side)
    z = axis[None, :] + 1j * axis[:, None]
    counts = xp.zeros(z.shape, dtype=xp.int64)
    for _ in range(rounds):
        inside = xp.abs(z) < 2
        z[inside] = z[inside] ** 2 + (-0.8 + 0.156j)
        counts += inside
    return counts


@program(1, 4e5, lambda d: (d.uniform(0, 61, d.n), d.normal(d.n), 61))
def particle_in_cell(x: Array, v: Array, cells: int) -> Array:
    for _ in range(5):
        left = xp.floor(x).astype(xp.int64)
        right, part = (left + 1) % cells, x - left
        charge = xp.zeros(cells)
        np.add.at(charge, left, 1 - part)
        np.add.at(charge, right, part)
        field = xp.cumsum(charge / charge.mean() - 1)
        v = v + 0.1 * (field[left] * (1 - part) + field[right] * part)
        x = (x + 0.1 * v) % cells
    return v


@program(2, 2e5, lambda d: (d.n, 0.3, 0.1))
def epidemic(steps: int, contact: float, recovery: float) -> Array:
    dt = 160 / steps
    susceptible, infected = 0.999, 0.001
    history = []
    for _ in range(steps):
        caught = contact * susceptible * infected * dt
        susceptible, infected = susceptible - caught, infected + caught - recovery * infected * dt
        history.append(infected)
    return xp.array(history)


@program(2, 3e5, lambda d: (np.sin(np.linspace(0, np.pi, d.n)), 50))
def plucked_string(shape: Array, steps: int) -> Array:
    before, now = shape.copy(), shape.copy()
    for _ in range(steps):
        after = xp.zeros_like(now)
        after[1:-1] = 2 * now[1:-1] - before[1:-1] + 0.25 * (now[2:] - 2 * now[1:-1] + now[:-2])
        before, now = now, after
    return now


@program(2, 6e6, lambda d: (d.tall(101), 6.0))
def first_passage(steps: Array, barrier: float) -> Array:
    beyond = xp.abs(xp.cumsum(steps, axis=1)) > barrier
    return xp.where(beyond.any(axis=1), beyond.argmax(axis=1), steps.shape[1]).mean()


@program(3, 2e5, lambda d: (d.rng.exponential(1, d.n), d.rng.exponential(0.9, d.n)))
def queue_waits(gaps: Array, services: Array) -> Array:
    waits = xp.zeros(len(gaps))
    for i in range(1, len(gaps)):
        waits[i] = max(0.0, waits[i - 1] + services[i - 1] - gaps[i])
    return waits.mean(), waits.max()


@program(3, 1e6, lambda d: (d.uniform(0, 9, d.side, 2), 9.0))
def lennard_jones(position: Array, box: float) -> Array:
    apart = position[:, None] - position[None]
    apart -= box * xp.round(apart / box)
    squared = (apart**2).sum(axis=-1) + 0.8
    strength = xp.where(squared < 2.5**2, 24 * (2 * squared**-7 - squared**-4), 0)
    return (strength[..., None] * apart).sum(axis=1)


@program(
    3, 2e6, lambda d: (d.uniform(0, 1, 23, d.per(23)), np.cumsum(np.full((4, 4), 1 / 8) + np.eye(4) / 2, 1))
)
def markov_cohort(draws: Array, thresholds: Array) -> Array:
    state = xp.zeros(draws.shape[1], dtype=xp.int64)
    for year in draws:
        state = (year[:, None] > thresholds[state]).sum(axis=1)
    return xp.bincount(state, minlength=4)


@program(4, 2e5, lambda d: (d.uniform(0.1, 0.6, d.n), 50))
def outbreak_peaks(contact: Array, days: int) -> Array:
    susceptible, infected = xp.full(len(contact), 0.99), xp.full(len(contact), 0.01)
    peak = infected
    for _ in range(days):
        new = contact * susceptible * infected
        susceptible, infected = susceptible - new, 0.9 * infected + new
        peak = xp.maximum(peak, infected)
    return peak


@program(4, 3e5, lambda d: (d.uniform(0, 1, d.n), 30))
def traffic_flow(density: Array, steps: int) -> Array:
    for _ in range(steps):
        ahead, behind = xp.roll(density, -1), xp.roll(density, 1)
        density = (ahead + behind) / 2 - 0.25 * (ahead * (1 - ahead) - behind * (1 - behind))
    return density


@program(4, 2e6, lambda d: (d.uniform(0, 1, d.side, d.side).T, d.uniform(0, 1, d.side), 25))
def markov_values(weights: Array, rewards: Array, rounds: int) -> Array:
    chances = weights / weights.sum(axis=1, keepdims=True)
    value = rewards
    for _ in range(rounds):
        value = xp.maximum(rewards + 0.9 * (chances @ value), 2)
    return value


@program(5, 2e5, lambda d: (d.uniform(-3, 3, d.n), 25))
def pendulums(angle: Array, steps: int) -> Array:
    speed = xp.zeros_like(angle)
    for _ in range(steps):
        speed = speed - 0.05 * xp.sin(angle) - 0.002 * speed
        angle = angle + 0.05 * speed
    return angle


@program(5, 1e6, lambda d: (d.uniform(0, 6, d.side), d.normal(d.side), 4))
def kuramoto(phase: Array, pace: Array, steps: int) -> Array:
    for _ in range(steps):
        phase = phase + 0.1 * (pace + xp.sin(phase[None, :] - phase[:, None]).mean(axis=1))
    return phase


@program(5, 5e6, lambda d: (d.uniform(-1, 1, d.per(5), 5),))
def ball_volume(points: Array) -> Array:
    return 32 * ((points**2).sum(axis=1) < 1).mean()
