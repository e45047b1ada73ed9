"""Random streams. Each part of a game draws from its own branch of one seed."""

import zlib
from enum import IntEnum
from functools import lru_cache

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled, jitable
from netcomm_env.core.options import checked


class Stream(IntEnum):
    """The branches of a seed. Their numbers are part of every ID's behaviour."""

    GRAPH = 0
    PAIRING = 1
    CHANNEL = 2
    LEARNERS = 3
    PATTERNS = 4
    TEST = 5
    DEALS = 6
    NAMED = 7
    PARTNERS = 8


def checked_seed(seed: int | None) -> int:
    """Return `seed` as an int, or fresh entropy for None."""
    if seed is None:
        return int(np.random.default_rng().integers(2**62))
    return int(checked("seed", seed, int, low=0))


def generator(seed: int, stream: Stream, *branch: int) -> np.random.Generator:
    """Return the generator of one stream of `seed`, or of a numbered `branch` of that stream."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *branch)))


def key(seed: int, stream: Stream, *branch: int) -> int:
    """Return the 63-bit key with which `uniform` reads a stream."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, *branch))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


@jitable
def uniform(stream_key: int, position: int) -> float:
    """Return the number in [0, 1) at `position` of a stream (SplitMix64).

    A draw depends on its position alone, so it is the same in every view, in blocks of any size, and
    after a resume.
    """
    bits = np.uint64(stream_key) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits = bits ^ (bits >> np.uint64(31))
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


class Keys(dict[Stream | str, Array]):
    """For each stream, the keys of `count` games, shape (count,). Game i has the seed `first_seed + i`."""

    def __init__(self, first_seed: int, count: int, branch: tuple[int, ...] = ()) -> None:
        self.first_seed, self.count, self.branch = first_seed, count, branch

    def __missing__(self, stream: Stream | str) -> Array:
        named = (Stream.NAMED, zlib.crc32(stream.encode())) if isinstance(stream, str) else (stream,)
        self[stream] = _keys(self.first_seed, self.count, *named, *self.branch)
        return self[stream]


@lru_cache(maxsize=16)  # Frozen play sets up the same few thousand games again and again.
def _keys(first_seed: int, count: int, stream: Stream, *branch: int) -> Array:
    return np.array([key(seed, stream, *branch) for seed in range(first_seed, first_seed + count)])


def uniforms(stream_keys: Array, starts: Array, count: int) -> Array:
    """Return `count` numbers from each stream, from its position in `starts` on: shape (streams, count)."""
    out = np.empty((len(stream_keys), count))
    _fill(out, stream_keys, starts)
    return out


@compiled
def _fill(out: Array, stream_keys: Array, starts: Array) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = uniform(stream_keys[row], starts[row] + column)
