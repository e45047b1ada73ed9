"""How many steps a group takes to converge in the matching form, when all its members are paired in each step."""

import math

import numpy as np

from baselines.planning import make_plan
from baselines.runs.learner import Algo
from baselines.runs.loop import isolation
from netcomm_env import Transition
from netcomm_env.views.meetings import SimultaneousMeetings, SimultaneousOptions

MOST_STEPS, MOST_DISSENTERS = 75, 2


def steps_to_converge(algo: Algo, n_agents: int, seed: int) -> float:
    """Return the first step in which at most two agents say anything but the top name, or NaN after 75 without one."""
    plan = make_plan("naming-clique-v0", algo, seed, {"form": "matching", "n_agents": n_agents})
    game, names = plan.config.game, plan.config.roster.names
    simulation = SimultaneousMeetings(plan.config, SimultaneousOptions(sit_out=0.0, continuing=True))
    simulation.reset(seed)
    with isolation(plan):
        agents = [plan.make_agent(seat) for seat in plan.seats({})]
        for step in range(1, MOST_STEPS + 1):
            rounds, seen = simulation.rounds, []
            players = rounds.players.T.tolist()
            for side in range(2):
                seen.append(simulation.observations())
                said = [agents[player].act(row) for player, row in zip(players[side], seen[side], strict=True)]
                simulation.step(game.action_batches[side].checked(said, len(said)))
            if np.size(rounds.actions) - np.bincount(np.ravel(rounds.actions)).max() <= MOST_DISSENTERS:
                return step
            for side, role in enumerate(game.roles):
                after = game.observe_idle(role, rounds.memory, rounds.seats[:, side])
                for row, (player, partner) in enumerate(zip(players[side], players[1 - side], strict=True)):
                    choice = seen[side][row], rounds.actions[side][row], rounds.actions[1 - side][row]
                    transition = Transition(names[player], role, names[partner], *choice, rounds.rewards[side, row])
                    transition.next_observation = after[row]
                    agents[player].learn(transition)
    return math.nan
