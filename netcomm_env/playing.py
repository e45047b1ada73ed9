"""Playing an AEC game with each reward paired to the choice that earned it."""

from collections.abc import Iterator
from typing import Any

from netcomm_env.core.game import Transition
from netcomm_env.core.single import take_turn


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
        speaker, seen, said = take_turn(env, policies)
        listener, heard, answered = take_turn(env, policies)
        speaker_reward, listener_reward = env.rewards[speaker], env.rewards[listener]
        yield Transition(speaker, "speaker", listener, seen, said, answered, speaker_reward)
        yield Transition(listener, "listener", speaker, heard, answered, said, listener_reward)
