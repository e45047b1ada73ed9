"""`Meaning`: what it takes to read one of a run's numbers."""

from dataclasses import dataclass

from netcomm_env.core.options import Options


@dataclass(frozen=True)
class Meaning(Options):
    """A few words on a metric, with the two values that frame it. Leave out one that is not known.

    Both are means, so a sample of rounds may fall a little outside them.

    Attributes:
        text: What the number says, such as "share of states that are named".
        chance: Its value for agents that act at random, under the game's present options.
        ceiling: The most that any agents can reach under those options.
    """

    text: str = ""
    chance: float | None = None
    ceiling: float | None = None


CHANNEL_GAIN = "the score that neighbours lose with messages from other rounds"
"""What `channel_gain` is, in every game."""
