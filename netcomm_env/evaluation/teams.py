"""`Team`: the frozen agents of a whole population, as a test puts its questions to them."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from typing_extensions import override

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.game import Game
from netcomm_env.recording import Recorder
from netcomm_env.simulation import Simulation
from netcomm_env.views.aec import AECView
from netcomm_env.views.base import is_wrapped, layers_of, observed_space
from netcomm_env.views.meetings import Meetings
from netcomm_env.views.playing import agent_of, play_rounds, policy_of


class Team(ABC):
    """Chooses for any agents at once. A learner that holds all its agents in one table is its own team."""

    plays_in_order = False
    """Whether each round must end before the next begins."""

    @abstractmethod
    def act(self, seats: Array, turn: int, observations: Any, active: Array | None) -> Array:
        """Return an action for each row of a batch, packed, whose turns come in order.

        `seats`, shape (n,), are the agents' numbers, counted on through the populations if there are several.
        `observations` are as the rules give them: an array or, for a `Dict` space, a dict of arrays.
        Rows that are not `active` may have any action.
        """

    def play(self, simulation: Simulation, count: int, first_seat: int = 0) -> None:
        """Play the next `count` rounds. Those of a script are all of the population that begins at `first_seat`."""

        def choose(simulation: Simulation) -> Array:
            rounds, side = simulation.rounds, simulation.side
            shift = first_seat if simulation.script else rounds.copy * rounds.memory.n_seats
            seats = rounds.players[:, side] + (rounds.memory.offsets[side] + shift)
            actions = self.act(seats, simulation.turn, simulation.observations(), rounds.active)
            return simulation.game.action_batches[side].checked(actions, len(seats))

        for _ in simulation.play(count, choose):
            pass

    def play_on(self, simulation: Simulation, count: int) -> Array:
        """Return the log of the society's next `count` rounds, shape (count, populations)."""
        recorder = Recorder(simulation)
        self.play(simulation, count)
        simulation.recorders.remove(recorder)
        return recorder.log


class Policies(Team):
    """Agents that are objects or functions of their own, given as to `play`.

    `env` is the AEC environment that they know. If it has wrappers, they play through copies of those.
    """

    def __init__(self, config: Config[Any], policies: Any, env: Any = None) -> None:
        self._config, self._policies = config, policies
        self._game: Game = config.game
        self._env = env if isinstance(env, AECEnv) and is_wrapped(env) else None
        agents, game = [agent_of(policies, name) for name in config.roster.names], config.game
        has_state = any(hasattr(agent, "start_episode") or hasattr(agent, "start_round") for agent in agents)
        # An agent with several turns in a round may remember the earlier ones without saying so.
        may_have_state = len(game.turns) > len(game.roles) and not all(hasattr(each, "act_batch") for each in agents)
        self.plays_in_order = self._env is not None or has_state or may_have_state
        self._seeds_used = 0

    @override
    def act(self, seats: Array, turn: int, observations: Any, active: Array | None) -> Array:
        game = self._game
        actions = game.action_batches[game.sides[turn]].no_actions(len(seats))
        seen = game.observation_batches[game.sides[turn]].packed(observations)
        rows = np.arange(len(seats)) if active is None else np.flatnonzero(active)
        rows = rows[np.argsort(seats[rows], kind="stable")]
        for own in np.split(rows, np.flatnonzero(np.diff(seats[rows])) + 1) if len(rows) else ():
            actions[own] = self._answers(int(seats[own[0]]), turn, seen[own])
        return actions

    @override
    def play(self, simulation: Simulation, count: int, first_seat: int = 0) -> None:
        if not self.plays_in_order:
            super().play(simulation, count, first_seat)
            return
        assert isinstance(simulation, Meetings)
        if simulation.script:
            simulation.skip_to(simulation.round)
        # A log is to hold the rewards that come out of the wrappers, which are known only after the step.
        recorders, simulation.recorders = simulation.recorders, []

        def record(_: object) -> None:
            for recorder in recorders:
                recorder.record(simulation.last_rounds)  # type: ignore[arg-type]

        play_rounds(self._started(_Joining(simulation)), self._policies, count, None, record)
        simulation.recorders = recorders

    def _answers(self, agent: int, turn: int, observations: Array) -> Array:
        """Return what one agent does on each of some packed observations, as if each began an episode."""
        game, name, count = self._game, self._config.roster.names[agent], len(observations)
        seen, chosen = game.observation_batches[game.sides[turn]], game.action_batches[game.sides[turn]]
        policy = agent_of(self._policies, name)
        if hasattr(policy, "at_turn"):
            policy.at_turn(turn)
        if self._env is None and hasattr(policy, "act_batch"):
            return chosen.checked(policy.act_batch(seen.unpacked(observations)), count)
        rows, act = [seen.member(observations, row) for row in range(count)], policy_of(policy, name)
        starts = [getattr(policy, hook) for hook in ("start_episode", "start_round") if hasattr(policy, hook)]

        def answer(observation: Any) -> Any:
            for start in starts:
                start()
            return act(observation)

        if self._env is None:
            return chosen.checked([answer(row) for row in rows], count)
        env = self._started(examiner := _Examiner(self._config, name, rows))
        for _ in rows:
            env.step(answer(env.observe(name)))
        return chosen.checked(examiner.answers, count)

    def _started(self, inner: AECEnv) -> Any:
        """Return `inner` after a reset, in copies of the wrappers with all they have learned, such as running means."""
        env = inner
        if self._env is not None:
            monitors = {id(vars(layer)["monitor"]): None for layer in layers_of(self._env) if "monitor" in vars(layer)}
            env = copy.deepcopy(self._env, {**monitors, id(self._env.unwrapped): inner})
        self._seeds_used += 1
        env.reset(seed=self._seeds_used)  # The seed is for wrappers that draw.
        return env


class _Joining(AECView):
    """A view whose first reset takes up a game that is under way, so that wrappers can start up around it."""

    _has_joined = False

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if self._has_joined or self.simulation.over:
            self.simulation.reset(None)
        self._has_joined = True
        self.join()


class _Examiner(AECEnv):  # type: ignore[misc]
    """Shows one agent given observations and keeps its actions, so that questions can pass through wrappers."""

    def __init__(self, config: Config[Any], agent: str, questions: list[Any]) -> None:
        self._config, self._questions, self.answers = config, questions, list[Any]()
        self.agent_selection, self.agents, self.possible_agents = agent, [agent], config.roster.names
        self.metadata, self.render_mode = {"name": config.id}, None

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        agent = self.agent_selection
        self.rewards, self._cumulative_rewards, self.infos = {agent: 0.0}, {agent: 0.0}, {agent: dict[str, Any]()}
        self.terminations, self.truncations = {agent: False}, {agent: False}

    def observe(self, agent: str) -> Any:
        return self._questions[min(len(self.answers), len(self._questions) - 1)]

    def step(self, action: Any) -> None:
        self.answers.append(action)

    def observation_space(self, agent: str) -> Any:
        return observed_space(self._config.game, self._config.game.roles[self._side(agent)])

    def action_space(self, agent: str) -> Any:
        return self._config.game.action_batches[self._side(agent)].space

    def _side(self, agent: str) -> int:
        return self._config.side_of(self._config.roster.numbers(agent)[0])
