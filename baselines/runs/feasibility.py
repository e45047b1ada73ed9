"""Whether a plan can be carried out: its options go together, its learners fit their seats, and it fits in memory."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from baselines.runs.learner import Ability, Learner, LearnerOptions, learners_of
from baselines.runs.options import RunOptions
from netcomm_env import Game
from netcomm_env.core.spaces import Space
from netcomm_env.evaluation.base import Evaluation
from netcomm_env.recording import log_dtype
from netcomm_env.society.schedule import check_round
from netcomm_env.views.aec import AECView
from netcomm_env.views.meetings import Meetings

if TYPE_CHECKING:
    from baselines.runs.plan import Choice, Plan

MAX_BYTES = 32 * 10**9
"""What may be planned on any machine, since a sweep's runs may go to a larger one."""
SEAT_BYTES = 4000
"""What the driver keeps for a seat before its agent has learned anything: spaces, a generator and infos."""


def check_plan(plan: "Plan") -> None:
    """Refuse a plan that could not be carried out."""
    _check_options(plan)
    _check_learners(plan)
    check_room(plan, max(MAX_BYTES, machine_memory()))


def check_room(plan: "Plan", limit: int | None = None) -> None:
    """Refuse a run whose learners and log would take more than `limit` bytes, or than this machine has."""
    config, room = plan.config, machine_memory() if limit is None else limit
    log = plan.rounds * log_dtype(config.game).itemsize if not config.game.tests() else 0
    seats = SEAT_BYTES * len(config.roster) if plan.main.learner.takes_one_seat else 0
    # Each learner gives the size of a whole population of its kind, of which it has a share.
    shares = [(choice, 1 / len(config.roster)) for choice in plan.others.values()]
    shares.append((plan.main, 1 - len(shares) / len(config.roster)))
    agents = sum(
        share * each.options.size(config) for each, share in shares if isinstance(each.options, LearnerOptions)
    )
    if (size := log + seats + agents) <= room:
        return
    bound = f"{'this machine has' if room == machine_memory() else 'the limit is'} {room / 1e9:,.1f} GB"
    if log > size / 2:
        raise ValueError(
            f"the log would take {log / 1e9:,.1f} GB of the run's {size / 1e9:,.1f}, and {bound}: use fewer rounds"
        )
    smaller = "" if seats > agents else ", messages or populations, or smaller layers, memories or batches"
    raise ValueError(f"{plan.algo} would take about {size / 1e9:,.1f} GB, and {bound}: use fewer agents{smaller}")


def machine_memory() -> int:
    """Return the bytes of memory that this machine has or, if that is less, that its container may use."""
    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # The file is Linux's, and holds "max" where there is no limit.
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def _check_options(plan: "Plan") -> None:
    config, run = plan.config, plan.run
    evaluation = Evaluation(config)
    evaluation.check_run()
    for event in config.events:
        check_round(event.round, plan.rounds)
    if not evaluation.reports_training and run.window != RunOptions.window:
        raise ValueError(f"window has no effect on a run of {plan.env}, which is scored by a test: leave it out")
    rates, stops = run.rates(config.roster), run.frozen_from(config.roster, plan.rounds)
    for name, _, options in map(plan.choice_at, rates):
        if "learning_rate" not in options.names():
            raise ValueError(f"learning_rates needs a learner with a learning_rate, and {name} has none")
    needs = {
        Ability.WRAPPER: run.wrapper,
        Ability.MIXING: plan.others,
        Ability.SINGLE_AGENTS: rates or stops.min() < plan.rounds or any(e.replace or e.commit for e in config.events),
        Ability.WARM_START: plan.start,
    }
    for ability in (ability for ability, is_needed in needs.items() if is_needed):
        plan.require(ability)
    for number, agent in enumerate(config.roster.names if plan.start else ()):
        if plan.start and number not in plan.others and plan.start.algos[agent] != plan.algo:
            raise ValueError(
                f"start_from has {plan.start.algos[agent]} as {agent}, not {plan.algo}: give the same algo"
            )


def _check_learners(plan: "Plan") -> None:
    spaces = _spaces(plan)
    for side, (name, learner, options) in _seated(plan):
        if fault := _misfit(plan, learner, side, spaces):
            raise ValueError(
                f"{name} {fault}. These fit {plan.env}: {', '.join(fitting_learners(plan))} or your own agents"
            )
        learner.check(plan.config, options)


def _seated(plan: "Plan") -> list[tuple[int, "Choice"]]:
    """Return each learner with each side on which it has a seat, without a walk over all the agents."""
    config = plan.config
    others = [(config.side_of(number), choice) for number, choice in plan.others.items()]
    taken = [side for side, _ in others]
    return [
        (side, plan.main) for side in range(len(config.roster.kinds)) if taken.count(side) < config.n_agents
    ] + others


def _spaces(plan: "Plan", *, wrapped: bool = True) -> list[tuple[Space, Space]]:
    """Return the observation and the action space of each kind of agent."""
    config, game = plan.config, plan.config.game
    if not (wrapped and plan.run.wrapper):
        return [
            (game.observation_space(role), game.action_space(role)) for role in game.roles[: len(config.roster.kinds)]
        ]
    env = plan.wrapped(AECView(Meetings(config)))
    return [(env.observation_space(name), env.action_space(name)) for name in config.roster.names[:: config.n_agents]]


def _misfit(plan: "Plan", learner: Learner, side: int, spaces: list[tuple[Space, Space]]) -> str | None:
    if learner.uses_words and type(plan.config.game).in_words is Game.in_words:
        return "needs a game that says how its observations read as text, in a method in_words"
    if (learner.games or learner.uses_words) and not learner.is_users and plan.run.wrapper:
        (seen, chosen), (plainly_seen, plainly_chosen) = spaces[side], _spaces(plan, wrapped=False)[side]
        if seen.shape != plainly_seen.shape or chosen != plainly_chosen:
            return "is written for the game's own spaces, which the wrapper changes"
    return learner.misfit(*spaces[side])


def fitting_learners(plan: "Plan") -> list[str]:
    """Return the names of the learners whose spaces fit."""
    spaces = _spaces(plan)
    return [
        name
        for name, learner in learners_of(type(plan.config.game)).items()
        if not any(_misfit(plan, learner, side, spaces) for side in range(len(spaces)))
    ]
