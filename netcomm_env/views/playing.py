"""Playing an AEC game with each reward paired to the choices that earned it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from netcomm_env.core.arrays import Array, rows_in
from netcomm_env.views.base import is_wrapped, simulation_of
from netcomm_env.views.meetings import Meetings


@dataclass(slots=True)
class Transition:
    """One agent's choice, with all that the round paid it from then on.

    Attributes:
        partner_action: The partner's last action in the round.
        round_ended: Whether this was the agent's last choice in the round.
        episode_ended: Whether the episode ended with that round too.
    """

    agent: str
    role: str
    partner: str
    observation: Any
    action: Any
    partner_action: Any
    reward: float
    round_ended: bool = True
    episode_ended: bool = False
    _next: Any = field(default=None, repr=False)

    @property
    def next_observation(self) -> Any:
        """What the agent saw at its next turn in this round or, after its last, just after the round.

        Under wrappers that last one must be read before play goes on.
        """
        if isinstance(self._next, _Unseen):
            self._next = self._next.fetch()
        return self._next

    @next_observation.setter
    def next_observation(self, observation: Any) -> None:
        self._next = observation


class _Unseen:
    """An observation that is fetched only if it is read, since a wrapper may draw, or learn, at each `observe`."""

    def __init__(self, env: Any = None, agent: str = "") -> None:
        self._env, self._agent = env, agent
        self._moment = None if env is None else self._now()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unseen, ()  # A copy of a replay memory must not copy the environment.

    def fetch(self) -> Any:
        if self._env is None or self._moment != self._now():
            raise ValueError("under wrappers, read a round's last next_observation before the next round is played")
        return self._env.observe(self._agent)

    def _now(self) -> tuple[object, int]:
        simulation = self._env.unwrapped.simulation
        return simulation.rounds, simulation.turn


def policy_of(policies: Any, agent: str) -> Callable[[Any], Any]:
    """Return the function that chooses for `agent`.

    `policies` is a mapping by agent name, or one policy for all. A policy is a function of the
    observation, or an object with such a method `act`.
    """
    policy = agent_of(policies, agent)
    choose: Callable[[Any], Any] = policy.act if hasattr(policy, "act") else policy
    if not callable(choose):
        raise ValueError(f"the policy of {agent} must be a function or have an act method, not {policy!r}")
    return choose


def agent_of(policies: Any, agent: str) -> Any:
    """Return the object that plays `agent`, from a mapping by name or one policy for all."""
    if not isinstance(policies, dict | Mapping):
        return policies
    if agent not in policies:
        raise ValueError(f"there is no policy for {agent}: give one for each agent, by name")
    return policies[agent]


def take_seat(simulation: Meetings, policies: Any, agent: str) -> Callable[[Any], Any]:
    """Return the function that chooses for `agent`. Tell it first of a new episode, and of a new round."""
    policy = agent_of(policies, agent)
    if hasattr(policy, "start_episode") and agent not in simulation.in_episode:
        simulation.in_episode.add(agent)
        policy.start_episode()
    if hasattr(policy, "start_round") and simulation.in_round.get(simulation.side) is not simulation.rounds:
        simulation.in_round[simulation.side] = simulation.rounds
        policy.start_round()
    if hasattr(policy, "at_turn"):  # The player of an algorithm needs its role and turn.
        policy.at_turn(simulation.turn)
    return policy_of(policy, agent)


def play(
    env: Any, policies: Any, *, seed: int | None = None, on_newcomer: Callable[[str], object] | None = None
) -> Iterator[Transition]:
    """Play an AEC game to the end of its episode. As each round ends, yield a transition for each choice, in order.

    Use this rather than `env.last()`, which gives a round's reward at the agent's *next* turn.
    `policies` maps each agent's name to a function of the observation, or to an object with `act`;
    one policy alone plays for all. The game is reset if `seed` is given or if none is under way.
    A policy with `start_episode()` is told before its first turn of each episode, and one with `start_round()` before
    its first turn of each round.

    When a schedule replaces an agent, `on_newcomer` is called with its name: put a fresh policy in
    `policies` there. A committed agent's transition holds the choice that counted, not its policy's.
    """
    simulation = simulation_of(env, AECEnv)
    if seed is not None or not simulation.started or simulation.over:
        env.reset(seed=seed)
    if simulation.turn:
        raise ValueError("play() starts between rounds, but one is under way: finish it, or call reset()")
    if on_newcomer is None and any(event.replace for event in simulation.config.events):
        raise ValueError("the schedule replaces agents, so play() needs on_newcomer, to give each a fresh policy")
    if any(event.imitation for event in simulation.config.events):
        raise ValueError(
            "imitation is carried out by baselines.train: leave it out, and let on_newcomer do the teaching"
        )
    while not simulation.over:
        yield from play_round(env, simulation, policies, on_newcomer)


def play_round(
    env: Any, simulation: Meetings, policies: Any, on_newcomer: Callable[[str], object] | None = None
) -> list[Transition]:
    """Play the next round of `simulation` through `env`, its AEC view or a wrapper of that, and return its choices."""
    if on_newcomer and simulation.config.events:
        for name in (simulation.names[number] for number in simulation.newcomers):
            on_newcomer(name)
            simulation.in_episode.discard(name)
    pair, rounds, game = simulation.pair, simulation.rounds, simulation.game
    turns, last_actions, payments = [], [None, None], []
    while simulation.last_rounds is not rounds:
        side, turn = simulation.side, simulation.turn
        agent, is_committed = pair[side], simulation.infos[pair[side]]["committed"]
        observation = env.observe(agent)
        action = take_seat(simulation, policies, agent)(observation)
        env.step(action)
        # Otherwise the policy's own action is kept, since a wrapper may have mapped it to another.
        last_actions[side] = rows_in(rounds.actions[turn], 0) if is_committed else action
        turns.append((side, observation, last_actions[side]))
        payments.append((env.rewards[pair[0]], env.rewards[pair[1]]))

    wrapped = env is not env.unwrapped and is_wrapped(env)
    transitions, earned, following = [], [0.0, 0.0], dict[int, Any]()
    for (side, observation, action), paid in zip(reversed(turns), reversed(payments), strict=True):
        earned = [earned[0] + paid[0], earned[1] + paid[1]]
        agent, is_last = pair[side], side not in following
        if is_last:
            following[side] = _Unseen(env, agent) if wrapped else env.observe(agent)
        choice = agent, game.roles[side], pair[1 - side], observation, action, last_actions[1 - side], earned[side]
        transitions.append(Transition(*choice, is_last, is_last and simulation.over, following[side]))
        following[side] = observation
    if wrapped:  # A log is to hold what the agents got.
        rounds.rewards = np.array([earned]).T
    return transitions[::-1]


def play_rounds(
    env: Any,
    policies: Any,
    count: int,
    log: Array | None,
    after_round: Callable[[list[Transition]], object] | None = None,
    on_newcomer: Callable[[str], object] | None = None,
) -> None:
    """Play the next `count` rounds of an AEC environment, over as many episodes as it takes.

    The rewards that go into `log` are those that the agents got, after any wrappers.
    """
    simulation = simulation_of(env, AECEnv)
    for index in range(count):
        if simulation.over:
            env.reset()
        rounds = simulation.rounds
        transitions = play_round(env, simulation, policies, on_newcomer)
        if log is not None:
            log[index : index + 1] = simulation.game.record(rounds)
        if after_round:
            after_round(transitions)
