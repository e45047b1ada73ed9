import math
import signal

import numpy as np
import pytest

import baselines
from baselines.learners.naming import agents, inventories
from baselines.planning import make_plan
from baselines.runs import loop
from baselines.studies.naming.mean_field import TIPPING_POINT, share_with_only_the_old_name
from baselines.studies.naming.steps import steps_to_converge
from netcomm_env import DropFailedTies, Transition, make, play
from netcomm_env.wrappers import RecordMetrics

CHANGES = {
    "schedule": [
        {"round": 20, "commit": [0, 1], "code": 5},
        {"round": 150, "replace": [2, 3], "graph": {"id": "ring-v0"}},
        {"round": 300, "release": [0]},
    ],
    "frozen": {"agent_4": 90},
}
ENGINES = pytest.mark.parametrize("engine", ["compiled", "python"])


def played(id="naming-clique-v0", algo="minimal", seed=0, **options):
    plan = make_plan(id, algo, seed, options)
    trainer = loop.new_trainer(plan)
    trainer.advance(plan.rounds)
    return trainer


def agent_with(algo, names):
    plan = make_plan("naming-v0", algo, 0, {"form": "matching"})
    agent = plan.make_agent(next(plan.seats({})))
    agent.restore({"names": np.array(names)})
    return agent


def assert_near(values, mean, sd, count):
    """Within three standard errors of the difference from a mean of `count` other runs."""
    assert abs(np.mean(values) - mean) < 3 * math.sqrt(np.var(values, ddof=1) / len(values) + sd**2 / count)


@ENGINES
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_replay_with_plain_sets_gives_the_same_answers_peaks_and_consensus(engine, noise):
    trainer = played(n_agents=40, rounds=2500, message_noise=noise, engine=engine)
    held, peaks, agreed = [set() for _ in range(40)], np.zeros(2), []
    for speaker, listener, _, said, answer, heard, *_ in trainer.log.tolist():
        held[speaker] = held[speaker] or {speaker}
        assert said in held[speaker] and answer == (heard in held[listener])
        held[speaker], held[listener] = ({said}, {heard}) if answer else (held[speaker], held[listener] | {heard})
        total, distinct = sum(map(len, held)), len(set().union(*held))
        peaks = np.maximum(peaks, [total, distinct])
        agreed.append((total, distinct) == (40, 1))
    assert list(trainer.metrics().values()) == [total, distinct, *peaks]
    reached = trainer.evaluation.metrics(trainer.histories()[0]._replace(is_final=True))["consensus_round"]
    np.testing.assert_equal(reached, agreed.index(True) + 1 if any(agreed) else np.nan)
    assert noise or any(agreed)


@pytest.mark.parametrize(
    "options",
    [
        {"message_noise": 0.2},
        {"n_names": 6},
        {"form": "matching", "memory": 3},
        {"rewire": "drop-failed", "rewire_every": 30},
    ],
)
def test_the_compiled_loop_plays_as_the_environment_and_the_readable_agents_do(options, monkeypatch):
    options = {"n_agents": 20, "rounds": 400, **CHANGES, **options}
    compiled = played(**options)
    readable = loop.new_trainer(make_plan("naming-clique-v0", "minimal", 0, {**options, "engine": "python"}))
    act = agents.Minimal.act

    def prompted(self, observation):
        """The engines draw differently, so an agent is told which of its names to say."""
        if not self.game.is_matching and observation:
            return act(self, observation)
        name = int(compiled.log[readable.position][f"action_{readable.simulation.turn}"])
        assert name in self.names or not self.names or readable.simulation.committed[self.number]
        return name

    monkeypatch.setattr(agents.Minimal, "act", prompted)
    readable.advance(400)
    np.testing.assert_array_equal(readable.log, compiled.log)
    np.testing.assert_equal((readable.weights(), readable.metrics()), (compiled.weights(), compiled.metrics()))


def test_a_full_pool_changes_nothing(monkeypatch):
    usual, moves, roomier = played(n_agents=300, rounds=6000), [], inventories.Inventories.roomier
    monkeypatch.setattr(inventories, "_POOL_FACTOR", 2)
    monkeypatch.setattr(inventories.Inventories, "roomier", lambda self: moves.append(1) or roomier(self))
    cramped = played(n_agents=300, rounds=6000)
    assert moves
    np.testing.assert_equal((cramped.log, cramped.metrics()), (usual.log, usual.metrics()))


def test_minimal_agents_on_a_clique_take_as_long_as_in_another_implementation():
    runs = [played(seed=seed, n_agents=250, rounds=50_000, stop_at_consensus=True) for seed in range(200)]
    assert_near([run.position for run in runs], 8195, 1429, 200)
    assert_near([run.metrics()["peak_total_names"] for run in runs], 1449, 94, 200)
    assert_near([run.metrics()["peak_distinct_names"] for run in runs], 125, 6, 200)


def test_minimal_agents_agree_only_through_the_channel():
    heard, muted = (baselines.train("naming-clique-v0", n_agents=50, message_noise=noise).metrics for noise in (0, 1))
    assert heard["top_name_share"] > 0.99 and heard["consensus_round"] < 2000
    assert muted["top_name_share"] < 0.1 and math.isnan(muted["consensus_round"])


@pytest.mark.parametrize(("share", "flips"), [(0.08, False), (0.12, True)])
def test_a_committed_minority_wins_only_past_the_tipping_point(share, flips):
    schedule = [{"commit": range(int(5000 * share)), "code": 1}]
    metrics = played(n_agents=5000, rounds=500_000, first_name=0, schedule=schedule).metrics()
    assert metrics["only_first_name"] == pytest.approx(0 if flips else 0.79, abs=0.03)


def test_the_mean_field_tips_where_it_is_published_to():
    assert share_with_only_the_old_name(TIPPING_POINT - 1e-4) > 0.6
    assert share_with_only_the_old_name(TIPPING_POINT + 1e-4) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("algo", "names", "chances"),
    [
        ("sample", [1, 2, 2, 3], {1: 0.25, 2: 0.5, 3: 0.25}),
        ("majority", [1, 2, 2, 1, 3], {1: 1}),
        ("majority", [2, 2, 2, 1, 1], {2: 1}),
        ("threshold", [1] * 7 + [2], {1: 7 / 8, 2: 1 / 8}),
        ("threshold", [1] * 8 + [2] * 4, {1: 1}),
        ("minimal", [], {rank - 1: 2520 / 7381 / rank for rank in range(1, 11)}),
    ],
)
def test_what_each_rule_says(algo, names, chances):
    agent, expected = agent_with(algo, names), [chances.get(name, 0) for name in range(10)]
    assert agent.probabilities(None) == pytest.approx(expected)
    assert np.bincount([agent.act(None) for _ in range(2000)], minlength=10) / 2000 == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize(
    ("algo", "names", "said", "heard", "after"),
    [
        ("sample", [1, 2, 1], 1, 3, [2, 1, 3]),
        ("sample", [2] + [1] * 11, 1, 1, [1] * 12),
        ("majority", [], 4, 4, [4, 4]),
        ("minimal", [1, 2], 1, 3, [1, 2, 3]),
        ("minimal", [1, 2], 1, 2, [2]),
    ],
)
def test_what_each_rule_remembers(algo, names, said, heard, after):
    agent = agent_with(algo, names)
    agent.learn(Transition("agent_0", "speaker", "agent_1", None, said, heard, 0.0))
    assert agent.names == after


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "mean", "sd"), [("threshold", 21.79, 10.7), ("majority", 14.58, 5.3)])
def test_groups_converge_in_the_published_number_of_steps(algo, mean, sd):
    steps = np.array([steps_to_converge(algo, 24, seed) for seed in range(100)])
    assert_near(steps[~np.isnan(steps)], mean, sd, 3000)


@pytest.mark.parametrize(
    "options",
    [
        {"message_noise": 0.1, **CHANGES},
        {"engine": "python", **CHANGES},
        {"algo": "threshold", **CHANGES},
        {"rewire": DropFailedTies(), "rewire_every": 70},
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(options, tmp_path):
    options = {"algo": "minimal", "n_agents": 30, "rounds": 500, **options}
    whole = baselines.train("naming-lattice-v0", out=tmp_path / "whole", keep=["log"], **options)
    plan = make_plan("naming-lattice-v0", options.pop("algo"), 0, options)
    with pytest.raises(KeyboardInterrupt):
        loop.execute(plan, tmp_path / "cut", (), lambda at, _: at >= 150 and signal.raise_signal(signal.SIGINT))
    resumed = baselines.train(plan.env, plan.algo, out=tmp_path / "cut", resume=True, keep=["log"], **options)
    np.testing.assert_equal((resumed.metrics, resumed.curves), (whole.metrics, whole.curves))
    for name in ("weights.safetensors", "rounds.safetensors"):
        assert (whole.folder / name).read_bytes() == (resumed.folder / name).read_bytes()


@pytest.mark.parametrize("options", [{}, {"engine": "python"}, {"algo": "majority"}])
def test_a_run_stops_at_the_very_round_of_consensus_and_stays_there(options, tmp_path):
    reached = baselines.train("naming-clique-v0", rounds=500, **options).metrics["consensus_round"]
    for rounds in (500, 900):
        settings = {"rounds": rounds, "stop_at_consensus": True, "keep": ["checkpoint"], **options}
        run = baselines.train("naming-clique-v0", out=tmp_path / "run", resume=rounds > 500, **settings)
        assert run.summary["rounds"] == run.curves["round"][-1] == run.metrics["consensus_round"] == reached


def test_trained_agents_load_and_start_other_runs(tmp_path):
    run = baselines.train("naming-clique-v0", out=tmp_path, rounds=500)
    assert (tmp_path / "pictures" / "names.png").exists()
    env = RecordMetrics(make("naming-ring-v0", max_cycles=50))
    list(play(env, baselines.load(run.folder), seed=1))
    assert env.metrics()["success"] == 1
    for engine in ("compiled", "python"):
        again = baselines.train("naming-ring-v0", start_from=tmp_path, rounds=50, engine=engine)
        assert again.metrics["success"] == 1 and again.metrics["peak_total_names"] == 10


@pytest.mark.slow
def test_a_table_of_names_reaches_consensus_among_ten_agents():
    metrics = baselines.train("naming-clique-v0", "tabular-q", form="matching", rounds=8000, test_points=0).metrics
    assert metrics["greedy_success"] == 1 and metrics["consensus_round"] < 8000


@pytest.mark.slow
def test_a_general_learner_beats_chance_in_the_matching_form():
    options = {"form": "matching", "n_names": 3, "n_agents": 4, "rounds": 8000, "test_points": 0}
    assert baselines.train("naming-clique-v0", "general-tabular-q", **options).metrics["greedy_success"] > 0.9
    assert baselines.train("naming-clique-v0", "random", **options).metrics["success"] == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--algo dqn", "set form to matching"),
        ("--algo threshold --form speaker", "only the matching form"),
        ("--first-name 10", "at most 9"),
        ("--memory 5", "no effect in the speaker form"),
    ],
)
def test_agents_that_do_not_fit_are_refused(arguments, message, refusal, tmp_path):
    assert message in refusal("train", "naming-ring-v0", "--out", tmp_path, *arguments.split())


@ENGINES
@pytest.mark.parametrize("when", [0, 3])
def test_agents_that_start_with_a_name_reach_consensus_only_when_all_hold_one(engine, when):
    options = {"n_agents": 4, "first_name": 0, "schedule": [{"round": when, "commit": [0], "code": 1}]}
    for seed in range(40):
        trainer = played(seed=seed, engine=engine, rounds=2000, stop_at_consensus=True, **options)
        held = {tuple(names) for names in trainer.weights().values()}
        assert trainer.has_ended
        assert held == {(int(trainer.position > when),)}, seed


@ENGINES
def test_a_minority_that_commits_later_has_a_consensus_of_its_own_or_a_note_that_it_never_came(engine):
    options = {"n_agents": 10, "first_name": 0, "rounds": 1200, "engine": engine, "curve_points": 1}
    options["schedule"] = [{"round": 300, "commit": [0, 1, 2], "code": 1}]
    metrics = baselines.train("naming-clique-v0", **options).metrics
    assert metrics["consensus_round"] < 300 < metrics["new_consensus_round"]
    trainer = loop.new_trainer(make_plan("naming-clique-v0", "minimal", 0, options))
    trainer.advance(int(metrics["new_consensus_round"]))
    assert {tuple(names) for names in trainer.weights().values()} == {(1,)}
    stopped = baselines.train("naming-clique-v0", stop_at_consensus=True, **options)
    assert math.isnan(stopped.metrics["new_consensus_round"])
    assert "It ended before round 300, so the events from there on never happened." in stopped.summary["notes"]


def test_seats_that_start_with_names_of_their_own_reach_consensus_only_when_all_hold_one():
    seats = {f"agent_{number}": {"algo": "minimal", "first_name": number} for number in (1, 2)}
    for seed in range(40):
        trainer = played(seed=seed, engine="python", n_agents=3, algos=seats, rounds=500, stop_at_consensus=True)
        held = {tuple(names) for names in trainer.weights().values()}
        assert trainer.has_ended
        assert [len(names) for names in held] == [1], seed


def test_a_callback_is_told_why_a_population_without_weights_has_no_agents(monkeypatch):
    monkeypatch.setattr("baselines.learners.naming.compiled._MOST_SAVED", 5)
    with pytest.raises(ValueError, match="this run has none"):
        baselines.train("naming-ring-v0", rounds=10, callback=lambda progress: {"agents": len(progress.agents)})


@pytest.mark.parametrize("engine", ["compiled", "python"])
@pytest.mark.parametrize(("reuse", "invented"), [(False, [{0, 1}, {2, 3}, {4, 5}]), (True, [{0, 1}] * 3)])
def test_newcomers_invent_new_names(engine, reuse, invented, tmp_path):
    schedule = [{"round": at, "replace": [0, 1]} for at in (20, 40)]
    options = {"n_agents": 2, "engine": engine, "schedule": schedule, "reuse_names": reuse, "out": tmp_path}
    log = baselines.train("naming-clique-v0", rounds=60, keep=["log"], **options).log()
    assert all(set(said) <= names for said, names in zip(log["action_0"].reshape(3, 20), invented, strict=True))
