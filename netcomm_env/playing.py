"""Playing an AEC game with each reward paired to the choice that earned it."""

from collections.abc import Callable, Iterator
from typing import Any

from netcomm_env.core.game import Transition
from netcomm_env.core.single import game_of, take_turn
from netcomm_env.rules import LISTENER, SPEAKER
from netcomm_env.table import Table


def play(
    env: Any, policies: Any, *, seed: int | None = None, on_newcomer: Callable[[str], object] | None = None
) -> Iterator[Transition]:
    """Play an AEC game to its end, and yield each round's two transitions, the speaker's first.

    Use this rather than `env.last()`, which gives a round's reward at the agent's *next* turn.
    `policies` maps each agent's name to a function of the observation, or to an object with `act`;
    one policy alone plays for all. The game is reset if `seed` is given or if none is under way.

    When a schedule replaces an agent, `on_newcomer` is called with its name: put a fresh policy in
    `policies` there. A committed agent's transition holds the choice that counted, not its policy's.
    """
    game = game_of(env, Table)
    if seed is not None or not game.started or game.over:
        env.reset(seed=seed)
    if game.acting != game.speaker:
        raise ValueError("play() starts between rounds, but a listener is to act: step it, or call reset()")
    if on_newcomer is None and any(event.replace for event in game.config.events):
        raise ValueError("the schedule replaces agents, so play() needs on_newcomer, to give each a fresh policy")
    while not game.over:
        if on_newcomer and game.config.events:
            for agent in game.newcomers:
                on_newcomer(game.names[agent])
        is_committed = [game.is_committed(agent) for agent in (game.speaker, game.listener)]
        speaker, seen, said = take_turn(env, policies)
        listener, heard, answered = take_turn(env, policies)
        # Otherwise the policy's own action is kept, since a wrapper may have mapped it to another.
        said = game.choices[SPEAKER] if is_committed[SPEAKER] else said
        answered = game.choices[LISTENER] if is_committed[LISTENER] else answered
        speaker_reward, listener_reward = env.rewards[speaker], env.rewards[listener]
        yield Transition(speaker, "speaker", listener, seen, said, answered, speaker_reward)
        yield Transition(listener, "listener", speaker, heard, answered, said, listener_reward)
