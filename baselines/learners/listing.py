"""The list of bundled learners. It imports none of them, so that `netcomm list` comes at once."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from baselines.learners import options
from baselines.learners.coordination.listing import LEARNERS as COORDINATION
from baselines.learners.language.listing import LEARNERS as LANGUAGE
from baselines.learners.naming.listing import LEARNERS as NAMING
from baselines.learners.pattern.listing import LEARNERS as PATTERN
from baselines.learners.referential.listing import LEARNERS as REFERENTIAL
from baselines.runs.learner import Learner
from netcomm_env import Config
from netcomm_env.core.options import Options
from netcomm_env.core.spaces import Batches, Space
from netcomm_env.games.naming import Naming

_HOME = "baselines.learners"


def _check_rewards(config: Config[Any], _: object) -> None:
    if isinstance(config.game, Naming) and not config.game.is_matching:
        raise ValueError(
            "in the speaker form a listener is paid for saying yes, and this learner would learn just that: "
            "set form to matching"
        )


_reward_seeker = partial(Learner, check=_check_rewards)


def _not_discrete(*spaces: Space) -> str | None:
    for batches in (Batches(space, "a seat's value") for space in spaces):
        if batches.is_continuous or batches.is_text:
            return f"needs discrete observations and actions, not a {type(batches.space).__name__} like this game's"
    return None


def _not_numbers(*spaces: Space) -> str | None:
    return "needs numbers, not text" if any(Batches(space, "a seat's value").is_text for space in spaces) else None


def _not_one_choice(observations: Space, actions: Space) -> str | None:
    if not isinstance(actions, Discrete):
        return f"needs Discrete actions, not a {type(actions).__name__}"
    return _not_numbers(observations)


def _not_bounded(observations: Space, actions: Space) -> str | None:
    batches = Batches(actions, "a seat's action")
    return _not_numbers(actions) if np.isfinite([batches.low, batches.high]).all() else "needs bounded actions"


GENERAL = {
    "tabular-q": _reward_seeker(
        "Tabular Q-learning.", options.TabularOptions, f"{_HOME}.tabular:TabularQ", 60_000, misfit=_not_discrete
    ),
    "dqn": _reward_seeker(
        "A DQN for each agent.",
        options.ReplayOptions,
        f"{_HOME}.dqn:DQN",
        30_000,
        misfit=_not_one_choice,
        uses_torch=True,
    ),
    "reinforce": _reward_seeker(
        "REINFORCE for each agent.",
        options.PolicyOptions,
        f"{_HOME}.reinforce:Reinforce",
        60_000,
        misfit=_not_numbers,
        uses_torch=True,
    ),
    "random": Learner(
        "Uniform choices: the floor.", Options, f"{_HOME}.scripted:random_agent", 12_000, misfit=_not_bounded
    ),
}

BUNDLED = (GENERAL, LANGUAGE, COORDINATION, PATTERN, REFERENTIAL, NAMING)
