"""What must hold for any options and any choices."""

import copy
import json
import pickle
from collections import Counter, deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netcomm_env
import pattern_env
from baselines.folders.encoding import to_json
from baselines.planning import make_plan
from netcomm_env.wrappers import RecordMetrics

ROUNDS = 12
SEEDS = st.integers(0, 2**64)
SHARES = st.sampled_from([0.0, 0.3, 1.0])


@st.composite
def network_games(draw):
    id = draw(st.sampled_from(["ring-v0", "clique-v0", "small-world-v0", "scale-free-v0", "communities-v0"]))
    n_agents, n_messages, n_actions = draw(st.integers(4, 7)), *draw(st.tuples(*[st.sampled_from([1, 2, 5, 256])] * 2))
    agents = st.lists(st.integers(0, n_agents - 1), max_size=3)
    code = st.integers(0, n_actions - 1).map(lambda shift: [(m + shift) % n_actions for m in range(n_messages)])
    changes = [
        {"replace": agents},
        {"release": agents},
        {"commit": agents, "code": code},
        {"graph": st.just("ring-v0")},
    ]
    events = st.one_of(st.fixed_dictionaries({"round": st.integers(0, ROUNDS - 1), **change}) for change in changes)
    return id, {
        "n_agents": n_agents,
        "n_messages": n_messages,
        "n_actions": n_actions,
        "history": draw(st.integers(1, 5)),
        "coordination_reward": draw(st.sampled_from([1.0, -2.5])),
        "penalty_weight": draw(st.sampled_from([0.0, 4.0])),
        "message_noise": draw(SHARES),
        "schedule": draw(st.lists(events, max_size=4)),
        "max_cycles": ROUNDS,
    }


@st.composite
def pattern_games(draw):
    stepwise, free_drawing = draw(st.booleans()), draw(st.booleans())
    id, population = draw(st.sampled_from([("pattern-v0", {}), ("pattern-ring-v0", {"n_agents": 3})]))
    return id, {
        **population,
        "n_patterns": 8,
        "vocab_size": draw(st.integers(1, 3)),
        "message_length": draw(st.integers(1, 3)),
        "n_dots": draw(st.sampled_from([5, 7])),
        "n_heights": draw(st.integers(2, 4)),
        "stepwise": stepwise,
        "free_drawing": free_drawing,
        "dot_rewards": (stepwise or free_drawing) and draw(st.booleans()),
        "length_cost": draw(st.sampled_from([0.0, 0.1])),
        "message_noise": draw(SHARES),
        "view_noise": draw(SHARES),
        "reward": draw(st.sampled_from(["gp", "absolute"])),
        "max_cycles": 2,
    }


GAMES = st.one_of(st.tuples(st.just(netcomm_env), network_games()), st.tuples(st.just(pattern_env), pattern_games()))


def random_policies(env, seed):
    spaces = {name: env.action_space(name) for name in env.possible_agents}
    for number, space in enumerate(spaces.values()):
        space.seed(seed + number)
    return {name: lambda _, space=space: space.sample() for name, space in spaces.items()}


@given(GAMES, SEEDS, st.integers(0, 3))
def test_every_view_and_every_copy_plays_one_game(game, seed, copied_at):
    package, (id, options) = game
    env, parallel, vector = (make(id, **options) for make in (package.make, package.make_parallel, package.make_vec))
    policies, twins = random_policies(env, seed), []
    env.reset(seed=seed)
    seen, _ = parallel.reset(seed=seed)
    rows, _ = vector.reset(seed=seed)
    for turn, agent in enumerate(env.agent_iter()):
        observation, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            break
        if turn == copied_at:
            twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        assert observation in env.observation_space(agent) and env.state() in env.state_space
        for other in (seen[agent][: len(observation)], rows[0], *(twin.observe(agent) for twin in twins)):
            np.testing.assert_array_equal(other, observation)
        action = policies[agent](observation)
        for each in (env, *twins):
            each.step(action)
        seen, rewards, *_ = parallel.step({agent: action})
        rows, paid, *ends, info = vector.step(np.array([action]))
        while not (info["active"][0] or np.any(ends)):  # The vector view skips no turn.
            rows, _, *ends, info = vector.step(vector.action_space.sample())
        assert all(other == env.rewards for other in (rewards, *(twin.rewards for twin in twins)))
        assert paid[0] == env.rewards[agent]
    assert twins and not parallel.agents and [end[0] for end in ends] == [terminated, truncated]


@given(network_games(), SEEDS)
def test_rewards_follow_the_rule_and_metrics_stay_in_range(game, seed):
    id, options = game
    env, n_actions = RecordMetrics(netcomm_env.make(id, **options)), options["n_actions"]
    histories = {name: deque(maxlen=options["history"]) for name in env.possible_agents}
    played, earned = Counter(), []

    def forget(name):
        histories[name].clear()
        played[name] = 0

    for step in netcomm_env.play(env, random_policies(env, seed), seed=seed, on_newcomer=forget):
        action, history = step.action % n_actions, histories[step.agent]
        history.append(action)
        overuse = min(0, 1 / n_actions - history.count(action) / len(history)) if played[step.agent] else 0
        played[step.agent] += 1
        shared = options["coordination_reward"] * (action == step.partner_action % n_actions)
        assert step.reward == pytest.approx(shared + options["penalty_weight"] * overuse)
        earned.append(step.reward)
    np.testing.assert_allclose(np.c_[env.log["speaker_reward"], env.log["listener_reward"]].ravel(), earned, atol=1e-6)
    if options["n_messages"] * n_actions < 10_000:
        for estimator in ("paper", "published"):
            metrics = env.metrics(estimator=estimator)
            dialects = metrics.pop("n_dialects")
            assert not (dialects < 0 or dialects > len(env.possible_agents))
            assert not any(value < 0 or value > 1 for name, value in metrics.items() if name != "reward")


@given(pattern_games(), SEEDS)
def test_a_describer_earns_the_score_of_the_logged_drawing_less_its_cost(game, seed):
    id, options = game
    env = RecordMetrics(pattern_env.make(id, **options))
    steps = list(pattern_env.play(env, random_policies(env, seed), seed=seed))
    firsts = [step for before, step in zip([steps[-1], *steps], steps, strict=False) if before.role != step.role][::2]
    for index, first in enumerate(firsts):
        row = {name: column[index] for name, column in env.log.items()}
        dots = (row[axis][~np.isnan(row["y"])] for axis in "xy")
        score = pattern_env.rewards.score(options["reward"], row["pattern"], *dots, n_dots=options["n_dots"])
        cost = options["length_cost"] * np.count_nonzero(row["message"] < options["vocab_size"])
        assert first.reward == pytest.approx(score - cost, abs=1e-3)
    assert [first.role for first in firsts] == ["describer"] * options["max_cycles"]


@given(GAMES)
def test_a_plan_is_made_again_from_its_record(game):
    _, (id, options) = game
    record = make_plan(id, "dqn", 0, options).record
    assert make_plan(id, "dqn", 0, json.loads(to_json(record))["settings"]).record == record


ODD_VALUES = [None, True, -1, 0, 2.5, 10**400, float("nan"), "", "x", [], [[]], [1, "a"], {}, {"a": None}, np.array(1)]


@settings(max_examples=300)
@given(
    st.sampled_from([("ring-v0", "dqn"), ("random-v0", "batched-dqn"), ("pattern-lattice-v0", "reinforce")]), st.data()
)
def test_an_odd_value_is_accepted_or_refused_with_a_message(run, data):
    name = data.draw(st.sampled_from(list(make_plan(*run, 0, {}).record["settings"])))
    try:
        record = make_plan(*run, 0, {name: data.draw(st.sampled_from(ODD_VALUES))}).record
    except (ValueError, OSError) as error:
        # These few are named by what they hold: an agent, a file, a series or a kind of graph.
        assert (
            name in str(error)
            or name in ("frozen", "learning_rates", "algos", "n_rows", "edge_probability")
            or "patterns" in name
        )
    else:
        assert json.loads(to_json(record)) == record
