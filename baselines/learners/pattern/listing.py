"""The list of the pattern game's own learners."""

from functools import partial
from typing import Any

from baselines.learners.pattern import options
from baselines.learners.presets import algorithm_learner
from baselines.runs.learner import Ability, Learner
from netcomm_env import Config
from netcomm_env.core.options import Options
from netcomm_env.core.spaces import Batches, Space
from pattern_env.game import CompositionalPatterns, Patterns, SpectralPatterns

_HOME = "baselines.learners.pattern"


def _has_text(*spaces: Space) -> bool:
    return any(Batches(space, "a seat's value").is_text for space in spaces)


def _not_tokens(*spaces: Space) -> str | None:
    return "cannot use the text channel: english is the baseline for text" if _has_text(*spaces) else None


def _not_text(*spaces: Space) -> str | None:
    return None if _has_text(*spaces) else "cannot use the tokens channel: it is the baseline for text alone"


def _check_one_pair(config: Config[Patterns], _: Any) -> None:
    if config.has_graph:
        raise ValueError("SB3's learners train one agent: use gumbel, reinforce or dqn for a population")


def _check_no_play(config: Config[Patterns], _: Any) -> None:
    if config.rewiring.rewire is not None:
        raise ValueError("scripted players play no rounds for rewire to follow: use gumbel, reinforce or dqn")


def _check_sb3_dqn(config: Config[Patterns], chosen: options.RoleOptions) -> None:
    _check_one_pair(config, chosen)
    if not config.game.stepwise or (config.game.free_drawing and chosen.role == "drawer"):
        raise ValueError("SB3's DQN needs Discrete actions: keep stepwise on, and free_drawing off")


_learner = partial(Learner, games=[Patterns, CompositionalPatterns, SpectralPatterns], misfit=_not_tokens)
_scripted = partial(_learner, options=Options, rounds=1, abilities=Ability.NONE, check=_check_no_play)
_network = partial(_learner, uses_torch=True, takes_one_seat=False)
_preset = partial(
    algorithm_learner,
    agent=f"{_HOME}.forms:PatternPlayer",
    trainer=f"{_HOME}.forms:PatternTrainer",
    games=[Patterns],
    misfit=_not_tokens,
)

LEARNERS = {
    "dqn": _preset(
        "Branching DQN: a head for each token and each dot.",
        algorithm=f"{_HOME}.branching:Branching",
        rounds=3_000_000,
        is_default=True,
    ),
    "reinforce": _preset(
        "REINFORCE, on the reward alone.", algorithm=f"{_HOME}.presets:PatternReinforce", rounds=4_000_000
    ),
    "gumbel": _preset(
        "A gradient through the channel, from a differentiable score.",
        algorithm=f"{_HOME}.presets:PatternGumbel",
        rounds=2_000_000,
    ),
    "ppo": _preset(
        "PPO, on the reward alone.", algorithm=f"{_HOME}.presets:PatternPPO", rounds=2_000_000, pair_rounds=500_000
    ),
    "codebook": _scripted(
        "Residual k-means, fitted beforehand with no play.",
        agent=f"{_HOME}.scripted:CodebookPlayer",
        trainer=f"{_HOME}.scripted:CodebookTrainer",
    ),
    "english": _scripted(
        "The scripted English describer and drawer, on the text channel.",
        agent=f"{_HOME}.scripted:EnglishPlayer",
        trainer=f"{_HOME}.scripted:ScriptedTrainer",
        misfit=_not_text,
        env_defaults={"channel": "text"},
    ),
    "sb3-ppo": _network(
        "SB3's PPO in one role, with the codebook in the other.",
        options.RoleOptions,
        f"{_HOME}.sb3:ppo_player",
        300_000,
        f"{_HOME}.sb3:PPOTrainer",
        abilities=Ability.WARM_START | Ability.LONGER_RUNS,
        check=_check_one_pair,
    ),
    "sb3-dqn": _network(
        "SB3's DQN in one role of the stepwise form, with the codebook in the other.",
        options.RoleOptions,
        f"{_HOME}.sb3:dqn_player",
        20_000,
        f"{_HOME}.sb3:DQNTrainer",
        abilities=Ability.WARM_START,
        check=_check_sb3_dqn,
        env_defaults={"stepwise": True},
    ),
}
