"""Playing an AEC game with each reward paired to the choices that earned it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from pettingzoo import AECEnv

from netcomm_env.core.arrays import Array
from netcomm_env.rounds import Rounds
from netcomm_env.views.base import is_wrapped, simulation_of
from netcomm_env.views.meetings import Meetings


class _Choice(NamedTuple):
    agent: str
    role: str
    partner: str
    observation: Any
    action: Any
    partner_action: Any
    reward: float


class Transition(_Choice):
    """One agent's choice, with all that the round paid it from then on. It unpacks to its first seven fields.

    Attributes:
        partner_action: The partner's last action in the round.
        next_observation: What the agent saw at its next turn in this round or, after its last, just after the round.
            Under wrappers that last one is fetched only if it is read before play goes on.
        round_ended: Whether this was the agent's last choice in the round.
        episode_ended: Whether the episode ended with that round too.
    """

    round_ended: bool = True
    episode_ended: bool = False

    _look: Callable[[], Any] | None = None

    @cached_property
    def next_observation(self) -> Any:
        """What the agent saw next."""
        return self._look and self._look()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_look": _too_late if self._look else None}

    def _replace(self, **changes: Any) -> Self:
        others = {
            name: changes.pop(name) for name in ("next_observation", "round_ended", "episode_ended") if name in changes
        }
        changed = super()._replace(**changes)
        vars(changed).update(vars(self), **others)
        return changed


def _too_late() -> None:
    raise ValueError("under wrappers, read a round's last next_observation before the next round is played")


def _look_if_in_time(env: Any, simulation: Meetings, rounds: Rounds, turn: int, agent: str) -> Any:
    return env.observe(agent) if simulation.rounds is rounds and simulation.turn == turn else _too_late()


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
        last_actions[side] = rounds.actions[turn][0] if is_committed else action
        turns.append((side, observation, last_actions[side]))
        payments.append((env.rewards[pair[0]], env.rewards[pair[1]]))

    wrapped = env is not env.unwrapped and is_wrapped(env)
    transitions, earned, following = [], [0.0, 0.0], dict[int, Any]()
    for (side, observation, action), paid in zip(reversed(turns), reversed(payments), strict=True):
        earned = [earned[0] + paid[0], earned[1] + paid[1]]
        step = Transition(
            pair[side], game.roles[side], pair[1 - side], observation, action, last_actions[1 - side], earned[side]
        )
        step.round_ended = side not in following
        step.episode_ended = step.round_ended and simulation.over
        if not step.round_ended:
            step.next_observation = following[side]
        elif wrapped:  # A wrapper may draw, or learn, at each call of `observe`, so none is made for nothing.
            step._look = partial(_look_if_in_time, env, simulation, simulation.rounds, simulation.turn, pair[side])
        else:
            step.next_observation = env.observe(pair[side])
        following[side] = observation
        transitions.append(step)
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
