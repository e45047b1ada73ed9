"""Finding NaN and infinity in a learner, which would otherwise play on and seem to succeed."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from baselines.agent import Seat
from netcomm_env.core.arrays import Array

_DEPTH, _MAX_ITEMS = 3, 100_000
NOTHING: Mapping[str, int] = {}


class Diverged(ValueError):
    """A learner reached NaN or infinity, so that nothing that it did since means anything."""

    def __str__(self) -> str:
        agent, part, sound_until, position = self.args
        return (
            f"{agent} diverged between rounds {sound_until:,} and {position:,}: its {part} has NaN or infinity. "
            "Try a lower learning rate or smaller rewards, or if it is meant, set check_divergence to false"
        )


def first_fault(arrays: Mapping[str, Array], allowed: Mapping[str, int] = NOTHING) -> tuple[str, str] | None:
    """Return the agent and the key of the first of `agent/key` with more values that are not finite than `allowed`."""
    for path, count in count_not_finite(arrays).items():
        # What was made later, such as a new row of optimistic values, may hold infinities on purpose.
        if count > allowed.get(path, 0) and (allowed is NOTHING or path in allowed or np.isnan(arrays[path]).any()):
            agent, _, key = path.partition("/")
            return agent, key
    return None


def count_not_finite(arrays: Mapping[str, Any]) -> dict[str, int]:
    """Return how many entries are NaN or infinite, for each array that has any."""
    floats = ((path, array) for path, value in arrays.items() if (array := np.asarray(value)).dtype.kind in "fc")
    return {path: count for path, array in floats if (count := int(array.size - np.isfinite(array).sum()))}


def numbers_in(thing: Any, path: str, depth: int = _DEPTH) -> Iterator[tuple[str, Any]]:
    """Yield the floats, arrays, tensors and networks' weights that an agent holds, for one that has no `state`."""
    torch = sys.modules.get("torch")
    if isinstance(thing, float | np.ndarray | np.floating):
        yield path, thing
    elif torch and isinstance(thing, torch.Tensor):
        if thing.is_floating_point() and not thing.is_meta:
            yield path, float(thing.detach().float().sum())  # One bad entry spoils the sum, and nothing is copied.
    elif torch and isinstance(thing, torch.nn.Module):
        for name, tensor in thing.named_parameters():
            yield from numbers_in(tensor, f"{path}{'' if path.endswith('/') else '.'}{name}")
    elif depth and not isinstance(thing, Seat | type | str):
        parts = dict(enumerate(thing[:_MAX_ITEMS])) if isinstance(thing, list | tuple) else thing
        parts = parts if isinstance(parts, dict) else getattr(thing, "__dict__", {})
        for name, part in list(parts.items())[:_MAX_ITEMS]:
            if not (hasattr(part, "act") and hasattr(part, "learn")):  # Another agent answers for itself.
                yield from numbers_in(part, f"{path}{'' if path.endswith('/') else '.'}{name}", depth - 1)
