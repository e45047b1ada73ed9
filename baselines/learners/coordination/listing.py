"""The list of the coordination game's own learners."""

from dataclasses import replace
from functools import partial

import numba

from baselines.learners.coordination import options
from baselines.learners.presets import algorithm_learner
from baselines.runs.learner import Ability, Learner
from netcomm_env import Config
from netcomm_env.core.options import Options
from netcomm_env.games.coordination import Coordination
from netcomm_env.society.contacts import NO_MATCHINGS, meetings_of

_HOME = "baselines.learners.coordination"
_learner = partial(Learner, games=[Coordination])
_all_seats = partial(_learner, uses_torch=True, takes_one_seat=False)
_preset = partial(algorithm_learner, rounds=100_000, games=[Coordination])


def _check_compiler(*_: object) -> None:
    if numba.config.DISABLE_JIT:
        raise ValueError(
            "the fused engine is compiled code, and NUMBA_DISABLE_JIT is set: unset it, or use --engine torch"
        )


def _check_matchings(config: Config[Coordination], chosen: options.SB3PPOOptions) -> None:
    if chosen.simultaneous and meetings_of(config.topology) is not None:
        raise ValueError(NO_MATCHINGS)


def _dqn(summary: str, its_options: type[Options], agent: str) -> Learner:
    readable = _learner(summary, its_options, f"{_HOME}.dqn:{agent}", Coordination.max_cycles, uses_torch=True)
    return replace(
        readable,
        trainer=f"{_HOME}.fused.trainer:FusedTrainer",
        abilities=Ability.ALL & ~Ability.WRAPPER & ~Ability.MIXING,
        check=_check_compiler,
        engines={"torch": readable},
        uses_torch=False,
        takes_one_seat=False,
    )


LEARNERS = {
    "dqn": replace(_dqn("The DQN behind the paper's figures.", options.DQNOptions, "DQN"), is_default=True),
    "dqn-two-head": _dqn("The DQN that the paper's text describes.", options.TwoHeadOptions, "TwoHeadDQN"),
    "tabular-q": _learner("Tabular Q-learning.", options.SignalTableOptions, f"{_HOME}.simple:SignalTable", 60_000),
    "ppo": _preset("PPO, with a critic for each agent.", algorithm=f"{_HOME}.presets:CoordinationPPO"),
    "reinforce": _preset("REINFORCE.", algorithm=f"{_HOME}.presets:CoordinationReinforce"),
    "sb3-dqn": _learner(
        "An SB3 DQN for each agent.",
        options.SB3DQNOptions,
        f"{_HOME}.sb3_dqn:SB3DQN",
        30_000,
        uses_torch=True,
        resumes=False,  # SB3 keeps part of its state in global generators.
    ),
    "sb3-ppo": _all_seats(
        "One SB3 PPO policy for all agents.",
        options.SB3PPOOptions,
        f"{_HOME}.sb3_ppo:PPOPlayer",
        30_000,
        f"{_HOME}.sb3_ppo:PPOTrainer",
        Ability.WARM_START | Ability.LONGER_RUNS,
        check=_check_matchings,
    ),
    "constant": _learner(
        "One action for ever: success without language.", Options, f"{_HOME}.simple:constant_agent", 12_000
    ),
    "fixed-code": _learner("A shared, perfect code.", Options, f"{_HOME}.simple:fixed_code_agent", 12_000),
}
