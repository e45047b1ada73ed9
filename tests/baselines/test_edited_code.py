"""A run is known by the source of the user's code: an edit is refused, unless the user says that it is harmless."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import baselines

QUICK = {"rounds": 20, "n_agents": 2, "window": 5, "curve_points": 1}
HELPERS = """
OFFSET = 0
UNUSED = 0
def shifted(value): return value + OFFSET
"""
LATE = "def scaled(value): return value * 1\n"
AGENT = """
import functools
from dataclasses import dataclass, field
from random import choice
import helpers
from helpers import shifted as moved

ACTION, TABLE, CALLS, ROUNDS = 0, {"extra": 0, "rounds": 30}, [], 20

@dataclass
class Sizes:
    widths: list = field(default_factory=lambda: [0])

@functools.cache
def cached(): return 0 + 0

class Base:
    bias = 0
    @property
    def nudge(self): return 0 * 1

class Agent(Base):
    def __init__(self, seat): self.sizes = Sizes()
    def act(self, observation, start=0):
        \"""Always the same.\"""
        import late
        CALLS.append(choice([0]))
        total = start + ACTION + TABLE["extra"] + cached() + self.bias + self.nudge + self.sizes.widths[0]
        return late.scaled(moved(helpers.shifted(total)))
    def learn(self, transition): pass
    def state(self): return {}
    def restore(self, state): pass

def unrelated(): return 0
"""
GAME = """
import netcomm_env
from gymnasium.spaces import Discrete
class Paid(netcomm_env.Game):
    turns, messages = ("sender", "receiver"), (0,)
    def observation_space(self, role): return Discrete(2)
    def action_space(self, role): return Discrete(2)
    def deal(self, rng, count): return dict(state=rng.integers(2, size=count))
    def observe(self, turn, rounds): return rounds.heard[0] if turn else rounds["state"]
    def rewards(self, rounds): return [rounds["state"] * 0 + 1] * 2
netcomm_env.register("paid", Paid)
"""
pytestmark = pytest.mark.filterwarnings("ignore:Too few seeds")
FILES = {"helpers": HELPERS, "late": LATE, "mine": AGENT}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


def written(old="", new="", files=FILES):
    """Write the modules with one edit, and import the last afresh."""
    assert not old or sum(text.count(old) for text in files.values()) == 1
    for name, text in files.items():
        Path(f"{name}.py").write_text(text.replace(old, new))
        sys.modules.pop(name, None)
    importlib.invalidate_caches()
    return importlib.import_module(name)


def train(algo, out="run", **options):
    resume = Path(out).exists()
    return baselines.train("ring-v0", algo, out=out, resume=resume, keep=["checkpoint"], **QUICK | options)


def sweep(algo, seeds, **flags):
    definition = {"env": "ring-v0", "algo": algo, "seeds": seeds, "settings": QUICK}
    return baselines.sweep(definition, "sweep", workers=1, report=False, **flags)


def n_groups(*sources, **choices):
    return len(baselines.compare(*sources, metrics=["success"], **choices).table)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("start + ACTION", "start - ACTION", "mine:Agent.act"),
        ("start=0", "start=1", "mine:Agent.act"),
        ("= 0, {", "= 1, {", "mine:ACTION"),
        ('"extra": 0', '"extra": 1', "mine:TABLE"),
        ("lambda: [0]", "lambda: [1]", "mine:Sizes"),
        ("0 + 0", "0 + 1", "mine:cached"),
        ("bias = 0", "bias = 1", "mine:Base"),
        ("0 * 1", "1 * 1", "mine:Base"),
        ("value + OFFSET", "value + OFFSET + 1", "helpers:shifted"),
        ("OFFSET = 0", "OFFSET = 1", "helpers:OFFSET"),
        ("value * 1", "value * 2", "late:scaled"),
    ],
)
def test_an_edit_to_anything_that_an_agent_uses_is_refused_by_name(old, new, name):
    train(written().Agent)
    with pytest.raises(ValueError, match=f"\\({name} has changed.*accept_changes=True or --accept-changes"):
        train(written(old, new).Agent)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import helpers\n", "# A comment.\n\n\nimport helpers\n"),
        ("Always the same.", "Never different."),
        ("transition): pass", "transition):\n        pass"),
        ("(helpers.shifted(total))", "(\n  helpers.shifted( total ),\n)"),
        ("[], 20", "[], 40"),
        ('"rounds": 30', '"rounds": 40'),
        ("UNUSED = 0", "UNUSED = 1"),
        ("unrelated(): return 0", "unrelated(): return 1"),
    ],
)
def test_an_edit_that_changes_nothing_goes_on(old, new):
    train(written().Agent)
    assert train(written(old, new).Agent, rounds=40).curves["round"] == [20, 40]


@pytest.mark.parametrize(
    ("option", "source"),
    [
        ("callback", "def mine(progress): return dict(mine=1)"),
        ("callback", "mine = lambda progress: dict(mine=1)"),
        ("wrapper", "def mine(env): return (env, 1)[0]"),
        ("rewire", "def mine(graph, rounds, rng): return (graph, 1)[0]"),
    ],
)
def test_an_edit_to_the_code_of_an_option_is_refused(option, source):
    run = train("random", **{option: written(files={"mine": source}).mine})
    assert train("random", **{option: written(files={"mine": f"\n{source}"}).mine}).summary == run.summary
    with pytest.raises(ValueError, match="has changed"):
        train("random", **{option: written("1", "20", {"mine": source}).mine})


def test_a_registered_learner_and_one_in_a_single_seat_are_known_by_their_source(monkeypatch):
    monkeypatch.setattr("baselines.catalog._learners", dict(baselines.catalog._learners))
    baselines.register_learner("edited", written().Agent)
    train("edited", "named"), train("random", "seated", algos={0: "mine:Agent"})
    baselines.register_learner("edited", written("OFFSET = 0", "OFFSET = 1").Agent)
    for algo, out, options in [("edited", "named", {}), ("random", "seated", {"algos": {0: "mine:Agent"}})]:
        with pytest.raises(ValueError, match="helpers:OFFSET has changed"):
            train(algo, out, **options)


def test_what_counts_is_the_code_that_is_running():
    old = written().Agent
    Path("mine.py").write_text(AGENT.replace("start + ACTION", "start + 1 + ACTION"))
    train(old)
    assert train(old, rounds=40).curves["round"] == [20, 40]
    with pytest.raises(ValueError, match="mine:Agent.act has changed"):
        train(written("start + ACTION", "start + 1 + ACTION").Agent, rounds=40)


def test_a_notebook_is_known_by_its_cells():
    shell = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell
    cell = "import math\nFACTOR = 1\ndef mine(progress):\n    return dict(mine=math.floor(FACTOR))"
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])
        notebook = shell()

        def trained(*cells):
            for text in cells:
                notebook.run_cell(text).raise_error()
            return train("random", callback=notebook.user_ns["mine"])

        assert trained(cell).summary == trained(cell.replace("    return", '    """Mine."""\n    return')).summary
        for edit in ("FACTOR = 2", cell.replace("floor", "ceil")):
            with pytest.raises(ValueError, match="__main__:(FACTOR|mine) has changed"):
                trained(edit)


def test_code_with_no_source_is_known_too():
    def mine(value):
        exec(f"def mine(progress): return dict(mine={value})", scope := {})
        return scope["mine"]

    assert train("random", callback=mine(1)).summary == train("random", callback=mine(1)).summary
    with pytest.raises(ValueError, match="its callback has changed"):
        train("random", callback=mine(2))


@pytest.mark.filterwarnings("error:.*(starts again|from round 0)")
def test_a_harmless_edit_goes_on_from_the_checkpoint_and_need_be_accepted_only_once():
    train(written().Agent)
    edited = written("start + ACTION", "ACTION + start").Agent
    assert train(edited, rounds=40, accept_changes=True).curves["round"] == [20, 40]
    assert train(edited, rounds=60).curves["round"] == [20, 40, 60]
    assert n_groups("run", train(edited, "other", rounds=60, seed=1)) == 1
    with pytest.raises(ValueError, match="its window is 5, not 6"):
        train(edited, rounds=60, window=6, accept_changes=True)


def test_runs_of_different_code_are_never_pooled_and_seeds_of_the_same_code_are():
    agent = written().Agent  # It fills a list of its module as it plays.
    runs = [train(agent, f"old{seed}", seed=seed) for seed in (0, 1)]
    assert n_groups(runs) == 1
    runs.append(train(written("OFFSET = 0", "OFFSET = 1").Agent, "new", seed=2))
    assert n_groups(runs) == n_groups(runs, by=["algo"]) == 2


def test_a_callback_may_read_the_seed_of_the_scripts_loop():
    mine, runs = written(files={"mine": "def mine(progress): print(seed)"}), []
    for mine.seed in (0, 1):
        runs.append(train("random", f"run{mine.seed}", seed=mine.seed, callback=mine.mine))
    assert n_groups(runs) == 1


def test_compare_reads_a_control_and_keeps_it_apart():
    baselines.train_with_control("ring-v0", "random", out="run", keep=[], **QUICK)
    assert n_groups("run") == n_groups("run", by=["algo"]) == 2


@pytest.mark.slow
def test_a_sweep_refuses_edited_code_until_the_edit_is_accepted():
    sweep(written().Agent, 1)
    edited = written("start + ACTION", "ACTION + start").Agent
    with pytest.raises(ValueError, match="mine:Agent.act has changed.*--accept-changes"):
        sweep(edited, 2)
    assert len(sweep(edited, 2, accept_changes=True).rows) == 2
    assert len(sweep(edited, 3).rows) == 3 and n_groups("sweep") == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mine:ACTION", "helpers:OFFSET"])
def test_a_worker_never_runs_other_code_than_the_program_has(name):
    agent = written().Agent
    if name == "mine:ACTION":
        Path("mine.py").write_text(AGENT.replace("= 0, {", "= 1, {"))
    else:
        sys.modules["helpers"].OFFSET = 1
    with pytest.warns(UserWarning, match=f"1 of 1 runs failed.*{name} is not the same in this worker"):
        sweep(agent, 1)


@pytest.mark.slow
def test_a_script_goes_on_with_more_rounds_but_not_with_an_edited_game():
    call = "import baselines\nrun = baselines.train('paid-v0', 'random', rounds={}, out='run', resume=True, keep=[])"

    def run(game, rounds):
        Path("script.py").write_text(game + call.format(rounds) + "\nprint(run.summary['rounds'])")
        return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)

    assert [run(GAME, rounds).stdout for rounds in (20, 40)] == ["20\n", "40\n"]
    assert "__main__:Paid.rewards has changed" in run(GAME.replace("0 + 1", "0 + 20"), 40).stderr


def test_the_commands_take_the_flag(command, refusal):
    words = ["train", "ring-v0", "--algo", "mine:Agent", "--rounds", 20, "--keep", "--out", "run", "--resume"]
    written(), command(*words), written("OFFSET = 0", "OFFSET = 1")
    assert "--accept-changes" in refusal(*words)
    assert command(*words, "--accept-changes")[0] == 0
