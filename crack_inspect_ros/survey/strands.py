"""A graph of points along cracks, as main paths and their branches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

from crack_inspect_ros.frames.geometry import Array


class Strand(NamedTuple):
    points: Array
    """Indices, from a tip. A branch ends with its point on an earlier strand."""
    along: Array
    """The distance to each."""
    is_branch: bool


def pieces(count: int, links: Array) -> Array:
    """For each point, the number of the connected piece that it is in."""
    return connected_components(graph_of(count, links), directed=False)[1]


def strands(
    links: Array, lengths: Array, widths: Array, shortest: float, may_end: Array | None = None
) -> Iterator[Strand]:
    """Each piece's main path, then its branches, the largest first.

    The main path is the one from tip to tip with the most area, so it keeps to the trunk rather
    than turn off along a longer hairline.
    """
    count, both_ways = len(widths), np.vstack([links, links[:, ::-1]])
    lengths = np.tile(lengths, 2)
    graph = graph_of(
        count, both_ways, lengths * (widths[both_ways[:, 0]] + widths[both_ways[:, 1]]) + 1e-6
    )
    piece = connected_components(graph, connection="strong")[1]
    order = ends = np.arange(count) if may_end is None else np.flatnonzero(may_end)
    for _ in range(2):  # the point farthest from any is a tip, and the farthest from that the other
        roots = order[np.unique(piece[order], return_index=True)[1]]
        distance, parents, _ = dijkstra(
            graph, indices=roots, return_predecessors=True, min_only=True
        )
        order = ends[np.argsort(-distance[ends], kind="stable")]
    step, to_parent = np.zeros(count), parents[both_ways[:, 0]] == both_ways[:, 1]
    step[both_ways[to_parent, 0]] = lengths[to_parent]
    parent, taken = parents.tolist(), bytearray(count)
    for point in order.tolist():
        if taken[point]:
            continue
        path = []
        while point >= 0 and not taken[point]:
            path.append(point)
            taken[point], point = True, parent[point]
        if point >= 0:
            path.append(point)
        if len(path) > 4:
            points = np.array(path)
            along = np.concatenate([[0], step[points[:-1]].cumsum()])
            if along[-1] >= shortest:
                yield Strand(points, along, point >= 0)


def graph_of(count: int, links: Array, weights: Array | None = None) -> csr_matrix:
    weights = np.ones(len(links)) if weights is None else weights
    return csr_matrix((weights, links.T.astype(np.int32)), (count, count))


def runs(labels: Array, items: Array) -> list[Array]:
    """The items, label by label."""
    order = np.argsort(labels, kind="stable")
    return np.split(items[order], np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []
