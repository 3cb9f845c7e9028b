"""From the second look's probabilities, point by point, to which marks are cracks.

Each point i is labelled crack or not, so as to maximise

    Σ over the crack's points of STEP_PX · e_i  −  Σ over links between the two labels of c

where e_i is the point's log odds, and c is the cost of a cut. That is a
Potts model on a tree, which one pass up and one pass down solve exactly. So a joint that a crack
runs into is cut off, but a short poor stretch does not break the crack in two.
"""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order
from scipy.special import expit, logit

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.survey.centrelines import STEP_PX
from crack_inspect_ros.survey.strands import graph_of, pieces

SUREST = 0.99
"""No single point counts for more than this, either way."""
CUT_COST = 110.0
"""About 25 px of line of which the second look is sure. Across a gap it is a third of that."""
EVEN_LENGTH, LENGTH_WEIGHT = 0.5, 0.8
"""A crack's log odds change by this weight times ln(its length / this share of the frame's side).

Few cracks are short, and a larger frame has room for more false marks. Both were fitted on val."""


def log_odds(probability: Array) -> Array:
    return logit(np.clip(probability, 1 - SUREST, SUREST))


def confidence_of(mean_odds: float, length_px: float, frame_px: int) -> float:
    """Of a whole crack, in frames whose longer side has so many pixels."""
    relative = np.clip(length_px / frame_px / EVEN_LENGTH, 0.03, 2)
    return round(float(expit(mean_odds + LENGTH_WEIGHT * np.log(relative))), 2)


def best_labels(evidence: Array, links: Array, across_gap: Array) -> Array:
    """For each point of a forest, whether it is crack."""
    count = len(evidence)
    roots = np.unique(pieces(count, links), return_index=True)[1]
    # One more point, tied to every tree at no cost, lets one search order them all.
    ties = np.vstack([links, np.column_stack([np.full(len(roots), count), roots])])
    costs = np.concatenate([np.where(across_gap, CUT_COST / 3, CUT_COST), np.zeros(len(roots))])
    order, parents = breadth_first_order(graph_of(count + 1, ties), count, directed=False)
    to_parent = np.zeros(count + 1)
    to_parent[np.where(parents[ties[:, 0]] == ties[:, 1], ties[:, 0], ties[:, 1])] = costs
    # gain[i] is how much better the tree under i scores with i as crack than without.
    gain, cost, parent = [*(STEP_PX * evidence).tolist(), 0.0], to_parent.tolist(), parents.tolist()
    for point in order[:0:-1].tolist():
        gain[parent[point]] += max(-cost[point], min(gain[point], cost[point]))
    is_crack = [True] * (count + 1)
    for point in order[1:].tolist():
        pull = cost[point] if is_crack[parent[point]] else -cost[point]
        is_crack[point] = gain[point] + pull >= 0
    return np.array(is_crack[:count])
