"""Dense normal equations. They are a long clip's largest array, so they are factored and inverted in place."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular

from umi_tools.core.geometry import rotate

from .schur import Reduced


class Term(NamedTuple):
    """A batch of errors, in sigmas."""

    unknowns: np.ndarray  # (batch, unknowns): the indices of those that each depends on.
    errors: np.ndarray
    by_unknowns: np.ndarray


class NormalEquations:
    """Raises LinAlgError if the equations do not fix the free unknowns. `reduced` covers the first of them."""

    def __init__(self, free: np.ndarray, reduced: Reduced, terms: Iterable[Term], damping: float) -> None:
        spare = int(free.sum())  # The held unknowns share one last row, which is then cleared.
        self._row = np.where(free, free.cumsum() - 1, spare)
        H = np.zeros((spare + 1, spare + 1))
        self._g = np.zeros(spare + 1)
        seen = np.flatnonzero(free[: len(reduced.g)])
        self._g[: len(seen)] = reduced.g[seen]
        for start in range(0, len(seen), 256):
            part = seen[start : start + 256]
            H[start : start + len(part), : len(seen)] = reduced.H[part].take(seen, axis=1)
        for unknowns, errors, by in terms:
            rows = self._row[unknowns]
            np.add.at(H.ravel(), (rows[:, :, None] * len(H) + rows[:, None]).ravel(), (by.mT @ by).ravel())
            np.add.at(self._g, rows, rotate(by.mT, errors))
        H[spare] = H[:, spare] = self._g[spare] = 0
        np.fill_diagonal(H, H.diagonal() * (1 + 1e-6 * damping) + 1e-4 + damping)
        self._factor = cho_factor(H.T, overwrite_a=True, check_finite=False)[0]
        if not np.isfinite(self._factor.diagonal()).all():
            raise np.linalg.LinAlgError("The equations are not finite.")

    def step(self) -> np.ndarray:
        return -cho_solve((self._factor, False), self._g, check_finite=False)[self._row]

    def steps_for(self, gradients: np.ndarray) -> np.ndarray:
        """The step that each column of `gradients` (unknowns, cases) would cause alone."""
        free = np.zeros((len(self._g), gradients.shape[1]))
        free[self._row] = gradients
        free[-1] = 0
        return -cho_solve((self._factor, False), free, check_finite=False)[self._row]

    def samples(self, count: int) -> np.ndarray:
        """(unknowns, count): errors drawn from the covariance, the same in every run."""
        noise = np.random.default_rng(0).normal(size=(len(self._g), count))
        noise[-1] = 0
        return solve_triangular(self._factor, noise, check_finite=False)[self._row]

    def into_covariances(self, *groups: np.ndarray) -> list[np.ndarray]:
        """Among the unknowns along each group's last axis. This uses the equations up."""
        upper = lapack.dpotri(self._factor, overwrite_c=True)[0]
        del self._factor
        upper[-1, -1] = 0
        pairs = [(self._row[group][..., None], self._row[group][..., None, :]) for group in groups]
        return [upper[np.minimum(*pair), np.maximum(*pair)] for pair in pairs]
