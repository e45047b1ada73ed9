"""The list of learners for the networked game."""

import inspect
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from baselines.network import options
from baselines.runs.trainer import Algorithm, Family, Trainer
from netcomm_env.config import Config
from netcomm_env.core.options import Options
from netcomm_env.topology import TOPOLOGIES

if TYPE_CHECKING:
    from baselines.runs.plan import Plan

_HOME = "baselines.network"
_AGENT_TRAINER = f"{_HOME}.agent_trainer:AgentTrainer"
_ENGINES = {"fused": f"{_HOME}.fused.trainer:FusedTrainer", "torch": f"{_HOME}.torch_trainer:TorchAgentTrainer"}


def engine_of(learner: options.DQNOptions) -> type[Trainer]:
    """Return the trainer that `--engine` names."""
    return resolve_name(_ENGINES[learner.engine])  # type: ignore[no-any-return]


def _scripted(summary: str, factory: str) -> Algorithm:
    return Algorithm(summary, Options, _AGENT_TRAINER, f"{_HOME}.simple:{factory}", 12_000)


def _check(plan: "Plan") -> None:
    n_agents = plan.config.n_agents
    rates, stops = plan.run.rates(n_agents), plan.run.frozen_from(n_agents, plan.rounds)
    if rates and "learning_rate" not in plan.learner.names():
        raise ValueError(f"learning_rates needs a learner with a learning_rate, and {plan.algo} has none")
    singles_out = (
        rates or stops.min() < plan.rounds or any(event.replace or event.commit for event in plan.config.events)
    )
    if singles_out and plan.algo in ("batched-dqn", "sb3-ppo"):
        raise ValueError(
            f"{plan.algo} trains all agents alike: it cannot replace, commit or freeze one, or set its rate"
        )


NETWORK = Family(
    check=_check,
    summaries={id: inspect.getdoc(topology) or "" for id, topology in TOPOLOGIES.items()},
    config=Config,
    run_options=options.NetworkRunOptions,
    agent_trainer=_AGENT_TRAINER,
    seats=f"{_HOME}.seats:seats_of",
    algorithms={
        "dqn": Algorithm(
            "The DQN behind the paper's figures.",
            options.DQNOptions,
            f"{__name__}:engine_of",
            f"{_HOME}.dqn:DQN",
            Config.DEFAULT_ROUNDS,
        ),
        "dqn-two-head": Algorithm(
            "The DQN that the paper's text describes.",
            options.TwoHeadOptions,
            f"{__name__}:engine_of",
            f"{_HOME}.dqn:TwoHeadDQN",
            Config.DEFAULT_ROUNDS,
        ),
        "tabular-q": Algorithm(
            "Tabular Q-learning.", options.TabularOptions, _AGENT_TRAINER, f"{_HOME}.simple:TabularQ", 60_000
        ),
        "batched-dqn": Algorithm(
            "Many populations of PyTorch DQNs at once, on the vector view.",
            options.BatchedDQNOptions,
            f"{_HOME}.batched_dqn:BatchedDQNTrainer",
            f"{_HOME}.batched_dqn:BatchedPlayer",
            30_000,
        ),
        "sb3-dqn": Algorithm(
            "An SB3 DQN for each agent.",
            options.SB3DQNOptions,
            f"{_HOME}.torch_trainer:SB3AgentTrainer",
            f"{_HOME}.sb3_dqn:SB3DQN",
            30_000,
        ),
        "sb3-ppo": Algorithm(
            "One SB3 PPO policy for all agents, through SuperSuit.",
            options.SB3PPOOptions,
            f"{_HOME}.sb3_ppo:PPOTrainer",
            f"{_HOME}.sb3_ppo:PPOPlayer",
            30_000,
        ),
        "random": _scripted("Uniform choices: the floor.", "random_agent"),
        "constant": _scripted("One action for ever: success without language.", "constant_agent"),
        "fixed-code": _scripted("A shared, perfect code: the ceiling.", "fixed_code_agent"),
    },
)
