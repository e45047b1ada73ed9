"""Playing an AEC game with each reward paired to the choice that earned it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from netcomm_env.core.game import Transition


def policy_of(policies: Any, agent: str) -> Callable[[Any], Any]:
    """Return the function that chooses for `agent`.

    `policies` is a mapping by agent name, or one policy for all. A policy is a function of the
    observation, or an object with such a method `act`.
    """
    if isinstance(policies, Mapping) and agent not in policies:
        raise ValueError(f"there is no policy for {agent}: give one for each agent, by name")
    policy = policies[agent] if isinstance(policies, Mapping) else policies
    choose: Callable[[Any], Any] = policy.act if hasattr(policy, "act") else policy
    if not callable(choose):
        raise ValueError(f"the policy of {agent} must be a function or have an act method, not {policy!r}")
    return choose


def play(env: Any, policies: Any, *, seed: int | None = None) -> Iterator[Transition]:
    """Play an AEC game to its end, and yield each round's two transitions, the speaker's first.

    Use this rather than `env.last()`, which gives a round's reward at the agent's *next* turn.
    `policies` maps each agent's name to a function of the observation, or to an object with `act`;
    one policy alone plays for all. The game is reset if `seed` is given or if none is under way.
    """
    game = env.unwrapped.game
    if seed is not None or not game.started or game.over:
        env.reset(seed=seed)
    if game.acting != game.speaker:
        raise ValueError("play() starts between rounds, but a listener is to act: step it, or call reset()")
    while not game.over:
        speaker, seen, said = _turn(env, policies)
        listener, heard, answered = _turn(env, policies)
        speaker_reward, listener_reward = env.rewards[speaker], env.rewards[listener]
        yield Transition(speaker, "speaker", listener, seen, said, answered, speaker_reward)
        yield Transition(listener, "listener", speaker, heard, answered, said, listener_reward)


def _turn(env: Any, policies: Any) -> tuple[str, Any, Any]:
    agent = env.agent_selection
    observation = env.observe(agent)
    action = policy_of(policies, agent)(observation)
    env.step(action)
    return agent, observation, action
