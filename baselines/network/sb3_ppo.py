"""One stock SB3 PPO policy shared by all agents, trained through SuperSuit."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from typing_extensions import override

from baselines.agent import PlayOnly, Seat, prefixed
from baselines.network.options import SB3PPOOptions
from baselines.network.trainer import NetworkTrainer
from baselines.runs.plan import Plan
from baselines.torch_tools import checked_device, isolated, module_state, restore_module
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.game import unit_box
from netcomm_env.core.parallel import ParallelView
from netcomm_env.rules import ROUND
from netcomm_env.sb3 import SuperSuitVecEnv
from netcomm_env.table import Table


class PPOTrainer(NetworkTrainer):
    """Plays the Parallel view, where most rows are idle agents and the speaker is paid one step late."""

    game: Table

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        options: SB3PPOOptions = plan.learner
        self.game = Table(self.config)
        self.recorder = self.game.new_recorder()
        self.game.recorders.append(self.recorder)
        env = SuperSuitVecEnv([ParallelView(self.game)], seed=None)
        self.rollout = 2 * options.rollout_rounds * env.num_envs
        self.model = PPO(
            "MlpPolicy",
            env,
            learning_rate=options.learning_rate,
            n_steps=2 * options.rollout_rounds,
            batch_size=self.rollout // 2,
            n_epochs=options.epochs,
            gamma=options.gamma,
            ent_coef=options.entropy_weight,
            policy_kwargs={"net_arch": list(options.hidden_sizes)},
            seed=streams.key(plan.seed, streams.Stream.LEARNERS) % 2**31,
            device=checked_device(options.device),
        )
        self.model.set_logger(Logger(None, []))
        env.seed(plan.seed)

    @classmethod
    @override
    def isolation(cls) -> AbstractContextManager[Any]:
        return isolated()

    @override
    def advance(self, until: int) -> None:
        while self.position < until:
            self.model.learn(self.rollout, self._has_rounds_left, reset_num_timesteps=False)
            played = self.recorder.rounds.rows[:, 0]
            self.log[self.position : self.position + len(played)] = played
            self.position += len(played)
            self.recorder.clear()

    @override
    def play_greedily(self) -> Array:
        rounds = np.empty(self.greedy_rounds, ROUND)
        for index in range(len(rounds)):
            for _ in range(2):
                self.game.act(_greedy_actions(self.model.policy, self.game.observe(self.game.acting)[None])[0])
            rounds[index] = self.game.records[0]
        return rounds

    @override
    def greedy_choices(self, population: int, agent: int, observations: Array) -> Array:
        return _greedy_actions(self.model.policy, observations)

    @override
    def weights(self) -> dict[str, Array]:
        state = module_state(self.model.policy)
        return {key: array for name in self.game.names for key, array in prefixed(name, state).items()}

    def _has_rounds_left(self, *_: Any) -> bool:
        return self.game.round < self.plan.rounds


class PPOPlayer(PlayOnly):
    """The shared policy in one seat of the AEC game."""

    def __init__(self, seat: Seat, options: SB3PPOOptions) -> None:
        assert seat.observation_space.shape is not None
        parallel_space = unit_box(2 * seat.observation_space.shape[0])
        with isolated():
            self.policy = ActorCriticPolicy(
                parallel_space, seat.action_space, lambda _: 0.0, list(options.hidden_sizes)
            )

    @override
    def act(self, observation: Array) -> int:
        return int(_greedy_actions(self.policy, observation[None])[0])

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        restore_module(self.policy, state)


def _greedy_actions(policy: ActorCriticPolicy, observations: Array) -> Array:
    # In the Parallel view, an agent at its turn also sees a 1, and no echo.
    my_turn = np.zeros_like(observations)
    my_turn[:, 0] = 1
    return policy.predict(np.hstack([observations, my_turn]), deterministic=True)[0]
