"""The part of a game's contract that shows without playing it. Every environment is held to it."""

import difflib
import inspect

from gymnasium.spaces import Box

from netcomm_env.core.spaces import MASK, MESSAGE
from netcomm_env.game import Game

_REQUIRED = ("turns", "observation_space", "action_space", "observe", "rewards")
_BATCHES = ("observation_batches", "action_batches", "message_batches", "mask_batches", "action_columns")
_DERIVED = ("roles", "sides", *_BATCHES, "names", "take", "as_dict")
_MEMBERS = [name for name in vars(Game) if not name.startswith("_") and name not in _DERIVED] + ["check"]


def check_form(game: Game) -> None:
    """Raise a ValueError if the game lacks a part, or if its turns, messages and spaces do not fit together."""
    kind, title = type(game), type(game).__name__
    for name in _REQUIRED:
        if getattr(kind, name) is getattr(Game, name):
            near = difflib.get_close_matches(name, own_members(kind), n=1)
            raise ValueError(f"{title} has no {name}" + (f": is {near[0]} a misspelling of it?" if near else ""))
    for name in _DERIVED:
        if inspect.getattr_static(kind, name) is not inspect.getattr_static(Game, name):
            raise ValueError(f"{title} has its own {name}, a name that the platform uses: rename it")
    if isinstance(game.turns, str) or len(game.roles) != 2 or not all(isinstance(role, str) for role in game.roles):
        raise ValueError(f"the turns of {title} must name two roles, as in ('sender', 'receiver'), not {game.turns!r}")
    if not isinstance(game.messages, tuple | list | range) or set(game.messages) - set(range(len(game.turns))):
        last = len(game.turns) - 1
        raise ValueError(f"the messages of {title} must be a tuple of turns from 0 to {last}, not {game.messages!r}")
    if game.message_noise and not game.messages:
        raise ValueError(f"message_noise has no effect, since {title} lists no turn in its messages")
    for turn in game.messages:
        if game.message_batches[game.sides[turn]].parts:
            raise ValueError(f"turn {turn} of {title} is a message, so its Dict action needs the key {MESSAGE!r}")
    if any(seen.parts.keys() == {MASK} for seen in game.observation_batches):
        raise ValueError(f"the observations of {title} need a key beside {MASK!r}, since networks are not shown that")
    pairs = [game.observation_batches, game.action_batches]
    if game.one_agent_per_node and any(first.space != second.space for first, second in pairs):
        raise ValueError(f"one_agent_per_node needs equal spaces for both roles of {title}")
    if game.n_cues and not all(isinstance(each.space, Box) and len(each.shape) == 1 for each in pairs[0]):
        raise ValueError(f"cues need the observations of {title} to be flat Boxes")


def check_spelling(kind: type[Game]) -> None:
    """Raise a ValueError for a member that has the form, and almost the name, of a part that the game lacks."""
    lacking = [name for name in _MEMBERS if inspect.getattr_static(kind, name) is inspect.getattr_static(Game, name)]
    for name in own_members(kind):
        if name in (MASK, f"{MASK}s"):
            raise ValueError(
                f"{kind.__name__} has {name}, which nothing calls: let observe give the legal actions under the key "
                f"{MASK!r} of a Dict. If it is a helper, start its name with an underscore"
            )
        for near in difflib.get_close_matches(name, lacking, n=1, cutoff=0.82):
            if abs(len(name) - len(near)) <= 1 and _arity(getattr(kind, name)) == _arity(getattr(Game, near)):
                raise ValueError(
                    f"{kind.__name__} has {name}: is it a misspelling of {near}? "
                    "If it is a helper, start its name with an underscore"
                )


def _arity(member: object) -> int | None:
    return len(inspect.signature(member).parameters) if inspect.isfunction(member) else None


def own_members(kind: type[Game]) -> list[str]:
    """Return the public names that a game adds to `Game`, other than its options."""
    return [name for name in dir(kind) if not (name.startswith("_") or hasattr(Game, name) or name in kind.names())]
