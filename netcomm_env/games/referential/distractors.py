"""The wrong candidates of a round: any other objects, or only some, by their distance from the target."""

from typing import NamedTuple, Self

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled

MAX_OBJECTS = 12_000
"""Every distance is computed, and each target's choice of distractors is listed."""


class Allowed(NamedTuple):
    """For each object, the rows that may be its distractors: `rows[starts[target] : starts[target + 1]]`."""

    rows: Array
    starts: Array

    @classmethod
    def by_distance(cls, features: Array, pool: Array, least: float, n_nearest: int | None) -> Self:
        """Allow those of `pool` that are further than `least`, or the nearest of them with any that tie for last."""
        if len(features) > MAX_OBJECTS:
            raise ValueError(
                f"n_nearest and min_distance take up to {MAX_OBJECTS:,} objects, not {len(features):,}: use fewer"
            )
        points = features.astype(np.float32 if features.size > 10**6 else float)
        points -= points.mean(axis=0)
        squares, others, parts = np.square(points).sum(axis=1), points[pool].T, []
        slack = 1 + 100 * np.finfo(points.dtype).resolution ** 0.75  # Rounding must not break a tie.
        for targets in np.array_split(np.arange(len(points)), 1 + len(points) // 500):
            apart = np.maximum(squares[targets, None] + squares[pool] - 2 * points[targets] @ others, 0)
            apart[(targets[:, None] == pool) | (apart <= least**2 * slack if least else False)] = np.inf
            place = min(n_nearest or len(pool), len(pool)) - 1
            furthest = np.partition(apart, place, axis=1)[:, [place]] * slack if n_nearest else np.inf
            parts += [pool[row].astype(np.uint16) for row in np.isfinite(apart) & (apart <= furthest)]
        return cls(np.concatenate(parts), np.cumsum([0, *map(len, parts)]))

    def draw(self, rng: np.random.Generator, targets: Array, count: int) -> Array:
        """Return a uniform set of `count` for each of `targets` (n,): shape (n, count)."""
        firsts = self.starts[targets]
        return np.asarray(self.rows[firsts[:, None] + _sets(rng, self.starts[targets + 1] - firsts, count)], int)


def any_others(rng: np.random.Generator, pool: Array, targets: Array, count: int) -> Array:
    """Return, for each of `targets` (n,), a uniform set of `count` others from the sorted `pool`: shape (n, count)."""
    places = _sets(rng, np.full(len(targets), len(pool) - 1), count)
    return np.asarray(pool[places + (places >= pool.searchsorted(targets)[:, None])])


def _sets(rng: np.random.Generator, sizes: Array, count: int) -> Array:
    places = np.empty((len(sizes), count), int)
    _draw_sets(places, rng.random((count, len(sizes))), sizes)
    return places


@compiled
def _draw_sets(out: Array, draws: Array, sizes: Array) -> None:
    """Fill each row with different numbers below its size, by Floyd's algorithm, whose time does not grow with that."""
    for row, places in enumerate(out):
        for done in range(len(places)):
            top = sizes[row] - len(places) + done
            places[done] = int(draws[done, row] * (top + 1))
            for earlier in range(done):
                if places[earlier] == places[done]:
                    places[done] = top
