"""Dense normal equations. They are a long clip's largest array, so they are factored and inverted in place."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from umi_tools.core.geometry import rotate

from .schur import Reduced

# A batch of: the unknowns involved, errors in sigmas, and their derivatives.
Term = tuple[np.ndarray, np.ndarray, np.ndarray]


class Normal:
    """Raises LinAlgError if the equations do not fix the free unknowns."""

    def __init__(self, free: np.ndarray, reduced: Reduced, terms: Iterable[Term], damping: float) -> None:
        spare = int(free.sum())  # The held unknowns share one last row, which is then cleared.
        self._row = np.where(free, free.cumsum() - 1, spare)
        H, self._g = np.zeros((spare + 1, spare + 1)), np.zeros(spare + 1)
        seen = np.flatnonzero(free[: len(reduced.g)])
        for row, unknown in enumerate(seen):
            H[row, : len(seen)], self._g[row] = reduced.H[unknown, seen], reduced.g[unknown]
        for unknowns, errors, by in terms:
            rows = self._row[unknowns]
            np.add.at(H, (rows[:, :, None], rows[:, None]), by.mT @ by)
            np.add.at(self._g, rows, rotate(by.mT, errors))
        H[spare] = H[:, spare] = self._g[spare] = 0
        np.fill_diagonal(H, H.diagonal() * (1 + 1e-6 * damping) + 1e-4 + damping)
        self._factor = cho_factor(H.T, overwrite_a=True, check_finite=False)[0]
        if not np.isfinite(self._factor.diagonal()).all():
            raise np.linalg.LinAlgError("The equations are not finite.")

    def step(self) -> np.ndarray:
        return -cho_solve((self._factor, False), self._g, check_finite=False)[self._row]

    def into_covariances(self, *groups: np.ndarray) -> list[np.ndarray]:
        """Among the unknowns along each group's last axis. This uses the equations up."""
        upper = lapack.dpotri(self._factor, overwrite_c=True)[0]
        del self._factor
        upper[-1, -1] = 0
        pairs = [(self._row[group][..., None], self._row[group][..., None, :]) for group in groups]
        return [upper[np.minimum(*pair), np.maximum(*pair)] for pair in pairs]
