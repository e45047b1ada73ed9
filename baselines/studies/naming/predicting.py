"""Replays people's meetings to agents, and scores how well they foresee each next name."""

import copy
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from baselines.agent import Seat, greedily
from baselines.planning import make_plan
from baselines.runs.learner import Algo
from baselines.runs.loop import isolation
from baselines.runs.plan import Plan
from baselines.studies.naming.people import NO_ANSWER, Group, read_groups
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from netcomm_env.games.naming.game import seen_after

AGENTS = ("threshold", "majority", "sample", "minimal")
SAMPLES = 20


def score_agents(
    data: str | os.PathLike[str], agents: Sequence[Algo] = AGENTS, *, samples: int = SAMPLES, **options: Any
) -> pd.DataFrame:
    """Return a row for each agent, and for two yardsticks, on how well it predicts the names that people said.

    An agent lives through one person's meetings. The choices that count are the same for all: every answer of a
    player who is not committed, once it has had a meeting in which both answered.

    Args:
        data: A clone of github.com/scaplan/name-game.
        agents: Learners' names or factories. One with `probabilities(observation)` gives the chance of each name.
        samples: How often a copy of any other agent is asked, with its exploration off.
        **options: Those of the matching form, such as `history`, or those that all of the agents have.

    Returns:
        The columns `agent`, `choices`, `accuracy` (the mean chance given to the name said), `log_loss` (in nats) and
        `lapse` (the share of uniform guesses that is mixed in, fitted to make the loss least).
    """
    groups, samples = read_groups(data), checked("samples", samples, int, low=1)
    choices = [(group, row, side) for group in groups for row, side in np.argwhere(scored(group))]
    if not choices:
        raise ValueError(f"nobody in {data} answered after a first full meeting, so there is nothing to predict")
    uniform = np.array([1 / len(group.names) for group, _, _ in choices])
    rows = []
    for algo in agents:
        plans = [replay_plan(algo, group, options) for group in groups]
        with isolation(plans[0]):
            chances = [chance for pair in zip(plans, groups, strict=True) for chance in _replay(*pair, samples)]
        rows.append(_scores(plans[0].algo, np.array(chances), uniform))
    repeats = np.concatenate([(_last_said(group) == group.said)[scored(group)] for group in groups])
    rows += [_scores("own last name", repeats, uniform), _scores("chance", uniform, uniform) | {"lapse": 1.0}]
    return pd.DataFrame(rows)


def replay_plan(algo: Algo, group: Group, options: dict[str, Any]) -> Plan:
    """Return the plan that seats an agent for each person in a group."""
    sizes = {"n_agents": max(2, len(group.committed)), "n_names": max(2, len(group.names))}
    plan = make_plan("naming-clique-v0", algo, 0, {**options, **sizes, "form": "matching"})
    if plan.main.learner.is_costly:
        raise ValueError(f"{plan.algo} is too costly to be asked about each of some 20,000 choices: leave it out")
    return plan


def scored(group: Group) -> Array:
    """Return which answers are to be predicted: bool, shape (meetings, 2)."""
    return np.asarray((group.said != NO_ANSWER) & (_last_said(group) != NO_ANSWER) & ~group.committed[group.players])


def _last_said(group: Group) -> Array:
    """Return each player's name in its last full meeting before each one, or `NO_ANSWER`: shape (meetings, 2)."""
    last, before = np.full(len(group.committed), NO_ANSWER), np.empty_like(group.said)
    for row, (players, said) in enumerate(zip(group.players, group.said, strict=True)):
        before[row] = last[players]
        if NO_ANSWER not in said:
            last[players] = said
    return before


def _replay(plan: Plan, group: Group, samples: int) -> Iterator[float]:
    """Yield the chance that the agents give to each scored answer, before they learn of it."""
    game, counts = plan.config.game, scored(group)
    seats = list(plan.seats({}))
    agents = [plan.make_agent(seat) for seat in seats]
    seen = np.zeros((len(seats), 2 * game.history), int)
    for row, (players, said) in enumerate(zip(group.players.tolist(), group.said.tolist(), strict=True)):
        for side, player in enumerate(players):
            agent, seat, observation = agents[player], seats[player], seen[player].copy()
            own, heard = said[side], said[1 - side]
            if counts[row, side]:
                yield float(_chances(agent, seat, observation, samples)[own])
            if NO_ANSWER in said:  # It is neither a name nor a match, so the meeting teaches nothing.
                continue
            agent.act(observation)  # As in a run, an agent has acted before it learns.
            reward = game.success_payoff if own == heard else game.failure_payoff
            partner = seats[players[1 - side]].name
            step = Transition(seat.name, game.roles[side], partner, observation, own, heard, reward)
            seen[player] = step.next_observation = seen_after(observation[None], own, heard)[0]
            agent.learn(step)


def _chances(agent: Any, seat: Seat, observation: Array, samples: int) -> Array:
    """Return the chance that the agent says each name."""
    count = seat.config.game.name_count
    with greedily({seat.name: agent}):
        if hasattr(agent, "probabilities"):
            chances = np.asarray(agent.probabilities(observation.copy()), float)
            if chances.shape != (count,) or chances.min() < 0 or not np.isclose(chances.sum(), 1, atol=1e-4):
                raise ValueError(f"{type(agent).__name__}.probabilities must return {count} chances that sum to 1")
            return chances
        # The generator is shared, so that each choice gets draws of its own.
        twin = copy.deepcopy(agent, {id(part): part for part in (seat, seat.rng, seat.config, seat.config.game)})
    actions = seat.config.game.action_batches[0]
    names = [actions.checked_one(twin.act(observation.copy()))[0] for _ in range(samples)]
    return np.bincount(names, minlength=count) / samples


def _scores(name: str, chances: Array, uniform: Array) -> dict[str, Any]:
    # People now and then say a name to which an agent gives no chance, which alone would make the loss infinite.
    fit = minimize_scalar(
        lambda lapse: -np.log((1 - lapse) * chances + lapse * uniform).mean(), bounds=(1e-9, 1), method="bounded"
    )
    return {"agent": name, "choices": len(chances), "accuracy": chances.mean(), "log_loss": fit.fun, "lapse": fit.x}
