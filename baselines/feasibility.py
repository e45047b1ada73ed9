"""Whether a plan can be carried out: its options go together, its learners fit their seats, and it fits in memory."""

from baselines.catalog import learners_of
from baselines.runs import memory
from baselines.runs.learner import Ability, Learner
from baselines.runs.options import RunOptions
from baselines.runs.plan import Choice, Plan
from netcomm_env import Game
from netcomm_env.core.spaces import Space
from netcomm_env.evaluation.base import Evaluation
from netcomm_env.society.schedule import check_round
from netcomm_env.views.aec import AECView
from netcomm_env.views.meetings import Meetings

MAX_BYTES = 32 * 10**9
"""What may be planned on any machine, since a sweep's runs may go to a larger one."""
_REFUSALS = {
    Ability.WRAPPER: "plays the rules directly, so it cannot take a wrapper",
    Ability.MIXING: "trains all seats together, so it cannot take algos",
    Ability.SINGLE_AGENTS: "trains all agents alike: it cannot replace, commit or freeze one, or set its rate",
    Ability.WARM_START: "cannot take start_from",
    Ability.LONGER_RUNS: "sets its schedule by the length of the run, so it cannot be extended: begin a new run",
    Ability.IMITATION: "cannot take imitation",
}


def check_plan(plan: Plan) -> None:
    """Refuse a plan that could not be carried out."""
    _check_options(plan)
    _check_learners(plan)
    memory.check_room(plan, max(MAX_BYTES, memory.machine_memory()))


def require(plan: Plan, ability: Ability) -> None:
    """Raise a ValueError unless the main learner has `ability`, and name those that have."""
    if ability is Ability.LONGER_RUNS and plan.run.generations > 1:
        raise ValueError("generations are equal parts of a run, so it cannot be extended: begin a new run")
    if ability not in plan.main.learner.abilities:
        learners = learners_of(type(plan.config.game))
        able = [f"engine {name}" for name, other in plan.main.learner.engines.items() if ability in other.abilities]
        able += [name for name in fitting_learners(plan) if ability in learners[name].abilities]
        own = "agents" if ability in Ability.ALL else "algorithm"
        raise ValueError(f"{plan.algo} {_REFUSALS[ability]}. These can: {', '.join(able)} or your own {own}")


def _check_options(plan: Plan) -> None:
    config, run = plan.config, plan.run
    evaluation = Evaluation(config)
    evaluation.check_run()
    for event in config.events:
        check_round(event.round, plan.rounds)
    if run.generations > plan.rounds:
        raise ValueError(f"{plan.rounds:,} rounds are too few for {run.generations:,} generations: raise rounds")
    if not evaluation.reports_training and run.window != RunOptions.window:
        raise ValueError(f"window has no effect on a run of {plan.env}, which is scored by a test: leave it out")
    rates, stops = run.rates(config.roster), run.frozen_from(config.roster, plan.rounds)
    for name, _, options in map(plan.choice_at, rates):
        if "learning_rate" not in options.names():
            raise ValueError(f"learning_rates needs a learner with a learning_rate, and {name} has none")
    needs = {
        Ability.WRAPPER: run.wrapper,
        Ability.MIXING: plan.others,
        Ability.SINGLE_AGENTS: rates or stops.min() < plan.rounds or any(e.replace or e.commit for e in plan.events),
        Ability.IMITATION: any(event.imitation for event in plan.events),
        Ability.WARM_START: plan.start,
    }
    for ability in (ability for ability, is_needed in needs.items() if is_needed):
        require(plan, ability)
    for number, agent in enumerate(config.roster.names if plan.start else ()):
        if plan.start and number not in plan.others and plan.start.algos[agent] != plan.algo:
            raise ValueError(
                f"start_from has {plan.start.algos[agent]} as {agent}, not {plan.algo}: give the same algo"
            )


def _check_learners(plan: Plan) -> None:
    spaces = _spaces(plan)
    for side, (name, learner, options) in _seated(plan):
        if fault := _misfit(plan, learner, side, spaces):
            raise ValueError(
                f"{name} {fault}. These fit {plan.env}: {', '.join(fitting_learners(plan))} or your own agents"
            )
        learner.check(plan.config, options)


def _seated(plan: Plan) -> list[tuple[int, Choice]]:
    """Return each learner with each side on which it has a seat, without a walk over all the agents."""
    config = plan.config
    others = [(config.side_of(number), choice) for number, choice in plan.others.items()]
    taken = [side for side, _ in others]
    return [
        (side, plan.main) for side in range(len(config.roster.kinds)) if taken.count(side) < config.n_agents
    ] + others


def _spaces(plan: Plan, *, wrapped: bool = True) -> list[tuple[Space, Space]]:
    """Return the observation and the action space of each kind of agent."""
    config, game = plan.config, plan.config.game
    if not (wrapped and plan.run.wrapper):
        return [
            (game.observation_space(role), game.action_space(role)) for role in game.roles[: len(config.roster.kinds)]
        ]
    env = plan.wrapped(AECView(Meetings(config)))
    return [(env.observation_space(name), env.action_space(name)) for name in config.roster.names[:: config.n_agents]]


def _misfit(plan: Plan, learner: Learner, side: int, spaces: list[tuple[Space, Space]]) -> str | None:
    if learner.uses_words and type(plan.config.game).in_words is Game.in_words:
        return "needs a game that says how its observations read as text, in a method in_words"
    if (learner.games or learner.uses_words) and not learner.is_users and plan.run.wrapper:
        (seen, chosen), (plainly_seen, plainly_chosen) = spaces[side], _spaces(plan, wrapped=False)[side]
        if seen.shape != plainly_seen.shape or chosen != plainly_chosen:
            return "is written for the game's own spaces, which the wrapper changes"
    return learner.misfit(*spaces[side])


def fitting_learners(plan: Plan) -> list[str]:
    """Return the names of the learners whose spaces fit."""
    spaces = _spaces(plan)
    return [
        name
        for name, learner in learners_of(type(plan.config.game)).items()
        if not any(_misfit(plan, learner, side, spaces) for side in range(len(spaces)))
    ]
