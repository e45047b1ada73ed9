"""How an `Algorithm` is listed as a learner. This file does not import PyTorch, so `netcomm list` comes at once."""

from functools import partial
from typing import Any

from gymnasium.spaces import Text

from baselines.runs.learner import Ability, Learner
from netcomm_env import Config
from netcomm_env.core.options import Options
from netcomm_env.core.spaces import Space


def not_numbers(*spaces: Space) -> str | None:
    """Say why a learner with a network cannot take these spaces, if it cannot."""
    return "needs numbers, not text" if any(isinstance(space, Text) for space in spaces) else None


def check_algorithm(config: Config[Any], algorithm: Any) -> None:
    """Refuse a game and an algorithm that do not go together."""
    algorithm.check_game(config.game)
    if algorithm.populations > 1 and config.game.stop_column:
        raise ValueError(f"populations would each reach {config.game.stop_column} in a round of their own: train one")
    every, samples = config.rewiring.rewire_every, algorithm.samples
    if config.rewiring.rewire is not None and every % samples and every < 2 * samples:
        raise ValueError(f"a rewiring cuts a group of {samples} samples short: make rewire_every a multiple of that")


algorithm_learner = partial(
    Learner,
    options=Options,
    agent="baselines.trainers.player:Player",
    rounds=200_000,
    trainer="baselines.trainers.stacked:StackedTrainer",
    abilities=Ability.SINGLE_AGENTS | Ability.WARM_START | Ability.LONGER_RUNS | Ability.IMITATION,
    misfit=not_numbers,
    check=check_algorithm,
    uses_torch=True,
    takes_one_seat=False,
)
"""Takes a summary, and the `algorithm` by name."""
