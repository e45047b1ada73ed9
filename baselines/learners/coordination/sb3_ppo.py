"""One stock SB3 PPO policy, shared by all agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from typing_extensions import override

from baselines.agent import Seat
from baselines.learners.coordination.options import SB3PPOOptions
from baselines.learners.sb3 import SB3Player, logged_by
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from baselines.torch_tools import checked_device, isolated
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.spaces import unit_box
from netcomm_env.evaluation.frozen import seated_alike
from netcomm_env.evaluation.teams import Policies, Team
from netcomm_env.recording import Recorder
from netcomm_env.simulation import Simulation
from netcomm_env.views.meetings import Meetings, SimultaneousMeetings, SimultaneousOptions
from netcomm_env.views.parallel import ParallelView
from netcomm_env.views.sb3 import SB3View


class PPOTrainer(Trainer):
    """Plays the Parallel view, where the speaker is paid one step late, and most rows are idle unless simultaneous."""

    log: Array

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        options: SB3PPOOptions = plan.options
        together = options.simultaneous
        meetings = SimultaneousMeetings(self.config, SimultaneousOptions()) if together else Meetings(self.config)
        self.simulation, self.recorder = meetings, Recorder(meetings)
        env = SB3View([ParallelView(meetings)], seed=None)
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
        player = PPOPlayer(next(iter(plan.seats({}))), options)
        player.policy = self.model.policy
        self.agents = dict.fromkeys(meetings.names, player)

    @override
    def advance(self, until: int) -> None:
        while self.position < until:
            self.model.learn(self.rollout, self._has_rounds_left, reset_num_timesteps=False)
            played = self.recorder.log[: self.plan.rounds - self.position, 0]
            self.log[self.position : self.position + len(played)] = played
            self.position += len(played)
            self.recorder.clear()

    @override
    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team]]:
        simulation = self.simulation
        if self.plan.options.simultaneous:  # The tests are those of any other learner: one pair at a time.
            simulation = seated_alike(self.simulation, self.plan.seed)
            simulation.restore(self.simulation.snapshot())
        yield simulation, Policies(self.config, self.agents)

    @override
    def diagnostics(self) -> dict[str, float]:
        return logged_by(self.model)

    @override
    def notes(self) -> list[str]:
        note = "Agents trained in matchings, which change who meets. The frozen tests pair them one at a time."
        return [note] if self.plan.options.simultaneous else []

    def _has_rounds_left(self, *_: Any) -> bool:
        return self.simulation.round < self.plan.rounds


class PPOPlayer(SB3Player):
    """The shared policy in one seat of the AEC game."""

    def __init__(self, seat: Seat, options: SB3PPOOptions) -> None:
        assert seat.observation_space.shape is not None
        parallel_space = unit_box(2 * seat.observation_space.shape[0] - seat.config.game.rules.n_partners)
        with isolated():
            self.policy = ActorCriticPolicy(
                parallel_space, seat.action_space, lambda _: 0.0, list(options.hidden_sizes)
            )

    @override
    def act_batch(self, observations: Array) -> Array:
        # In the Parallel view, an agent at its turn also sees a 1, and no echo.
        assert self.policy.observation_space.shape is not None
        n_cues = self.policy.observation_space.shape[0] - observations.shape[1]
        my_turn = np.zeros((len(observations), n_cues), observations.dtype)
        my_turn[:, 0] = 1
        return super().act_batch(np.hstack([observations, my_turn]))
