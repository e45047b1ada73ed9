"""The list of learners for the networked game."""

import inspect
from pkgutil import resolve_name

from baselines.network import options
from baselines.runs.trainer import Algorithm, Family, Trainer
from netcomm_env.config import Config
from netcomm_env.topology import TOPOLOGIES

_HOME = "baselines.network"
_AGENT_TRAINER = f"{_HOME}.agent_trainer:AgentTrainer"
_ENGINES = {"fused": f"{_HOME}.fused.trainer:FusedTrainer", "torch": f"{_HOME}.torch_trainer:TorchAgentTrainer"}


def engine_of(learner: options.DQNOptions) -> type[Trainer]:
    """Return the trainer that `--engine` names."""
    return resolve_name(_ENGINES[learner.engine])  # type: ignore[no-any-return]


NETWORK = Family(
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
    },
)
