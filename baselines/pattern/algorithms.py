"""The list of learners for the pattern game."""

from typing import TYPE_CHECKING

from baselines.pattern import options
from baselines.runs.trainer import Algorithm, Family
from netcomm_env.core.options import Options
from pattern_env.config import SUMMARIES, Config

if TYPE_CHECKING:
    from baselines.runs.plan import Plan

_HOME = "baselines.pattern"


def _check(plan: "Plan") -> None:
    game = plan.config.game
    if plan.config.supply.split != "train":
        raise ValueError("a run trains on the training set and is tested on the test set: leave split as it is")
    if plan.algo in PATTERN.algorithms and (plan.algo == "english") != (game.channel == "text"):
        raise ValueError(f"{plan.algo} cannot use the {game.channel} channel: english is the baseline for text alone")
    if plan.algo.startswith("sb3-") and plan.config.topology:
        raise ValueError(f"{plan.algo} trains one agent: use gumbel, reinforce or dqn for a population")
    if plan.algo == "gumbel" and game.reward != "gp":
        raise ValueError("gumbel differentiates the gp reward: use reinforce or dqn for any other")
    if plan.algo == "sb3-dqn" and (not game.stepwise or (game.free_drawing and plan.learner.role == "drawer")):
        raise ValueError("SB3's DQN needs Discrete actions: keep stepwise on, and free_drawing off")


PATTERN = Family(
    summaries=SUMMARIES,
    config=Config,
    run_options=Options,
    agent_trainer=f"{_HOME}.agent_trainer:AgentTrainer",
    seats=f"{_HOME}.trainer:seats_of",
    check=_check,
    algorithms={
        "dqn": Algorithm(
            "Branching DQN: a head for each token and each dot.",
            options.BranchingOptions,
            f"{_HOME}.branching:BranchingTrainer",
            f"{_HOME}.branching:player",
            8_000_000,
        ),
        "reinforce": Algorithm(
            "REINFORCE, on the reward alone.",
            options.ReinforceOptions,
            f"{_HOME}.reinforce:ReinforceTrainer",
            f"{_HOME}.pair:player",
            12_000_000,
        ),
        "gumbel": Algorithm(
            "Straight-through Gumbel-Softmax, through a differentiable score.",
            options.GumbelOptions,
            f"{_HOME}.gumbel:GumbelTrainer",
            f"{_HOME}.pair:player",
            4_000_000,
        ),
        "codebook": Algorithm(
            "Residual k-means, fitted beforehand with no play.",
            Options,
            f"{_HOME}.codebook:CodebookTrainer",
            f"{_HOME}.codebook:CodebookPlayer",
            1,
        ),
        "english": Algorithm(
            "The scripted English describer and drawer, on the text channel.",
            Options,
            f"{_HOME}.english:EnglishTrainer",
            f"{_HOME}.english:EnglishPlayer",
            1,
            {"channel": "text"},
        ),
        "sb3-ppo": Algorithm(
            "SB3's PPO in one role, with the codebook in the other.",
            options.RoleOptions,
            f"{_HOME}.sb3:PPOTrainer",
            f"{_HOME}.sb3:ppo_player",
            300_000,
        ),
        "sb3-dqn": Algorithm(
            "SB3's DQN in one role of the stepwise form, with the codebook in the other.",
            options.RoleOptions,
            f"{_HOME}.sb3:DQNTrainer",
            f"{_HOME}.sb3:dqn_player",
            20_000,
            {"stepwise": True},
        ),
    },
)
