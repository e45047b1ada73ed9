"""Games in words: what a language model, or a person, is asked at a turn."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

_PARTS = "kmtzbvdrlnpsfg", "aouie", "lrnkdsmbtgzpf", ("uv", "oq", "eq")
"""A made-up word has one of each. Their numbers share no factor, so all can change from one word to the next."""


@dataclass(frozen=True)
class Question:
    """One observation as text, with the ways to answer it. A game's `in_words` returns it.

    An action that is discrete has `choices`. Any other has `read`, which a Text action may leave out.
    With both, a model that can score picks a word from each list, and `read` gets those words with spaces between
    them. Any other model writes its whole answer at once.

    Attributes:
        rules: The game, as it is told to this role.
        observation: What the player sees now.
        request: What the player is to do, such as "Pick a name."
        choices: The word for each action, in order. A MultiDiscrete or Dict action has a list of them for each entry,
            in the order of its space. A model is offered only those that are legal.
        read: A function from a reply to an action, or to None if the reply cannot be used.
        written_request: What a model that writes is asked in place of `request`, where there are both.
        recall: How many of its earlier turns a player is reminded of, unless the user says otherwise.
    """

    rules: str
    observation: str
    request: str = ""
    choices: Sequence[str] | Sequence[Sequence[str]] = ()
    read: Callable[[str], Any] | None = field(default=None, compare=False)
    written_request: str = ""
    recall: int = 12


def made_up_words(count: int) -> list[str]:
    """Return `count` different words of five letters, such as "kaluv", which end as no English word does."""
    if count > (most := math.prod(map(len, _PARTS))):
        raise ValueError(f"there are only {most:,} made-up words, and the game needs {count:,}: use fewer")
    return ["".join(part[number % len(part)] for part in _PARTS) for number in range(count)]


def check_choices(what: str, words: Sequence[str]) -> None:
    """Raise a ValueError unless a reader could tell each of `words` from the others, and see where it ends."""
    seen = set()
    for word in words:
        if not isinstance(word, str) or not word or word != word.strip() or not word.isprintable():
            raise ValueError(f"{what} must be printable texts with no space at either end, not {word!r:.60}")
        if word in seen:
            raise ValueError(f"{what} must all differ, but {word!r:.60} is there twice")
        seen.add(word)


def printable(text: str) -> str:
    """Return `text` with its control characters, other than line breaks, spelled out: no terminal obeys them then."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
