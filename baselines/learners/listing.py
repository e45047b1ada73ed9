"""The list of bundled learners. It imports none of them, so that `netcomm list` comes at once."""

from functools import partial
from typing import Any

from gymnasium.spaces import Discrete

from baselines.learners import options
from baselines.learners.coordination.listing import LEARNERS as COORDINATION
from baselines.learners.dialogue.listing import DIALOGUE, NEGOTIATION
from baselines.learners.language.listing import LEARNERS as LANGUAGE
from baselines.learners.naming.listing import LEARNERS as NAMING
from baselines.learners.pattern.listing import LEARNERS as PATTERN
from baselines.learners.presets import algorithm_learner, check_algorithm, not_numbers
from baselines.learners.referential.listing import COLOURS
from baselines.learners.referential.listing import LEARNERS as REFERENTIAL
from baselines.runs.learner import Learner
from netcomm_env import Config
from netcomm_env.core.masks import without_mask
from netcomm_env.core.options import Options
from netcomm_env.core.spaces import Batches, Space
from netcomm_env.games.naming import Naming
from netcomm_env.games.referential import Referential
from pattern_env.game import Patterns

_HOME = "baselines.learners"


def _check_rewards(config: Config[Any], _: object) -> None:
    if isinstance(config.game, Naming) and not config.game.is_matching:
        raise ValueError(
            "in the speaker form a listener is paid for saying yes, and this learner would learn just that: "
            "set form to matching"
        )


def _check_flat(config: Config[Any], options: object) -> None:
    _check_rewards(config, options)
    if isinstance(config.game, Referential | Patterns):
        raise ValueError("an agent that learns round by round stays at chance in this game: use reinforce")


def _check_algorithm(config: Config[Any], algorithm: Any) -> None:
    _check_rewards(config, algorithm)
    check_algorithm(config, algorithm)


_reward_seeker = partial(Learner, check=_check_rewards)
_algorithm = partial(algorithm_learner, check=_check_algorithm)


def _not_discrete(*spaces: Space) -> str | None:
    for batches in (Batches(without_mask(space), "a seat's value") for space in spaces):
        if batches.is_continuous or batches.is_text:
            return f"needs discrete observations and actions, not a {type(batches.space).__name__} like this game's"
    return None


def _not_one_choice(observations: Space, actions: Space) -> str | None:
    if not isinstance(actions, Discrete):
        return f"needs Discrete actions, not a {type(actions).__name__}"
    return not_numbers(observations)


def _not_one_kind(observations: Space, actions: Space) -> str | None:
    kinds = {part.is_continuous for part in Batches(actions, "a seat's action").parts.values()}
    return (
        "needs actions that are all discrete or all continuous"
        if len(kinds) > 1
        else not_numbers(observations, actions)
    )


def _not_bounded(observations: Space, actions: Space) -> str | None:
    return None if Batches(actions, "a seat's action").is_bounded else not_numbers(actions) or "needs bounded actions"


GENERAL = {
    "ppo": _algorithm("PPO, with a critic for each agent.", algorithm="baselines.algorithms.ppo:PPO"),
    "reinforce": _algorithm("REINFORCE.", algorithm="baselines.algorithms.reinforce:Reinforce"),
    "gumbel": _algorithm("A gradient through the channel.", algorithm="baselines.algorithms.gumbel:Gumbel"),
    "batched-dqn": _algorithm(
        "DQNs with a replay memory, trained in batches.",
        algorithm="baselines.algorithms.dqn:DQN",
        rounds=40_000,
        misfit=_not_one_choice,
    ),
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
    "general-reinforce": _reward_seeker(
        "REINFORCE for each agent, round by round.",
        options.PolicyOptions,
        f"{_HOME}.reinforce:Reinforce",
        60_000,
        misfit=_not_one_kind,
        check=_check_flat,
        uses_torch=True,
    ),
    "random": Learner(
        "Uniform choices: the floor.", Options, f"{_HOME}.scripted:random_agent", 12_000, misfit=_not_bounded
    ),
}

BUNDLED = (GENERAL, LANGUAGE, COORDINATION, PATTERN, REFERENTIAL, COLOURS, NAMING, DIALOGUE, NEGOTIATION)
