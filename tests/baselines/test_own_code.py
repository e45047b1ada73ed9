"""A user's own code inside a run: callbacks, wrappers, mixed learners, warm starts and longer runs."""

import json
import threading
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
import signalling  # noqa: F401
import supersuit
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import baselines
import netcomm_env
from netcomm_env.policies import FixedCode

FEW_PATTERNS = {"n_patterns": 64, "n_test_patterns": 16, "curve_points": 2}
CALLS = Counter()


def hub_share(progress):
    return {"hub_share": np.mean(progress.log["speaker"] == 0), "degree": progress.graph.degree[0]}


def tenfold(env):
    return supersuit.reward_lambda_v0(env, lambda reward: 10 * reward)


def inverted(env):
    return supersuit.observation_lambda_v0(env, lambda seen, _: 1 - seen, lambda space: space)


class Counting:
    """Plays at random, and counts its calls while it learns and while it is measured."""

    explore = True

    def __init__(self, seat):
        self.space, self.rng = seat.action_space, seat.rng
        self.space.seed(seat.number)

    def act(self, observation):
        CALLS["training" if self.explore else "measuring"] += 1
        return self.rng.integers(self.space.n) if self.space.shape == () else self.space.sample()

    def learn(self, transition):
        pass


class SavedCounting(Counting):
    def state(self):
        return {"nothing": np.zeros(1)}

    def restore(self, state):
        pass


class Inverting(FixedCode):
    explore = False

    def __init__(self, seat):
        super().__init__()

    def act(self, observation):
        return super().act(1 - observation)

    def learn(self, transition):
        pass


def scalars(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: {point.step: point.value for point in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


def test_a_callbacks_metric_reaches_tensorboard_the_summary_the_table_and_the_report(tmp_path, command):
    (tmp_path / "my_metrics.py").write_text(
        "def zeros(progress):\n    return {'zero_share': (progress.log['message'] == 0).mean()}\n"
    )
    (tmp_path / "s.toml").write_text(
        'env = "ring-v0"\nkeep = ["log"]\n[settings]\nrounds = 400\ncurve_points = 4\ncallback = "my_metrics:zeros"\n'
    )
    assert command("sweep", tmp_path / "s.toml", "--out", tmp_path / "out", "--workers", 1)[0] == 0
    (row,) = pd.read_csv(tmp_path / "out" / "results.csv").itertuples()
    run = baselines.read_run(tmp_path / "out" / "runs" / row.run)
    zeros = run.log()["message"] == 0
    assert row.zero_share == run.metrics["zero_share"] == zeros.mean()
    assert scalars(run.folder)["metrics/zero_share"] == pytest.approx(
        {n: zeros[:n].mean() for n in (100, 200, 300, 400)}
    )
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<th>zero share</th>" in page and "Zero share during training" in page
    assert (
        command(
            "train", "ring-v0", "--rounds", 400, "--callback", "my_metrics:zeros", "--out", tmp_path / "run", "--keep"
        )[0]
        == 0
    )
    assert baselines.read_run(tmp_path / "run").metrics["zero_share"] == zeros.mean()


@pytest.mark.parametrize("algo", ["dqn", "tabular-q"])
def test_a_callback_stops_a_run_and_cannot_change_it(algo, tmp_path):
    def meddle(progress):
        agent = progress.agents["agent_0"]
        for step in netcomm_env.play(netcomm_env.make("ring-v0", max_cycles=30), agent, seed=0):
            agent.learn(step)
        if progress.round >= 300:
            progress.stop()
        return hub_share(progress)

    run = baselines.train(
        "ring-v0", algo, rounds=1000, curve_points=10, callback=meddle, out=tmp_path / "a", keep=["log"]
    )
    short = baselines.train("ring-v0", algo, rounds=300, out=tmp_path / "b", keep=["log"])
    np.testing.assert_equal(
        run.metrics, short.metrics | {"hub_share": np.mean(short.log()["speaker"] == 0), "degree": 2}
    )
    stored = json.loads((run.folder / "summary.json").read_text())
    assert stored["stopped_at"] == stored["rounds"] == 300 and "stopped the run at round 300" in stored["notes"][-1]


@pytest.mark.parametrize(
    ("returned", "cause"), [({"reward": 1}, "already measures"), ({"a": "b"}, "single numbers"), (3, "dict")]
)
def test_a_callback_that_returns_nonsense_is_named(returned, cause):
    with pytest.raises(ValueError, match=f"callback .*{cause}"):
        baselines.train("ring-v0", rounds=10, callback=lambda _: returned)


def test_training_metrics_and_probes_all_see_the_wrapper():
    plain = baselines.train("ring-v0", "fixed-code", rounds=300, window=50)
    paid = baselines.train("ring-v0", "fixed-code", rounds=300, window=50, wrapper=tenfold).metrics
    for name in ("reward", "greedy_reward"):
        assert paid[name] == pytest.approx(10 * plain.metrics[name])
    seen = baselines.train("ring-v0", Inverting, rounds=300, n_agents=3, wrapper=inverted).metrics
    assert (seen["success"], seen["greedy_success"], seen["cross_play"]) == pytest.approx((1, 1, 1))
    assert seen["causal_influence"] > 1.9


@pytest.mark.parametrize(
    ("id", "options"), [("pattern-v0", FEW_PATTERNS), ("signalling-ring-v0", {"n_agents": 2, "window": 40})]
)
def test_a_wrapper_reaches_the_tests_of_every_game(id, options):
    plain, paid = (
        baselines.train(id, "random", rounds=40, wrapper=wrapper, test_points=0, **options).metrics
        for wrapper in (lambda env: supersuit.reward_lambda_v0(env, float), tenfold)
    )
    for name in {"reward", "greedy_reward", "muted_reward", "cross_play"} & set(plain):
        assert paid[name] == pytest.approx(10 * plain[name]) != 0


def test_other_learners_take_some_seats(tmp_path):
    algos = {"agent_1": "constant", 2: {"algo": "dqn", "memory": 3}, "agent_3": SavedCounting}
    run = baselines.train("ring-v0", "tabular-q", rounds=300, algos=algos, out=tmp_path, keep=["log"])
    log = run.log()
    assert set(log["speaker_action"][log["speaker"] == 1]) == {0}
    with pytest.raises(ValueError, match="pass `algos` again"):
        baselines.load(tmp_path)
    agents = baselines.load(tmp_path, algos=algos)
    assert [type(agents[f"agent_{n}"]).__name__ for n in range(4)] == [
        "SignalTable",
        "Scripted",
        "DQN",
        "SavedCounting",
    ]


def test_a_codebook_can_partner_a_learner_of_the_pattern_game():
    algos = {"describer_0": "codebook", "drawer_0": "codebook"}
    assert baselines.train("pattern-v0", "random", rounds=5, algos=algos, **FEW_PATTERNS).metrics["gap_closed"] > 0.5


@pytest.mark.parametrize(
    ("id", "algo", "options", "cause"),
    [
        ("ring-v0", "dqn", {"wrapper": tenfold}, "cannot take a wrapper. These can: engine torch, tabular-q"),
        ("ring-v0", "sb3-ppo", {"algos": {0: "random"}}, "cannot take algos. These can: .*tabular-q"),
        ("ring-v0", "tabular-q", {"algos": {0: "sb3-ppo"}}, "cannot seat sb3-ppo"),
        ("pattern-v0", "gumbel", {"wrapper": tenfold}, "These can: .*random"),
        (
            "ring-v0",
            "tabular-q",
            {"wrapper": partial(supersuit.frame_stack_v1, stack_size=2)},
            "wrapper changes.*general-dqn",
        ),
        ("ring-v0", "tabular-q", {"wrapper": lambda env: None}, "wrapper must return"),
        ("ring-v0", "dqn", {"callback": "nowhere:f"}, "cannot be imported"),
        ("ring-v0", "dqn", {"start_from": "nowhere"}, "start_from needs a finished run"),
    ],
)
def test_what_a_learner_cannot_honour_is_refused_before_the_run(id, algo, options, cause, tmp_path):
    with pytest.raises((ValueError, OSError), match=cause):
        baselines.train(id, algo, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_general_learner_takes_a_wrappers_spaces():
    stacked = partial(supersuit.frame_stack_v1, stack_size=2)
    run = baselines.train("ring-v0", "general-dqn", rounds=80, n_agents=2, window=9, wrapper=stacked)
    assert run.curves["learner/loss"][-1] > 0 and 0 <= run.metrics["cross_play"] <= 1


@pytest.mark.parametrize(("algo", "rounds"), [("dqn", 120_000), ("tabular-q", 4000)])
def test_a_run_starts_from_anothers_agents_on_another_graph(algo, rounds, tmp_path):
    options = {"n_agents": 3, "window": 100, "keep": ["log"], **({"epsilon_decay": 0.99} if algo != "dqn" else {})}
    baselines.train("ring-v0", algo, rounds=rounds, out=tmp_path / "first", **options)
    train = partial(baselines.train, "clique-v0", algo, rounds=200, **options)
    warm = train(start_from=tmp_path / "first", out=tmp_path / "warm")
    assert warm.metrics["reward"] > train(out=tmp_path / "cold").metrics["reward"] + 0.2
    assert warm.summary["started_from"]["folder"] == "first" and "began as" in warm.summary["notes"][-1]
    for changes, cause in [({"n_agents": 4}, "has no agent_3"), ({"n_messages": 5}, "does not fit")]:
        with pytest.raises(ValueError, match=cause):
            train(start_from=tmp_path / "first", **changes)
    with pytest.raises(ValueError, match="give the same algo"):
        baselines.train("ring-v0", "dqn-two-head", n_agents=3, start_from=tmp_path / "first")


@pytest.mark.slow
def test_warm_starts_with_other_seeds_explore_differently(tmp_path):
    baselines.train("signalling-v0", "tabular-q", rounds=5, out=tmp_path / "first", keep=())
    train = partial(baselines.train, "signalling-v0", "tabular-q", rounds=50, epsilon_decay=1, keep=["log"])
    one, other = (train(seed=n, start_from=tmp_path / "first", out=tmp_path / str(n)).log()["action_0"] for n in (1, 2))
    assert np.mean(one == other) < 0.6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "algo", "options"),
    [
        ("ring-v0", "dqn", {"frozen": {1: 1000}, "schedule": [{"round": 2000, "replace": [0]}]}),
        ("ring-v0", "tabular-q", {"window": 50}),
        pytest.param("signalling-v0", "general-reinforce", {"window": 50, "test_points": 0}, marks=pytest.mark.slow),
    ],
)
def test_a_run_of_4000_rounds_extended_to_6000_equals_one_of_6000(id, algo, options, tmp_path):
    train = partial(baselines.train, id, algo, keep=["log", "checkpoint"])
    train(rounds=4000, out=tmp_path / "extended", **options)
    extended, whole = (
        train(rounds=6000, out=tmp_path / "extended", resume=True),
        train(rounds=6000, out=tmp_path / "whole", **options),
    )
    np.testing.assert_equal((extended.metrics, extended.log()), (whole.metrics, whole.log()))
    assert len({(run.folder / "weights.safetensors").read_bytes() for run in (extended, whole)}) == 1
    assert (
        extended.curves["round"][0] == 100
        and list(scalars(extended.folder)["metrics/reward"]) == extended.curves["round"]
    )
    assert baselines.read_run(extended.folder).summary["extended_from"] == [4000]
    with pytest.raises(ValueError, match="its rounds is 6000"):
        train(rounds=5000, out=tmp_path / "extended", resume=True)


def test_a_learner_whose_schedule_follows_the_length_cannot_be_extended(tmp_path):
    run = baselines.train(
        "pattern-v0", "sb3-dqn", rounds=5, n_dots=3, out=tmp_path, keep=["checkpoint"], **FEW_PATTERNS
    )
    with pytest.raises(ValueError, match="cannot be extended"):
        baselines.train("pattern-v0", rounds=600, out=tmp_path, resume=True)
    np.testing.assert_equal(baselines.read_run(tmp_path).metrics, run.metrics)


def test_a_pattern_population_follows_a_schedule_and_resumes(tmp_path):
    options = {"n_agents": 4, "rounds": 2560, "n_dots": 3, "keep": (), "frozen": ["describer_1"], **FEW_PATTERNS}
    schedule = [{"round": 1000, "graph": "clique-v0"}, {"round": 2559, "replace": ["drawer_2"]}]
    changed = baselines.train("pattern-ring-v0", "gumbel", schedule=schedule, out=tmp_path / "a", **options)
    baselines.train("pattern-ring-v0", "gumbel", learning_rate=0, out=tmp_path / "b", **options)
    baselines.train("pattern-ring-v0", "gumbel", schedule=schedule[:1], out=tmp_path / "c", **options)
    after, first, kept = (
        {k: v.state()["0.weight"] for k, v in baselines.load(tmp_path / name).items()} for name in "abc"
    )
    assert changed.metrics["mean_degree"] == 3
    assert (after["describer_1"] == first["describer_1"]).all() and (after["drawer_1"] != first["drawer_1"]).any()
    assert (
        np.abs(after["drawer_2"] - kept["drawer_2"]).max()
        > 0.1
        > np.abs(after["describer_2"] - kept["describer_2"]).max()
    )


def test_learners_own_values_and_tests_have_curves(tmp_path):
    run = baselines.train("ring-v0", out=tmp_path, keep=())
    found = scalars(tmp_path)
    assert found["learner/epsilon"][120_000] == pytest.approx(0.1, abs=1e-3) and len(found["learner/loss"]) == 40
    for name in ("greedy_reward", "cross_play", "channel_gain"):
        assert list(found[f"metrics/{name}"]) == list(range(12_000, 120_001, 12_000))
        assert found[f"metrics/{name}"][120_000] == pytest.approx(run.metrics[name], abs=0.08)
    assert found["metrics/channel_gain"][12_000] < found["metrics/channel_gain"][120_000] - 0.2


def test_both_engines_report_the_same_loss():
    train = partial(baselines.train, "ring-v0", "dqn-two-head", rounds=150, epsilon_start=0, window=5, curve_points=2)
    assert (
        0
        < train().curves["learner/loss"][-1]
        == pytest.approx(train(engine="torch").curves["learner/loss"][-1], rel=1e-4)
    )


def test_the_wrappers_give_every_metric_of_a_run(tmp_path):
    run = baselines.train("ring-v0", "fixed-code", rounds=1000, window=100)
    env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make("ring-v0", max_cycles=1000), window=100)
    list(netcomm_env.play(env, FixedCode(), seed=0))
    assert env.summary(FixedCode()) == pytest.approx(run.metrics, abs=0.03, nan_ok=True)


@pytest.mark.parametrize(
    ("id", "options", "starts"), [("ring-v0", {"n_agents": 2}, 1), ("pattern-v0", FEW_PATTERNS, 12)]
)
def test_an_agent_is_told_of_each_episode_before_it_acts(id, options, starts):
    class Recurrent(Counting):
        def __init__(self, seat):
            super().__init__(seat)
            self.steps, self.episodes = None, 0

        def start_episode(self):
            self.steps, self.episodes = 0, self.episodes + 1

        def act(self, observation):
            self.steps += 1
            return super().act(observation)

        def diagnostics(self):
            return {"episodes": self.episodes, "steps": self.steps or 0}

    curves = baselines.train(id, Recurrent, rounds=12, **options).curves
    assert (curves["learner/episodes"][-1], curves["learner/steps"][-1]) == (starts, 12 / starts)


def test_a_short_run_gets_as_full_a_final_test_as_a_long_one():
    calls = []
    for rounds in (10, 1000):
        CALLS.clear()
        baselines.train("signalling-v0", Counting, rounds=rounds, test_points=0)
        calls.append(CALLS["measuring"])
    assert calls[0] == calls[1] > 2 * 6400


class Impure(Counting):
    """Each call of `act` changes it, and PyTorch's generator too."""

    def __init__(self, seat, locked=False):
        torch.manual_seed(0)
        self.calls, self.lock = 0, threading.Lock() if locked else None

    def act(self, observation):
        self.calls += 1
        return int(torch.randint(16, ()) + self.calls) % 16


@pytest.mark.parametrize("locked", [False, True])
def test_tests_along_the_way_change_no_learner(locked):
    none, many = (baselines.train("ring-v0", Impure, rounds=300, test_points=n, locked=locked) for n in (0, 5))
    np.testing.assert_equal(none.metrics, many.metrics)
    assert ("greedy_reward" in many.curves) != locked
    assert any("cannot be copied" in note for note in many.summary["notes"]) == locked


def test_a_factory_with_a_parameter_named_like_an_option_is_refused():
    with pytest.raises(ValueError, match="'schedule' .* already an option"):
        baselines.train("pattern-v0", lambda seat, schedule="linear": Counting(seat), rounds=2, **FEW_PATTERNS)


def test_an_agent_that_draws_through_a_closure_is_not_changed_by_tests():
    class Closing(Counting):
        def __init__(self, seat):
            self.act = lambda _: seat.rng.integers(16)

    none, many = (baselines.train("ring-v0", Closing, rounds=300, test_points=n).metrics for n in (0, 5))
    np.testing.assert_equal(none, many)


def test_a_wrapper_that_draws_is_seeded_in_tests_too():
    sticky = partial(supersuit.sticky_actions_v0, repeat_action_probability=0.5)
    first, again = (
        baselines.train("ring-v0", "fixed-code", rounds=100, n_agents=2, window=50, wrapper=sticky) for _ in range(2)
    )
    np.testing.assert_equal(first.metrics, again.metrics)
