"""Legal moves: the key "action_mask" of an observation, which allows some values of a `Discrete` action or part."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.spaces import MASK, Batches, Space


class Masks(Batches):
    """The masks that a game gives for one role's `actions`. A blank one allows everything.

    Gymnasium's `sample(mask)` needs every key of a `Dict` action, so agents are shown masks that are `completed`.
    """

    def __init__(self, space: Any, actions: Batches) -> None:
        super().__init__(space, f"the mask of {actions.what}")
        self._actions = actions
        for key, mask in (self.parts or {"": self}).items():
            action = (actions.parts or {"": actions}).get(key)
            if not (action and action.is_scalar and mask.space == MultiBinary(action.counts[0])):
                raise ValueError(
                    f"{MASK!r} must be a MultiBinary(n) for a Discrete(n) action, or a Dict of them for some Discrete "
                    f"keys of a Dict action, not {space} for {actions.space}"
                )
        self._blank = np.ones(self._blank.shape, self.dtype)
        self._free = {key: _all_legal(part.space) for key, part in actions.parts.items()}
        self.shown: Space = Dict([(key, each[0]) for key, each in self._free.items()]) if self.parts else space
        """The space of a completed mask."""

    @override
    def member(self, batch: Any, row: int) -> Any:
        return self.completed(super().member(batch, row))

    def completed(self, masks: Any, count: int | None = None) -> Any:
        """Return one member, or a batch of `count`, with all values allowed under the keys that it lacks."""
        if not self.parts:
            return masks
        return {key: masks[key] if key in masks else _repeated(each[1], count) for key, each in self._free.items()}

    def by_key(self, masks: Any) -> dict[str, Array]:
        """Return a batch as bool arrays of shape (n, values), by the action's key. A plain action has the key ""."""
        return {key: np.asarray(masks[key] if key else masks, bool) for key in self.parts or [""]}

    def fault(self, masks: Any, actions: Array, active: Array | None) -> str | None:
        """Say what is illegal among the `active` rows of some checked actions, if anything is."""
        for key, legal in self.by_key(masks).items():
            own, chosen = self._actions.parts.get(key, self._actions), actions[key] if key else actions
            is_illegal = ~legal[np.arange(len(legal)), chosen - own.low] & (True if active is None else active)
            if is_illegal.any():
                row = int(is_illegal.argmax())
                allowed = ", ".join(map(str, np.flatnonzero(legal[row])[:20] + own.low)) or "nothing"
                where = f" in row {row}" if len(legal) > 1 else ""
                return f"{own.what} {chosen[row]}{where} is illegal: the {MASK} allows {allowed}"
        return None

    def made_legal(self, masks: Any, actions: Array) -> Array:
        """Return a copy of some checked actions, with the next legal value in place of each illegal one."""
        actions = actions.copy()
        for key, legal in self.by_key(masks).items():
            own, chosen = self._actions.parts.get(key, self._actions), actions[key] if key else actions
            steps = (np.arange(legal.shape[1]) + own.low - chosen[:, None]) % legal.shape[1]
            chosen[:] = np.where(legal, steps, legal.shape[1]).argmin(axis=1) + own.low
        return actions


def without_mask(space: Space) -> Space:
    """Return an observation space less its mask."""
    if isinstance(space, Dict) and MASK in space.spaces:
        return Dict([(key, part) for key, part in space.items() if key != MASK])
    return space


def legal_values(actions: Batches, observation: Any) -> dict[int, Array]:
    """Return which values one observation allows, bool (values,), by the place of each masked entry in the action."""
    if not (isinstance(observation, Mapping) and MASK in observation):
        return {}
    found, place = {}, 0
    for key, part in (actions.parts or {"": actions}).items():
        if part.is_scalar:
            found[place] = np.asarray(observation[MASK][key] if key else observation[MASK], bool)
        place += int(np.prod(part.shape))
    return found


def random_action(actions: Batches, observation: Any, rng: np.random.Generator) -> Any:
    """Return one action from a bounded space, uniform over those that `observation` allows."""
    entries = actions.entries(actions.member(actions.uniform(rng.random((1, *actions.shape))), 0))
    for place, legal in legal_values(actions, observation).items():
        entries[place] = rng.choice(np.flatnonzero(legal)) + np.ravel(actions.low)[place]
    return actions.from_entries(entries)


class _Nothing(Space):
    """Holds None alone, which is the only mask that a `Box` takes."""

    @override
    def sample(self, mask: Any = None, probability: Any = None) -> None:
        return None

    @override
    def contains(self, x: Any) -> bool:
        return x is None

    @override
    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Nothing)


def _all_legal(space: Any) -> tuple[Space, Any]:
    """Return the mask with which `space.sample` allows everything, after the space of such masks."""
    match space:
        case Discrete():
            return MultiBinary(int(space.n)), np.ones(space.n, np.int8)
        case MultiDiscrete():
            spaces, masks = zip(*(_all_legal(space[place]) for place in range(len(space.nvec))), strict=True)
            return Tuple(spaces), masks
        case MultiBinary():  # There, 2 leaves a bit open.
            return Box(0, 2, space.shape, np.int8), np.full(space.shape, 2, np.int8)
    return _Nothing(), None


def _repeated(mask: Any, count: int | None) -> Any:
    if isinstance(mask, tuple):
        return tuple(_repeated(each, count) for each in mask)
    if count is None:
        return None if mask is None else mask.copy()
    return (None,) * count if mask is None else mask[None].repeat(count, axis=0)
