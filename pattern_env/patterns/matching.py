"""Sets in which neither class is simpler than the other."""

from functools import lru_cache
from typing import Literal

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from netcomm_env.core.streams import Stream, generator
from pattern_env.curves import spectral_entropy, wavelet_distance
from pattern_env.patterns.generators import draw_class
from pattern_env.patterns.sets import COMPOSITIONAL, SPECTRAL, PatternSet, checked_size, interleave

ENTROPY_TOLERANCE = 0.01
MAX_CANDIDATES = 64
POOL_PER_PAIR = 8
MIN_POOL = 2048
DRAWS_PER_KERNEL = 8
_BRANCH = 2  # Branches 0 and 1 of each stream hold the unmatched sets.


def matched_set(
    count: int, *, n_points: int = 100, seed: int = 0, split: Literal["train", "test"] = "train"
) -> PatternSet:
    """Return `count` patterns in pairs: row 2i is compositional, and row 2i + 1 is its spectral partner.

    Partners differ in spectral entropy by at most 0.01. Of the 64 unused spectral patterns nearest in
    entropy, the partner is the one at the least wavelet distance. A compositional pattern with no partner
    is left out. The two splits come from separate streams of `seed`. Each process keeps its last few sets.
    """
    count, n_points = checked_size(count, n_points, paired=True)
    checked("count", count, int, high=32768)
    stream = Stream.TEST if checked("split", split, Literal["train", "test"]) == "test" else Stream.PATTERNS
    return _cached_set(count, n_points, checked("seed", seed, int, low=0), stream)


@lru_cache(maxsize=4)
def _cached_set(count: int, n_points: int, seed: int, stream: Stream) -> PatternSet:
    size = max(MIN_POOL, POOL_PER_PAIR * count // 2)
    compositional, spectral = (
        draw_class(kind, size, n_points, size // DRAWS_PER_KERNEL, generator(seed, stream, _BRANCH, kind))
        for kind in (COMPOSITIONAL, SPECTRAL)
    )
    rows, partners = _pair_up(compositional.values, spectral.values, count // 2)
    return interleave(compositional.subset(rows), spectral.subset(partners))


def _pair_up(patterns: Array, pool: Array, n_pairs: int) -> tuple[list[int], list[int]]:
    """Return the first `n_pairs` rows of `patterns` that have a partner in `pool`, and the partners' rows."""
    pool_entropy = spectral_entropy(pool)
    order = np.argsort(pool_entropy, kind="stable")
    sorted_entropy = pool_entropy[order]
    unused = np.ones(len(pool), bool)
    rows, partners = [], []
    for row, entropy in enumerate(spectral_entropy(patterns)):
        start, stop = np.searchsorted(sorted_entropy, [entropy - ENTROPY_TOLERANCE, entropy + ENTROPY_TOLERANCE])
        candidates = order[start:stop][unused[order[start:stop]]]
        if not len(candidates):
            continue
        candidates = candidates[np.argsort(np.abs(pool_entropy[candidates] - entropy), kind="stable")[:MAX_CANDIDATES]]
        partner = int(candidates[wavelet_distance(patterns[row], pool[candidates]).argmin()])
        unused[partner] = False
        rows.append(row)
        partners.append(partner)
        if len(rows) == n_pairs:
            return rows, partners
    raise ValueError(f"only {2 * len(rows):,} patterns could be matched: ask for fewer, or change n_points")
