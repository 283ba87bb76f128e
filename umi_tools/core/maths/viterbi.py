"""The likeliest sequence of states, where each change of state has a cost."""

import numpy as np


def likeliest_states(likelihoods: np.ndarray, switch_costs: np.ndarray | float) -> np.ndarray:
    """A state for each row of `likelihoods` (rows, states), which are logarithms.

    `switch_costs` is one number, or (rows, from, to) for the changes into each row.
    """
    rows, states = likelihoods.shape
    costs = np.broadcast_to(switch_costs, (rows, states, states)) * (1 - np.eye(states))
    came_from = np.zeros((rows, states), int)
    best = likelihoods[0]
    for row in range(1, rows):
        reached = best[:, None] - costs[row]
        came_from[row] = reached.argmax(0)
        best = reached.max(0) + likelihoods[row]
    path = np.full(rows, best.argmax())
    for row in range(rows - 1, 0, -1):
        path[row - 1] = came_from[row, path[row]]
    return path
