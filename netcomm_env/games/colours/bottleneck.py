"""The information bottleneck: the most accuracy that a naming system can have for its complexity. All is in bits."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from netcomm_env.core.arrays import Array, as_numbers, shares
from netcomm_env.games.colours.survey import N_CHIPS, chips
from netcomm_env.games.referential.objects import checked_weights
from netcomm_env.measures.information import mutual_information

BETAS = np.append(1 + np.geomspace(63, 0.003, 70), 1)
_PRECISION, _MOST_STEPS, _TINY = 2e-6, 2000, 1e-100


class Bottleneck:
    """Judges naming systems under one `prior` (330,).

    Attributes:
        meanings: A speaker who means a chip (row) has each chip (column) in mind with this chance: shape (330, 330).
    """

    def __init__(self, prior: Array) -> None:
        self.prior, self.meanings = prior, shares(np.exp(-cdist(chips().lab, chips().lab, "sqeuclidean") / 128))

    @property
    def information(self) -> float:
        """I(M; U), the accuracy of a word for each chip."""
        return float(mutual_information(self.prior[:, None] * self.meanings))

    @cached_property
    def bound(self) -> Array:
        """The complexity and the accuracy of the best system for each of `BETAS`, shape (betas, 2)."""
        naming, points = np.eye(N_CHIPS), []
        for beta in BETAS[:-1]:  # Each begins from the last, so that words merge as beta falls.
            naming = self._optimum(self._merged(naming), beta)
            points.append(self._point(naming))
        return np.array([*points, (0, 0)])  # At 1, nothing beats a single word.

    def measure(self, naming: ArrayLike) -> dict[str, float]:
        """Return `complexity`, `accuracy` and `efficiency_loss`, given counts of shape (330 chips, words)."""
        counts = as_numbers("naming", naming)
        if counts.ndim != 2 or len(counts) != N_CHIPS or not ((counts >= 0).all() and counts.any(axis=1).all()):
            raise ValueError(f"naming must give each of the {N_CHIPS} chips a row of counts or chances of words")
        complexity, accuracy = self._point(shares(counts))
        gaps = (complexity - self.bound[:, 0]) - BETAS * (accuracy - self.bound[:, 1])
        return {
            "complexity": complexity,
            "accuracy": accuracy,
            "efficiency_loss": float(gaps.min() / BETAS[gaps.argmin()]),
        }

    def agreement(self, first: Array, second: Array) -> float:
        """Return how far two systems (330, words) draw the same borders, whatever their words: 1 - gNID, 0 to 1."""
        pairs = [(shares(one), shares(other)) for one, other in ((first, second), (first, first), (second, second))]
        shared, *own = (float(mutual_information(one.T @ (self.prior[:, None] * other))) for one, other in pairs)
        return shared / max(own) if max(own) > 1e-9 else np.nan

    def _point(self, naming: Array) -> tuple[float, float]:
        joint = self.prior[:, None] * naming
        return float(mutual_information(joint)), float(mutual_information(joint.T @ self.meanings))

    def _understood(self, naming: Array) -> tuple[Array, Array]:
        """Return each word's share, and what a listener has in mind on hearing it: shape (words, 330)."""
        joint = self.prior[:, None] * naming
        used = joint.sum(axis=0) + _TINY
        return used, joint.T @ self.meanings / used[:, None]

    def _optimum(self, naming: Array, beta: float) -> Array:
        before = -np.inf
        for _ in range(_MOST_STEPS):
            used, understood = self._understood(naming)
            logits = np.log(used) + beta * self.meanings @ np.log(understood + _TINY).T
            top = logits.max(axis=1, keepdims=True)
            naming = np.exp(np.maximum(logits - top, -200))
            # Up to a constant, this is minus the objective, which no step worsens.
            value = self.prior @ (top[:, 0] + np.log(naming.sum(axis=1)))
            naming = shares(naming)
            if value - before < _PRECISION * beta:
                break
            before = value
        return naming

    def _merged(self, naming: Array) -> Array:
        """Join words that have come to mean the same, and drop unused ones, which makes each step quicker."""
        used, understood = self._understood(naming)
        roots = np.sqrt(understood[used > 1e-8])
        firsts = (roots @ roots.T > 1 - 1e-4).argmax(axis=1)
        return shares(naming[:, used > 1e-8] @ (firsts[:, None] == np.unique(firsts)) + _TINY)


def bottleneck(prior: ArrayLike | None = None) -> Bottleneck:
    """Return the `Bottleneck` for the chips' weights, by default uniform. Its bound is computed once, when needed."""
    return _of(checked_weights(np.ones(N_CHIPS) if prior is None else prior, N_CHIPS).tobytes())


@lru_cache(maxsize=8)
def _of(prior: bytes) -> Bottleneck:
    return Bottleneck(np.frombuffer(prior))
