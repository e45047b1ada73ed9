"""Calls a game's `deal` in fixed blocks, so that a round's values depend only on the seed and its number."""

from collections.abc import Mapping

import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.streams import Keys, Stream
from netcomm_env.game import Game

BLOCK = 128
MAX_BLOCK_BYTES = 2 * 10**9


class Deals:
    """The dealt values of a batch of games, for one episode's `keys`."""

    def __init__(self, game: Game, keys: Keys) -> None:
        self._game, self._keys = game, keys
        self._number = -1
        self._block: dict[str, Array] = {}

    @classmethod
    def of(cls, game: Game, keys: Keys) -> "Deals | None":
        """Return the deals of a game, or None if it deals nothing."""
        return None if type(game).deal is Game.deal else cls(game, keys)

    def of_round(self, number: int) -> dict[str, Array]:
        """Return one round's values, with a row for each game. They are read-only."""
        block, offset = divmod(number, BLOCK)
        if block != self._number:
            self._number, self._block = block, self._deal(block)
        return {name: column[offset] for name, column in self._block.items()}

    def of_rounds(self, numbers: Array) -> dict[str, Array]:
        """Return the values of rounds whose `numbers` (n,) are sorted, with a row for each game in each round."""
        first, parts = int(numbers[0]) // BLOCK, []
        for block in range(first, int(numbers[-1]) // BLOCK + 1):
            self.of_round(block * BLOCK)
            parts.append(self._block)
        whole = parts[0] if len(parts) == 1 else {k: np.concatenate([part[k] for part in parts]) for k in parts[0]}
        places, count = numbers - first * BLOCK, len(numbers) * self._keys.count
        return {name: column[places].reshape(count, *column.shape[2:]) for name, column in whole.items()}

    def _deal(self, number: int) -> dict[str, Array]:
        keys, block = self._keys, dict[str, Array]()
        for copy in range(keys.count):
            rng = streams.generator(keys.first_seed + copy, Stream.DEALS, *keys.branch, number)
            dealt = checked_deal(self._game, rng)
            if copy == 0:
                _check_size(keys.count * sum(column.nbytes for column in dealt.values()))
                block = {k: np.empty((BLOCK, keys.count, *v.shape[1:]), v.dtype) for k, v in dealt.items()}
            for name, column in block.items():
                column[:, copy] = dealt[name]
        for column in block.values():
            column.flags.writeable = False
        return block


def checked_deal(game: Game, rng: np.random.Generator) -> dict[str, Array]:
    """Return one block of a game's `deal` as arrays, or raise a ValueError unless each has a row for each round."""
    dealt, title = game.deal(rng, BLOCK), f"{type(game).__name__}.deal"
    if not isinstance(dealt, Mapping):
        raise ValueError(f"{title} must return a dict of arrays, not {type(dealt).__name__}")
    columns = {name: np.asarray(values) for name, values in dealt.items()}
    for name, column in columns.items():
        if column.shape[:1] != (BLOCK,):
            raise ValueError(f"{title} must give {name!r} a row for each of count = {BLOCK} rounds, not {column.shape}")
        if column.dtype.kind == "U":  # Its width would be that of one block's longest text.
            columns[name] = column.astype(object)
    return columns


def _check_size(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise ValueError(
            f"the values dealt ahead would take {size / 1e9:,.1f} GB, and the limit is "
            f"{MAX_BLOCK_BYTES / 1e9:.0f} GB: use fewer games, or deal indices into a table"
        )
