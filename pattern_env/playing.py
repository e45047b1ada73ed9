"""Playing an AEC pattern game with each reward paired to the choices that earned it."""

from collections.abc import Iterator
from typing import Any

from netcomm_env.core.game import Transition
from netcomm_env.core.single import game_of, take_turn
from pattern_env.rules import DESCRIBER, ROLES
from pattern_env.table import Table


def play(env: Any, policies: Any, *, seed: int | None = None) -> Iterator[Transition]:
    """Play one episode, and yield a transition for each choice, in order, as each round ends.

    A transition's reward is all that was paid from that choice to the end of its round, so there is
    nothing to bootstrap. Its `partner_action` is the partner's last. `policies` maps each agent's name
    to a function of the observation, or to an object with `act`. The game is reset if `seed` is given
    or if none is under way.
    """
    game = game_of(env, Table)
    if seed is not None or not game.started or game.over:
        env.reset(seed=seed)
    if game.role != DESCRIBER or game.step:
        raise ValueError("play() starts between rounds, but one is under way: finish it, or call reset()")
    while not game.over:
        players, played, turns, last_actions = [game.names[agent] for agent in game.players], game.played, [], {}
        while game.played == played:
            role = game.role
            agent, observation, last_actions[role] = take_turn(env, policies)
            turns.append((role, observation, last_actions[role], env.rewards[agent]))
        for index, (role, observation, action, _) in enumerate(turns):
            earned = sum(reward for *_, reward in turns[index:])
            other = 1 - role
            yield Transition(
                players[role], ROLES[role], players[other], observation, action, last_actions[other], earned
            )
