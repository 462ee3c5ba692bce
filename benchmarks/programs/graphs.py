"""Ranks, paths and communities, on lists of edges and on adjacency matrices."""

from typing import Any

import numpy as np
from scipy.sparse import csgraph

from common import Array
from programs.program import program, xp


@program(1, 1e6, lambda d: d.edges(8))
def edge_rank(sources: Array, targets: Array, nodes: int) -> Array:
    degree = xp.maximum(xp.bincount(sources, minlength=nodes), 1)
    rank = xp.full(nodes, 1 / nodes)
    for _ in range(15):
        rank = 0.15 / nodes + 0.85 * xp.bincount(targets, (rank / degree)[sources], minlength=nodes)
    return rank * nodes


def hops_by_scipy(links: Any) -> Array:
    return np.nan_to_num(csgraph.dijkstra(links, indices=0, unweighted=True), posinf=-1)


@program(1, 1e6, lambda d: (d.graph(4),), scipy=hops_by_scipy)
def hops(links: Any) -> Array:
    level = xp.full(links.shape[0], -1)
    frontier = xp.arange(links.shape[0]) == 0
    depth = 0
    while frontier.any():
        level[frontier] = depth
        frontier = (links @ frontier.astype(xp.float64) > 0) & (level < 0)
        depth += 1
    return level


@program(
    1,
    1.5e5,
    lambda d: (d.uniform(1, 99, d.side, d.side) * (1 - np.eye(d.side)),),
    scipy=csgraph.floyd_warshall,
)
def all_shortest_paths(distance: Array) -> Array:
    for k in range(len(distance)):
        distance = xp.minimum(distance, distance[:, k, None] + distance[None, k, :])
    return distance


@program(1, 1.5e5, lambda d: (d.graph(5),))
def clustering(links: Any) -> Array:
    degree = links.sum(axis=1)
    triangles = ((links @ links) * links).sum(axis=1)
    return triangles / xp.maximum(degree * (degree - 1), 1)


@program(2, 5e6, lambda d: (d.normal(d.side, 5), 4), no_dsl="no row sort")
def nearest_neighbours(points: Array, k: int) -> Array:
    squares = (points**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    return xp.sort(np.argpartition(distances, k, axis=1)[:, : k + 1], axis=1)


@program(2, 3e5, lambda d: (d.normal(d.side, 2),), tolerance=1e-6)
def spectral_cut(points: Array) -> Array:
    weights = xp.exp(-((points[:, None] - points) ** 2).sum(axis=2))
    values, vectors = xp.linalg.eigh(xp.diag(weights.sum(axis=1)) - weights)
    return values[1], xp.abs(vectors[:, 1])


@program(3, 2e5, lambda d: d.edges(3))
def simple_degrees(sources: Array, targets: Array, nodes: int) -> Array:
    links = xp.unique(xp.minimum(sources, targets) * nodes + xp.maximum(sources, targets))
    return xp.bincount(xp.bincount(xp.concatenate([links // nodes, links % nodes])))


@program(3, 1e6, lambda d: (*d.edges(5), d.uniform(1, 9, d.n)), no_dsl="no scatter")
def bellman_ford(sources: Array, targets: Array, nodes: int, lengths: Array) -> Array:
    distance = xp.full(nodes, 1e9)
    distance[: nodes // 50 + 1] = 0
    for _ in range(6):
        np.minimum.at(distance, targets, distance[sources] + lengths)
    return distance


@program(4, 1e6, lambda d: (d.graph(7), d.normal(d.per(7), 3)))
def smooth_features(links: Any, features: Array) -> Array:
    scale = 1 / xp.sqrt(links.sum(axis=1) + 1)[:, None]
    for _ in range(3):
        features = scale * (links @ (scale * features) + scale * features)
    return features


@program(4, 3e6, lambda d: (*d.edges(9), d.below(7, d.per(9))))
def modularity(sources: Array, targets: Array, nodes: int, community: Array) -> Array:
    degree = xp.bincount(sources, minlength=nodes) + xp.bincount(targets, minlength=nodes)
    inside = (community[sources] == community[targets]).mean()
    return inside - ((xp.bincount(community, degree) / (2 * len(sources))) ** 2).sum()


@program(5, 1e6, lambda d: (d.graph(11), 12))
def katz_centrality(links: Any, rounds: int) -> Array:
    score = xp.ones(links.shape[0])
    for _ in range(rounds):
        score = 1 + 0.001 * (links @ score)
    return score / xp.sqrt(score @ score)


@program(5, 3e6, lambda d: d.edges(6))
def assortativity(sources: Array, targets: Array, nodes: int) -> Array:
    a = xp.bincount(sources, minlength=nodes)[sources] * 1.0
    b = xp.bincount(targets, minlength=nodes)[targets] * 1.0
    return ((a - a.mean()) * (b - b.mean())).mean() / (a.std() * b.std())
