"""The reference results are what their commands give, and only runs of the same game are set against them."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest

import baselines
from baselines.comparing import reference
from baselines.comparing.store import store
from baselines.planning import make_plan
from baselines.reports.intervals import estimate
from baselines.reports.tables import Cell
from baselines.sweeps.definition import read_definition

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def record(env, algo, muted=False):
    return next(it for it in reference.stored(env) if (it["config"]["algo"], it["muted"]) == (algo, muted))


def mine(seat):
    raise AssertionError("it is never trained")


def own_runs(env="ring-v0", **options):
    """Return runs of a user's learner whose reward is 0.1 above the reference DQN's, seed by seed."""
    plan = make_plan(env, mine, 0, options)
    return [
        replace(
            run,
            config={"format_version": 2, **plan.with_seed(run.config["seed"]).record},
            summary={"metrics": {"reward": run.metrics["reward"] + 0.1}},
        )
        for run in reference.runs_of(record("ring-v0", "dqn"))[:5]
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "algo", "muted"),
    [("ring-v0", "fixed-code", True), ("naming-clique-v0", "minimal", False), ("pattern-v0", "codebook", False)],
)
def test_a_command_gives_the_stored_values(env, algo, muted, command, tmp_path):
    stored = record(env, algo, muted)
    assert command(*shlex.split(stored["command"])[1:], "--seed", 3, "--out", tmp_path / "run", "--keep")[0] == 0
    run, kept = baselines.read_run(tmp_path / "run"), reference.runs_of(stored)[3]
    for name in stored["headlines"]:
        assert run.metrics[name] == pytest.approx(kept.metrics[name], rel=1e-4, abs=1e-6, nan_ok=True), name

    store([run], tmp_path)
    assert f'"command":"{stored["command"]}"' in (tmp_path / f"{env}.json").read_text()


@pytest.mark.parametrize("env", reference.environments())
def test_the_example_sweep_defines_the_stored_runs(env):
    jobs = read_definition(ROOT / "examples" / "sweeps" / "reference" / f"{env}.toml").jobs
    runs = [run for it in reference.stored(env) for run in reference.runs_of(it)]
    assert len(jobs) == len(runs)
    for job, run in zip(jobs, runs, strict=True):
        assert (job.plan.algo, job.plan.seed) == (run.config["algo"], run.config["seed"])
        assert run.config["settings"].items() <= job.plan.record["settings"].items()


def test_a_users_learner_is_set_against_the_reference():
    found = baselines.compare(own_runs(test_points=3, rounds=5000), reference="dqn", metrics="reward")
    assert found.table.group.tolist()[1:] == ["dqn (reference)", "dqn (reference), muted"]
    [row] = found.differences.itertuples()
    assert (row.against, row.seeds, row.paired) == ("dqn (reference)", 5, True)
    assert (row.low, row.high) == pytest.approx((0.1, 0.1))
    assert "rounds (5000, 120000)" in found.notes[0]
    [row] = baselines.compare(own_runs(message_noise=1), reference="dqn", metrics="reward").differences.itertuples()
    assert row.against == "dqn (reference), muted"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_agents": 6}, "its n_agents is 6, not 10"),
        ({"message_noise": 0.5}, "its message_noise is 0.5, not 0"),
        ({"window": 50}, "its window is 50, not 2000"),
        ({"frozen": [0]}, "its frozen is"),
        ({"env": "clique-v0"}, "no reference results for the env clique-v0"),
    ],
)
def test_other_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        baselines.compare(own_runs(), own_runs(**options), reference=True)


def test_only_the_form_that_the_user_played_is_added():
    own = own_runs("naming-clique-v0", form="matching")
    found = baselines.compare(own, reference="minimal", metrics="reward")
    assert found.table.group.tolist()[1:] == ["minimal, form = matching (reference)"]
    assert "left out: minimal (reference)" in baselines.compare(own, reference=True, metrics="reward").notes[0]
    with pytest.raises(ValueError, match="its form is speaker, not matching"):
        baselines.compare(own_runs("naming-clique-v0"), reference="majority")


@pytest.mark.parametrize("env", reference.environments())
def test_the_manual_gives_the_stored_figures(env):
    page = "".join((ROOT / "docs" / name).read_text() for name in ("baselines.md", "dialogue.md"))
    for it in reference.stored(env):
        assert str(Cell(estimate(it["metrics"][it["headlines"][0]]))) in page, it["command"]
