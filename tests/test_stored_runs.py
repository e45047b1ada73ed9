"""Folders written by each release keep opening. Never rewrite `data/runs/`: add to it."""

import datetime
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import baselines
import netcomm_env
import pattern_env
from baselines import catalog
from baselines.trainers.stacked import StackedTrainer

RUNS = Path(__file__).parent / "data" / "runs"
FORMATS = sorted(RUNS.iterdir())
GO_ON = {"resume": True, "accept_changes": True}  # These libraries may be newer than those that wrote the folders.


def name_of(path):
    return f"{path.parents[2].name}-{path.parent.name}"


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored", ignore=shutil.ignore_patterns("learners", "defaults"))


def test_a_networked_run_opens_whole(stored, command):
    run = baselines.read_run(stored / "network")
    found = netcomm_env.metrics.evaluate(run.log(), window=200)
    assert found == pytest.approx({name: run.metrics[name] for name in found})
    assert run.curves["reward"][-1] == run.metrics["reward"] > 0.55
    env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make("ring-v0", n_agents=3, max_cycles=600), window=200)
    list(netcomm_env.play(env, baselines.load(run.folder), seed=0))
    assert env.metrics()["reward"] == pytest.approx(run.metrics["greedy_reward"], abs=0.05)
    assert f"{run.metrics['reward']:.3f}" in command("analyze", run.folder, "--out", stored / "pictures")[1]


def test_a_pattern_run_opens_whole(stored):
    run = baselines.read_run(stored / "pattern")
    log = run.log()
    assert pattern_env.metrics.evaluate(log)["reward"] == pytest.approx(run.metrics["reward"])
    env = pattern_env.wrappers.RecordMetrics(
        pattern_env.make("pattern-v0", split="test", n_test_patterns=16, max_cycles=16)
    )
    list(pattern_env.play(env, baselines.load(run.folder), seed=0))
    assert env.log["reward"] == pytest.approx(log["reward"], abs=1e-4)


@pytest.mark.filterwarnings("error:.*starts again")
@pytest.mark.parametrize(("name", "id"), [("network", "ring-v0"), ("pattern", "pattern-v0")])
def test_a_stored_checkpoint_resumes(stored, name, id):
    before = baselines.read_run(stored / name)
    for file in ("summary.json", "curves.json", "weights.safetensors"):
        (stored / name / file).unlink()
    if (name, before.config["format_version"]) == ("pattern", 1):  # Its learner has had another trainer since.
        with pytest.warns(UserWarning, match="earlier release.*starts again"):
            after = baselines.train(id, out=stored / name, **GO_ON, keep=["log"])
        options = {key: value for key, value in before.config["settings"].items() if value is not None}
        before = baselines.train(id, "gumbel", **options)
    else:
        after = baselines.train(id, out=stored / name, **GO_ON, keep=["log"])
    np.testing.assert_equal(after.curves["reward"], before.curves["reward"])
    assert after.metrics["reward"] == pytest.approx(before.metrics["reward"], abs=1e-4)


def test_a_sweep_opens_whole_and_is_not_run_again(stored):
    table = pd.read_csv(stored / "sweep" / "results.csv")
    assert baselines.read_sweep(stored / "sweep").results.reward.tolist() == pytest.approx(table.reward.tolist())
    summaries = {path: path.read_bytes() for path in stored.glob("sweep/runs/*/summary.json")}
    baselines.sweep(stored / "sweep.toml", stored / "sweep", workers=1, report=False)
    assert {path: path.read_bytes() for path in stored.glob("sweep/runs/*/summary.json")} == summaries


@pytest.mark.filterwarnings("error:.*(starts again|from round 0)")
def test_a_stored_run_is_extended_from_its_checkpoint(stored):
    before = baselines.read_run(stored / "network")
    settings = {name: before.config["settings"][name] for name in ("n_agents", "window", "supervision")}
    rounds = before.summary["rounds"] + 500
    longer = baselines.train("ring-v0", out=before.folder, **GO_ON, rounds=rounds, keep=["log"])
    assert longer.curves["round"][:-1] == before.curves["round"]
    assert len(longer.log()["speaker"]) == rounds
    assert settings.items() <= longer.config["settings"].items()


def test_a_sweep_of_a_learner_that_has_changed_keeps_its_runs_and_warns_of_mixing(tmp_path):
    path, folder = tmp_path / "sweep.toml", shutil.copytree(FORMATS[0] / "pattern-sweep", tmp_path / "sweep")
    path.write_text((FORMATS[0] / "pattern-sweep.toml").read_text())
    reward = pd.read_csv(folder / "results.csv").reward[0]
    assert baselines.sweep(path, folder, workers=1, report=False).results.reward.tolist() == pytest.approx([reward])
    path.write_text(path.read_text().replace("seeds = 1", "seeds = 2"))
    with pytest.warns(UserWarning, match="had another trainer"):
        table = baselines.sweep(path, folder, workers=1, report=False).results
    assert table.seed.tolist() == [0, 1] and table.reward[0] == pytest.approx(reward)


def test_a_stored_sweep_is_extended_under_its_names(stored):
    names = baselines.read_sweep(stored / "sweep").results.run.tolist()
    path = stored / "sweep.toml"
    path.write_text(path.read_text().replace("rounds = 500", "rounds = 600"))
    with pytest.warns(UserWarning, match="2 of 2 shorter runs have no checkpoint"):
        table = baselines.sweep(path, stored / "sweep", workers=1, report=False, **GO_ON).results
    assert (table.run.tolist(), table.rounds.tolist()) == (names, [600, 600])
    expected = baselines.train("ring-v0", n_agents=2, rounds=600).metrics["reward"]
    assert table.reward[0] == expected


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("network", {"callback": print}),
        ("network", {"test_points": 1}),
        ("pattern", {"test_points": 1}),
    ],
)
def test_an_option_that_is_newer_than_a_run_cannot_be_added_to_it(stored, name, option):
    id = baselines.read_run(stored / name).config["env"]
    with pytest.raises(ValueError, match=f"(began without|its) {next(iter(option))}"):
        baselines.train(id, out=stored / name, **GO_ON, **option)


class Keeper:
    def __init__(self, seat, option=None):
        self.option = option

    def restore(self, state):
        pass

    act = learn = state = restore


def test_stored_options_come_back_with_their_types():
    agent = baselines.load(Path(__file__).parent / "data/runs/format-2/options", Keeper)["agent_0"]
    expected = {0: (1, 1.0, True), "$": {Path("a")}, None: [np.float32(2), np.ones(2, "i2"), datetime.date(2024, 1, 2)]}
    assert repr(agent.option) == repr(expected)


def test_large_graphs_come_back_from_their_arrays_and_their_settings(tmp_path):
    stored = shutil.copytree(Path(__file__).parent / "data/runs/format-3", tmp_path / "stored")
    own = baselines.train("naming-graph-v0", out=stored / "own-graph", **GO_ON).graph()
    assert own.is_directed() and own.number_of_edges() == 317 * 158 and own.nodes[5] == {"name": "n5"}
    assert sorted(own[316]) == list(range(158))
    drawn = baselines.read_run(stored / "drawn-graph")
    variance = np.var([degree for _, degree in drawn.graph().degree])
    assert variance == pytest.approx(drawn.metrics["degree_variance"]) and variance > 0


@pytest.fixture
def earlier(tmp_path):
    """Runs that left to its default an option whose default has changed since, or that hold what no run now does."""
    return shutil.copytree(RUNS / "format-3" / "defaults", tmp_path / "earlier")


@pytest.mark.parametrize("name", ["objects", "series", "ring"])
def test_a_stored_run_is_planned_as_it_was_whatever_todays_defaults(earlier, name):
    run = baselines.read_run(earlier / name)
    (run.folder / "summary.json").unlink()
    again = baselines.train(run.config["env"], out=run.folder, resume=True)
    assert again.config["settings"] == run.config["settings"] and baselines.load(run.folder)
    if name == "series":
        assert again.metrics["reward"] == pytest.approx(run.metrics["reward"])


def test_a_stored_array_is_known_when_it_is_given_again(earlier):
    options = {"out": earlier / "objects", "resume": True}
    assert baselines.train("referential-v0", objects=np.eye(50, dtype=np.uint8), **options).summary["rounds"] == 10
    with pytest.raises(ValueError, match="its objects are others"):
        baselines.train("referential-v0", objects=2 * np.eye(50, dtype=np.uint8), **options)


@pytest.mark.slow
def test_a_stored_sweep_keeps_its_default_length_also_for_new_seeds(earlier):
    path = earlier / "sweep.toml"
    path.write_text(path.read_text().replace("seeds = 1", "seeds = 2"))
    assert baselines.sweep(path, earlier / "sweep", workers=1, report=False).results.rounds.tolist() == [4000, 4000]
    assert len(baselines.compare(earlier / "sweep", metrics=["success"]).table) == 1


@pytest.mark.slow
def test_a_stored_key_and_path_come_back_but_reach_no_comparison(earlier, tmp_path, monkeypatch):
    def keyed(seat, api_key="", data=None):
        given.update(api_key=api_key, data=data)
        return Keeper(seat)

    def mine(progress):
        return {"one": 1}

    given, keyed.__module__, keyed.__qualname__ = {}, "__main__", "keyed"
    mine.__module__, mine.__qualname__ = "__main__", "<lambda>"
    monkeypatch.setattr("__main__.keyed", keyed, raising=False)
    baselines.load(earlier / "keyed", keyed)
    assert given == {"api_key": "fake-key-0123456789", "data": "/home/user/data.csv"}
    with pytest.warns(UserWarning, match="did not record your code"):
        assert baselines.train("ring-v0", keyed, callback=mine, out=earlier / "keyed", resume=True).metrics["one"] == 1
    baselines.compare(earlier / "keyed").write(tmp_path / "comparison")
    written = b"".join(path.read_bytes() for path in (tmp_path / "comparison").glob("*.*"))
    assert b"data.csv" in written and b"fake-key" not in written and b"/home" not in written


def test_a_run_loads_though_its_learner_can_no_longer_train(monkeypatch):
    def refuse(*_):
        raise ValueError("retired")

    key = "gumbel", netcomm_env.registry.find("referential-v0")[1].game
    monkeypatch.setitem(catalog._learners, key, replace(catalog._learners[key], trainer="gone:Gone", check=refuse))
    assert len(baselines.load(RUNS / "format-3" / "learners" / "referential-gumbel")) == 2


def test_a_large_array_comes_back_from_its_file():
    agents = baselines.load(RUNS / "format-4" / "objects")
    plan = baselines.training.stored_plan(RUNS / "format-4" / "objects", "referential-v0", None, None, {})
    assert len(agents) == 2 and np.array_equal(plan.config.game.objects, np.eye(50))


def test_a_newer_format_asks_for_an_upgrade(stored):
    path = stored / "network" / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    with pytest.raises(ValueError, match="upgrade netcomm"):
        baselines.read_run(stored / "network")


@pytest.mark.parametrize("choices", sorted(RUNS.glob("*/learners/*/choices.json")), ids=name_of)
def test_the_agents_of_every_learner_load_and_choose_as_they_did(choices):
    run, then = baselines.read_run(choices.parent), json.loads(choices.read_text())
    stored = json.loads((run.folder / "summary.json").read_text())["metrics"]
    np.testing.assert_equal(run.metrics, {name: np.nan if value is None else value for name, value in stored.items()})
    env, agents = netcomm_env.make(run.config["env"], **then["game"]), baselines.load(run.folder)
    assert then["turns"]
    for name, seen, done in then["turns"]:
        action = agents[name].act(env.observation_space(name).from_jsonable(seen)[0])
        expected = env.action_space(name).from_jsonable(done)[0]
        assert action == expected if isinstance(expected, str) else np.allclose(action, expected, atol=1e-3)


@pytest.mark.filterwarnings("error:.*starts again")
@pytest.mark.parametrize("checkpoint", sorted(RUNS.glob("*/learners/*-unfinished/checkpoint.*")), ids=name_of)
def test_an_unfinished_run_of_a_stacked_learner_goes_on_from_its_weights(checkpoint, tmp_path, monkeypatch):
    whole, starts = baselines.read_run(str(checkpoint.parent).removesuffix("-unfinished")), []

    def advance(self, until, real=StackedTrainer.advance):
        starts.append((self, self.position, [stack.state() for stack in self.stacks]))
        real(self, until)

    monkeypatch.setattr(StackedTrainer, "advance", advance)
    run = baselines.train(whole.config["env"], out=shutil.copytree(checkpoint.parent, tmp_path / "run"), **GO_ON)
    (trainer, position, stacks), stored = starts[0], load_file(checkpoint)
    assert 0 < position < run.summary["rounds"] == whole.summary["rounds"]
    for number, stack in enumerate(stacks):
        for name in ("weights", "means", "squares", "steps"):
            np.testing.assert_array_equal(stack[name], stored[f"state/stack_{number}/{name}"])
        assert trainer.stacks[number].steps.sum() > stack["steps"].sum() > 0
    assert baselines.load(run.folder).keys() == baselines.load(whole.folder).keys()


def test_stored_agents_see_their_objects_as_they_did(earlier):
    speaker = baselines.load(earlier / "raw-features")["speaker_0"]
    objects = np.array([[1, 2], [2, 5], [3, 1], [4, 4], [5, 0], [6, 3]], np.float32)
    assert [speaker.act(each).tolist() for each in objects] == [[2, 3], [7, 1], [6, 7], [7, 5], [4, 7], [0, 5]]
