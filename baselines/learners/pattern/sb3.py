"""Stock SB3 learners in one role of the Gymnasium view, with the codebook in the other."""

from abc import abstractmethod
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.dqn.policies import DQNPolicy
from typing_extensions import override

from baselines.agent import Seat
from baselines.learners.pattern.options import RoleOptions
from baselines.learners.pattern.scripted import CodebookPlayer, CodebookTrainer
from baselines.learners.sb3 import SB3Player, logged_by
from baselines.runs.plan import Plan
from baselines.torch_tools import checked_device, isolated
from netcomm_env.core import streams
from netcomm_env.views.gym import GymView
from netcomm_env.views.meetings import Meetings
from pattern_env.rules import ROLES


def _player(policy_class: Any, seat: Seat, options: RoleOptions) -> SB3Player | CodebookPlayer:
    if not seat.name.startswith(options.role):
        return CodebookPlayer(seat, options)
    actions = seat.action_space
    if isinstance(actions, gymnasium.spaces.Box):
        actions = gymnasium.spaces.Box(-1, 1, actions.shape, np.float32)
    with isolated():
        return SB3Player(policy_class(seat.observation_space, actions, lambda _: 0.0, list(options.hidden_sizes)))


def ppo_player(seat: Seat, options: RoleOptions) -> SB3Player | CodebookPlayer:
    """Return the player of a seat in a PPO run."""
    return _player(ActorCriticPolicy, seat, options)


def dqn_player(seat: Seat, options: RoleOptions) -> SB3Player | CodebookPlayer:
    """Return the player of a seat in a DQN run."""
    return _player(DQNPolicy, seat, options)


class RoleTrainer(CodebookTrainer):
    """Counts the episodes of several Gymnasium views as rounds."""

    n_games = 16

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        options: RoleOptions = plan.options
        shared = {
            "learning_rate": options.learning_rate,
            "seed": streams.key(plan.seed, streams.Stream.LEARNERS) % 2**31,
            "device": checked_device(options.device),
        }
        self.model = self.new_model(DummyVecEnv([self._new_view] * self.n_games), list(options.hidden_sizes), shared)
        self.model.set_logger(Logger(None, []))
        self.agents[f"{options.role}_0"].policy = self.model.policy

    @override
    def diagnostics(self) -> dict[str, float]:
        return logged_by(self.model)

    @abstractmethod
    def new_model(self, env: DummyVecEnv, layers: list[int], shared: dict[str, Any]) -> Any:
        """Return the SB3 model."""

    def shaping(self) -> dict[str, Any]:
        """Return changes to the rules of training that leave each round's total reward as it is."""
        return {}

    @override
    def advance(self, until: int) -> None:
        while self.position < until:
            self.model.learn(64 * self.n_games, self._count_rounds, reset_num_timesteps=False)

    def _count_rounds(self, variables: dict[str, Any], _: Any) -> bool:
        self.position += int(variables["dones"].sum())
        return self.position < self.plan.rounds

    def _new_view(self) -> gymnasium.Env[Any, Any]:
        view = GymView(
            Meetings(self.config.changed(**self.shaping()), focus=ROLES.index(self.plan.options.role)), self.agents
        )
        if isinstance(view.action_space, gymnasium.spaces.Box):
            return gymnasium.wrappers.RescaleAction(view, np.float32(-1), np.float32(1))
        return view


class PPOTrainer(RoleTrainer):
    """`--algo sb3-ppo`."""

    @override
    def new_model(self, env: DummyVecEnv, layers: list[int], shared: dict[str, Any]) -> PPO:
        network = {"net_arch": layers, "log_std_init": -1.5}
        return PPO("MlpPolicy", env, n_steps=64, batch_size=256, n_epochs=4, gamma=1, policy_kwargs=network, **shared)


class DQNTrainer(RoleTrainer):
    """`--algo sb3-dqn`."""

    @override
    def shaping(self) -> dict[str, Any]:
        # From one reward for all its dots, the drawer does not learn.
        return {"dot_rewards": True} if self.plan.options.role == "drawer" else {}

    @override
    def new_model(self, env: DummyVecEnv, layers: list[int], shared: dict[str, Any]) -> DQN:
        # A token's target is the drawing's score, and a dot's is what that dot adds.
        horizon: dict[str, Any] = (
            {"gamma": 0} if self.shaping() else {"gamma": 1, "n_steps": self.config.game.message_length}
        )
        model = DQN(
            "MlpPolicy",
            env,
            buffer_size=30_000,
            batch_size=128,
            train_freq=1,
            **horizon,
            policy_kwargs={"net_arch": layers},
            **shared,
        )
        # SB3's own schedule would start again at each call of `learn`.
        model.exploration_schedule = lambda _: max(0.05, 1 - 3 * self.position / self.plan.rounds)
        return model
