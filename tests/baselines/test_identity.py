"""An option comes back with its value and type, different options are different runs, and a checkpoint is checked."""

import datetime
import enum
import json
import shutil
import sys
import tempfile
import threading
import warnings
import zlib
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import baselines
from baselines.folders import files
from baselines.planning import make_plan
from baselines.runs import loop
from baselines.runs.identity import first_change, first_difference
from baselines.sweeps import running
from baselines.sweeps.definition import read_definition

BRIEF = {"rounds": 20, "window": 5, "n_agents": 2, "curve_points": 4}
DECAY = {0: 1.0}


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Box:
    def __init__(self, content):
        self.content = content

    def get(self):
        return self.content


def spelled(value):
    """Return text that differs with the value or the type of any part."""
    if isinstance(value, np.ndarray | np.generic):
        return f"{type(value)} {value.dtype} {value.shape} {value.tobytes()}"
    if isinstance(value, list | tuple | set | frozenset | dict):
        parts = list(map(spelled, value.items() if isinstance(value, dict) else value))
        return f"{type(value)} {sorted(parts) if isinstance(value, set | frozenset) else parts}"
    return f"{type(value)} {value!r}"


class Echo:
    """All that it does depends on the value and the type of its option."""

    def __init__(self, seat, option=DECAY):
        self.seat, self.option, self.total = seat, option, 0

    def act(self, observation):
        self.seat.action_space.seed(self.total + int(self.seat.rng.integers(99)))
        return self.seat.action_space.sample()

    def learn(self, transition):
        self.total = zlib.crc32(spelled([self.total, self.option]).encode())

    def state(self):
        return {"total": np.array(self.total)}

    def restore(self, state):
        self.total = int(state["total"])


def train(folder, algo=Echo, **options):
    return baselines.train("ring-v0", algo, out=folder, **{"keep": ["log"], **BRIEF, **options})


def resume(folder, algo=Echo, **options):
    return baselines.train("ring-v0", algo, out=folder, resume=True, **{"keep": ["log"], **options})


def kill(folder, seed=0, keep=(), at=10, **options):
    def watch(position, _):
        if position > at:
            raise InterruptedError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        loop.execute(make_plan("ring-v0", Echo, seed, BRIEF | options), folder, keep, watch)
    return folder


def outcome(run):
    names = ("weights.safetensors", "rounds.safetensors", "curves.json")
    return json.dumps(run.summary["metrics"]), [(run.folder / name).read_bytes() for name in names]


def edit(path, **entries):
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


DTYPES = st.sampled_from(["?", "i1", ">i4", "u8", "f2", "f4", "f8", "c8", "U3", "S2", "M8[D]", "m8[s]"]).map(np.dtype)
KEYS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(max_size=3),
    st.sampled_from(["$code", "$type", "0", "a:b"]),
    st.binary(max_size=3),
    st.dates(),
    st.datetimes(timezones=st.sampled_from([None, datetime.UTC])),
    st.times(),
    st.timedeltas(),
    st.fractions(),
    st.decimals(allow_nan=False),
    st.sampled_from(["a", "a/b", ""]).map(Path),
    st.builds(range, st.integers(0, 5)),
)
OPTIONS = st.recursive(
    KEYS
    | st.floats()
    | st.complex_numbers()
    | DTYPES.flatmap(arrays.from_dtype)
    | arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=2)),
    lambda parts: st.one_of(
        st.lists(parts, max_size=3),
        st.lists(parts, max_size=3).map(tuple),
        st.sets(KEYS, max_size=3),
        st.frozensets(KEYS, max_size=3),
        st.dictionaries(KEYS | st.tuples(KEYS, KEYS), parts, max_size=3),
    ),
    max_leaves=6,
)


@pytest.mark.slow
@given(OPTIONS, st.integers(0, 10**9), st.integers(0, 10**9), st.integers(1, 255))
def test_a_killed_run_ends_as_an_unbroken_one_whatever_its_options_or_its_damage(option, file, place, bits):
    with tempfile.TemporaryDirectory() as scratch:
        whole = outcome(train(Path(scratch, "whole"), option=option))
        killed = kill(Path(scratch, "killed"), option=option)
        damaged = shutil.copytree(killed, Path(scratch, "damaged"))
        with warnings.catch_warnings(action="error", category=UserWarning):
            assert outcome(resume(killed)) == whole
        assert spelled(baselines.load(killed, Echo)["agent_0"].option) == spelled(option)

        parts = sorted(damaged.glob("rounds/*"))
        victim = damaged / "checkpoint.safetensors" if file % 2 else parts[file // 2 % len(parts)]
        content = bytearray(victim.read_bytes())
        content[place % len(content)] ^= bits
        victim.write_bytes(content)
        with pytest.warns(UserWarning, match=f"{victim.name} is damaged"):
            assert outcome(resume(damaged)) == whole


def test_every_byte_of_a_sealed_file_counts(tmp_path):
    path = tmp_path / "sealed"
    files.write_arrays(path, {"a": np.arange(3.0)}, sealed=True)
    sound = path.read_bytes()
    assert files.read_arrays(path)["a"].tolist() == [0, 1, 2]
    for place in range(len(sound)):
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 42]) + sound[place + 1 :])  # A space becomes a newline.
        try:
            assert files.SEAL not in files.read_arrays(path)  # Which a checkpoint must have.
        except files.DamagedFile as error:
            assert "sealed is damaged" in str(error)


def closure(value):
    return lambda: value


def local_class(value):
    class Local:
        def get(self):
            return value

    return Local


def different_values():
    ring = [Box(1), Box(1)]
    ring[0].content, ring[1].content = ring[1], ring[0]
    return [
        *(1, 1.0, True, "1", np.int8(1), np.float64(1), [1], (1,), {1}, {1: 1}, {"1": 1}, Path("1")),
        *(np.ones(1), np.ones(1, "f4"), np.ones((1, 1)), float("inf"), float("nan"), None, *Colour, ring[0]),
        *(lambda: 1, lambda: 2, lambda x=1: x, lambda x=2: x, min, max, np.sin, np.cos, "a".join, "b".join),
        *(make(n) for n in (1, 2) for make in (closure, local_class, Box, np.random.default_rng)),
        *(make(n) for n in (1, 2) for make in (lambda n: Box(n).get, lambda n: partial(max, n))),
        *(make(n) for n in (1, 2) for make in (lambda n: pd.DataFrame({n: [1]}), lambda n: datetime.date(n, 1, 1))),
        *(nx.Graph([(0, 1, {"cost": n})]) for n in (1, 2)),
    ]


@pytest.mark.slow
def test_only_equal_options_are_the_same_run():
    first, again = (
        [make_plan("ring-v0", Echo, 0, {"option": value}) for value in different_values()] for _ in range(2)
    )
    stored = [{"format_version": 4, **plan.record} for plan in first]
    same = [[not (first_difference(a, b) or first_change(a, b)) for b in again] for a in stored]
    assert np.argwhere(same != np.eye(len(first))).tolist() == []


@pytest.mark.parametrize(
    "option", [{"frozen": [0]}, {"algos": {0: "random"}}, {"schedule": [{"round": 3, "replace": [0]}]}], ids=str
)
def test_an_option_that_a_record_lacks_was_at_its_default(option):
    plain, other = (make_plan("pattern-v0", Echo, 0, given) for given in ({}, option))
    settings = {name: value for name, value in plain.record["settings"].items() if name not in option}
    stored = {**plain.record, "format_version": 1, "settings": settings}
    assert first_difference(stored, plain) is None
    assert first_difference(stored, other) == f"it began without {next(iter(option))}"


def test_an_object_must_be_given_again_as_it_was(tmp_path):
    whole = outcome(train(tmp_path / "whole", option=Colour.RED))
    folder = kill(tmp_path / "killed", option=Colour.RED)
    for options in ({}, {"option": Colour.BLUE}):
        with pytest.raises(ValueError, match="its option is Colour.RED, not"):
            resume(folder, **options)
    assert outcome(resume(folder, option=Colour.RED)) == whole
    with pytest.raises(ValueError, match=r"partial\(factory, option="):
        baselines.load(folder, partial(Echo, option=Colour.BLUE))


def test_factories_of_one_name_are_told_apart(tmp_path):
    def factory(value):
        return lambda seat: Echo(seat, value)

    run = train(tmp_path, factory(1))
    assert resume(tmp_path, factory(1)).summary == run.summary
    with pytest.raises(ValueError, match="its algo has changed"):
        resume(tmp_path, factory(2))


def test_what_cannot_be_seen_is_refused_unless_the_user_vouches_for_it(tmp_path):
    run = train(tmp_path, option=Box(step for step in range(3)))
    with pytest.raises(ValueError, match="part of option is hidden.*accept_changes"):
        resume(tmp_path, option=Box(step for step in range(3)))
    assert resume(tmp_path, option=Box(step for step in range(3)), accept_changes=True).summary == run.summary


def test_a_lock_hides_nothing(tmp_path):
    run = train(tmp_path, option=Box([1, threading.Lock()]))
    assert resume(tmp_path, option=Box([1, threading.Lock()])).summary == run.summary
    with pytest.raises(ValueError, match="its option has changed"):
        resume(tmp_path, option=Box([2, threading.Lock()]))


def test_a_callback_that_has_filled_its_list_is_still_the_same(tmp_path):
    seen = []

    def callback(progress):
        seen.append(progress.round)

    train(tmp_path, callback=callback, keep=["checkpoint"])
    resume(tmp_path, callback=callback, rounds=40)
    assert seen == [5, 10, 15, 20, 20, 30, 40, 40]


def test_format_1_gives_a_default_back_with_its_type_and_warns_of_any_other(tmp_path):
    for name, option in {"default": DECAY, "other": (1, 2)}.items():
        train(tmp_path / name, option=option)
        edit(tmp_path / name / "config.json", format_version=1, exact={})
    assert baselines.load(tmp_path / "default", Echo)["agent_0"].option == {0: 1.0}
    with pytest.warns(UserWarning, match="gives option back as plain lists"):
        baselines.load(tmp_path / "other", Echo)


@pytest.mark.parametrize("entry", ["seated:Agent", {"algo": "seated:Agent", "option": 3}])
def test_a_folder_never_imports_a_learner_of_algos(entry, tmp_path, monkeypatch):
    (tmp_path / "seated.py").write_text(
        "class Agent:\n"
        "    def __init__(self, seat, option=1): self.option = option\n"
        "    def act(self, observation): return 0\n"
        "    def learn(self, transition): pass\n"
        "    def state(self): return {}\n"
        "    def restore(self, state): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    folder, algos = tmp_path / "run", {1: entry}
    train(folder, "random", algos=algos)
    del sys.modules["seated"]
    with pytest.raises(ValueError, match="its algos is"):
        resume(folder, None)
    with pytest.raises(ValueError, match="pass `algos` again"):
        baselines.load(folder)
    assert "seated" not in sys.modules
    assert resume(folder, None, algos=algos).summary["rounds"] == 20
    del sys.modules["seated"]


@pytest.mark.parametrize("other", [{"seed": 1}, {"option": 2}, {"rounds": 30}])
def test_another_runs_checkpoint_is_not_used(other, tmp_path):
    folder = kill(tmp_path / "killed")
    shutil.copytree(kill(tmp_path / "other", **other), folder, dirs_exist_ok=True, ignore=lambda *_: ["config.json"])
    with pytest.warns(UserWarning, match="checkpoint.safetensors .* another run"):
        assert outcome(resume(folder)) == outcome(train(tmp_path / "whole"))


def test_another_kind_of_file_is_no_checkpoint(tmp_path):
    whole, folder = train(tmp_path / "whole"), kill(tmp_path / "killed")
    shutil.copy(whole.folder / "weights.safetensors", folder / "checkpoint.safetensors")
    with pytest.warns(UserWarning, match="checkpoint.safetensors is damaged: it is no checkpoint"):
        assert outcome(resume(folder)) == outcome(whole)


@pytest.mark.parametrize("change", [{"window": 4}, {"rounds": 30}])
def test_an_edited_config_is_refused(change, tmp_path):
    path = kill(tmp_path) / "config.json"
    edit(path, settings=json.loads(path.read_text())["settings"] | change)
    with pytest.raises(ValueError, match="config.json was edited"):
        resume(tmp_path)


@pytest.mark.parametrize(
    ("name", "entries"),
    [
        ("summary.json", {"metrics": None}),
        ("summary.json", {"metrics": {"reward": "high"}}),
        ("config.json", {"settings": None}),
        ("config.json", {"algo": 3}),
        ("config.json", {"env": "some_module:ring-v0", "format_version": 1}),
        ("curves.json", {"reward": 1}),
    ],
)
def test_a_record_of_the_wrong_shape_is_named(name, entries, tmp_path, refusal):
    train(tmp_path)
    edit(tmp_path / name, **entries)
    assert f"{name} is damaged" in refusal("analyze", tmp_path)


def test_weights_of_another_kind_are_named(tmp_path):
    train(tmp_path)
    shutil.copy(tmp_path / "rounds.safetensors", tmp_path / "weights.safetensors")
    with pytest.raises(ValueError, match="weights.safetensors does not fit"):
        baselines.load(tmp_path, Echo)


@pytest.mark.parametrize("state", [None, "text", {"a": "text"}, {"a": None}, {"a": {"b": 1}}, {"a": [[1], []]}])
def test_a_bad_state_fails_at_the_start(state, tmp_path):
    class Bad(Echo):
        def state(self):
            return state

    with pytest.raises(ValueError, match=r"Bad.state\(\) of agent_0 must return"):
        train(tmp_path, Bad)
    assert not files.contents(tmp_path)


def test_a_csv_is_remembered_or_added_later(tmp_path):
    expected = (train(tmp_path / "whole", keep=["csv"]).folder / "rounds.csv").read_bytes()
    resume(kill(tmp_path / "killed", keep=["csv"]))
    resume(train(tmp_path / "later").folder, keep=["csv"])
    assert [(tmp_path / name / "rounds.csv").read_bytes() for name in ("killed", "later")] == [expected] * 2


def test_resuming_nothing_says_so(tmp_path, command):
    status, _, errors = command("train", "ring-v0", "--resume", "--out", tmp_path / "typo", "--rounds", 20, "--keep")
    assert status == 0 and "typo holds no run to resume, so a new one is starting afresh" in errors


def test_an_open_tensorboard_follows_a_resumed_and_an_extended_run(tmp_path):
    kill(tmp_path, at=14)  # Its events reach past its checkpoint.
    board = EventAccumulator(str(tmp_path))

    def steps():
        return [event.step for event in board.Reload().Tensors("metrics/reward")]

    assert steps() == [5, 10, 15]
    resume(tmp_path, keep=["checkpoint"])
    assert steps() == [5, 10, 15, 20]
    resume(tmp_path, rounds=40)
    assert steps() == [5, 10, 15, 20, 30, 40]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.slow
def test_an_extended_run_leaves_nothing_of_the_shorter_one(tmp_path):
    folder = train(tmp_path / "short", keep=["log", "csv", "checkpoint"]).folder
    (folder / "pictures").mkdir()
    (folder / "pictures" / "old.gif").write_text("of the shorter run")
    whole = train(tmp_path / "whole", rounds=40, keep=["log", "csv"]).folder
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*has no animation")
        assert resume(folder, rounds=40, keep=[]).config["extended_from"] == [20]
    for name in ("rounds.csv", "rounds.safetensors", "weights.safetensors"):
        assert (folder / name).read_bytes() == (whole / name).read_bytes()
    assert not (folder / "pictures" / "old.gif").exists()


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """Sweep in this process, which is quick."""
    from baselines.sweeps.workers.tasks import run_in_place

    def run_here(jobs, runs, keep, _):
        return (run_in_place(job.plan, runs / job.folder, keep) for job in jobs)

    monkeypatch.setattr(running, "run_locally", run_here)

    def run(out="out", settings=(), resume=False, **keys):
        definition = {"env": "ring-v0", "algo": Echo, "settings": BRIEF | dict(settings), **keys}
        return baselines.sweep(definition, tmp_path / out, report=False, resume=resume).results

    return run


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_sweep_tells_members_of_an_enum_and_dates_apart(sweep):
    def tagged(day):
        return [{"tags": {"day": datetime.date(2024, 1, day)}}]

    first = sweep(settings={"option": Colour.RED}, conditions=tagged(1))
    assert first[["option", "day"]].values.tolist() == [["Colour.RED", "2024-01-01"]]
    with pytest.raises(ValueError, match="its option is Colour.RED, not Colour.BLUE"):
        sweep(settings={"option": Colour.BLUE}, conditions=tagged(1))
    with pytest.raises(ValueError, match="its day is another"):
        sweep(settings={"option": Colour.RED}, conditions=tagged(2))
    both = sweep("both", grid={"option": list(Colour)}, independent_seeds=True)
    assert both.option.tolist() == ["Colour.RED", "Colour.BLUE"] and both.seed.nunique() == 2


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("writes_before_the_kill", range(6))
def test_a_sweep_is_extended_in_place_though_it_is_killed(writes_before_the_kill, sweep, tmp_path, monkeypatch):
    shape, longer = {"seeds": 2, "keep": ["checkpoint"]}, {"rounds": 40}
    short, before = sweep(**shape), contents_of(tmp_path)
    with pytest.raises(ValueError, match="add `resume = true`"):
        sweep(settings=longer, **shape)
    assert contents_of(tmp_path) == before
    writes = iter(range(writes_before_the_kill))

    def die(_):
        if next(writes, None) is None:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files.os, "fsync", die)
        sweep(settings=longer, resume=True, **shape)
    assert all(row["rounds"] == 20 for row in baselines.read_sweep(tmp_path / "out").rows)
    extended, fresh = sweep(settings=longer, resume=True, **shape), sweep("fresh", longer, **shape)
    assert extended.run.tolist() == short.run.tolist()
    pd.testing.assert_frame_equal(extended.drop(columns="run"), fresh.drop(columns="run"))
    assert baselines.read_run(tmp_path / "out" / "runs" / short.run[0]).curves["round"] == [5, 10, 15, 20, 30, 40]
    pd.testing.assert_frame_equal(sweep(settings=longer, **shape), extended)


@pytest.mark.slow
def test_a_learner_that_cannot_be_extended_says_so_before_any_change(sweep, tmp_path):
    conditions = [{"n_agents": 2}, {"env": "pattern-ring-v0", "algo": "codebook", "n_patterns": 16, "n_dots": 3}]
    sweep(conditions=conditions, settings={"window": 2000})
    before = contents_of(tmp_path)
    with pytest.raises(ValueError, match="codebook .* cannot be extended"):
        sweep(conditions=conditions, settings={"window": 2000, "rounds": 40}, resume=True)
    assert contents_of(tmp_path) == before


def test_a_run_that_was_copied_into_a_sweep_is_checked(sweep, tmp_path):
    sweep(settings={"option": [1]})
    name = sweep("other", {"option": (1,)}, seeds=[1]).run[0]
    shutil.copytree(tmp_path / "other" / "runs" / name, tmp_path / "out" / "runs" / name)
    with pytest.raises(ValueError, match="its option looks like this one"):
        sweep(settings={"option": [1]}, seeds=2)


@pytest.mark.slow
def test_the_key_and_the_flag_extend_a_sweep(tmp_path, command):
    path, flags = tmp_path / "s.toml", ["--out", tmp_path / "out", "--workers", 1]
    for rounds, key, flag in [(20, "", []), (30, "resume = true", []), (40, "", ["--resume"])]:
        path.write_text(f'env = "ring-v0"\nalgo = "random"\n{key}\n[grid]\nrounds = [{rounds}]\n')
        assert read_definition(path).resume == bool(key)
        assert command("sweep", path, *flags, *flag)[0] == 0
        assert pd.read_csv(tmp_path / "out" / "results.csv").rounds.tolist() == [rounds]
    assert len(list((tmp_path / "out" / "runs").iterdir())) == 1
