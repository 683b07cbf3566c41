"""How far the best of a list's first workflows falls short of the best of all."""

import numpy as np

from dmkb.values.arrays import Floats

# The list lengths over which regret is averaged.
PLACES = (1, 3, 5)


def regret_curve(scores: Floats, order: list[int], length: int) -> Floats:
    """For k from 1 to `length`, the best known score minus the best among the first k.

    >>> regret_curve(np.array([0.5, 1.0, 0.75]), [2, 0, 1], 4).tolist()
    [0.25, 0.25, 0.0, 0.0]
    """
    reached = np.maximum.accumulate(scores[order[:length]])
    return np.asarray(np.nanmax(scores) - np.pad(reached, (0, length - len(reached)), "edge"))


def mean_regret(scores: Floats, order: list[int]) -> float:
    return float(regret_curve(scores, order, max(PLACES))[np.subtract(PLACES, 1)].mean())
