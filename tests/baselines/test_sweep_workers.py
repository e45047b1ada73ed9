import importlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
import types
import warnings
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest
from sweep_tools import learner, wait_until

import baselines
from baselines.sweeps.workers import cluster

BRIEF = {"env": "ring-v0", "settings": {"rounds": 50}}
# A learner that writes down what it is, and in which process.
MODULE = """
import os
from pathlib import Path

from netcomm_env.policies import ConstantPolicy

RATE = {rate}


class Agent(ConstantPolicy):
    decay = 1

    def __init__(self, seat, note=""):
        super().__init__()
        Path(note).write_text(f"{code} {{RATE}} {{self.decay}} {{os.getpid()}}")

    def learn(self, transition):
        pass
"""


def sweep_of(on_learn, cases, folder, **options):
    definition = {**BRIEF, "algo": learner(on_learn), "grid": {"case": cases}}
    return baselines.sweep(definition, folder, **{"report": False, **options})


def finished(folder):
    return pd.read_csv(folder / "results.csv").case.tolist()


def causes(result):
    return [result.failures[name].strip().splitlines()[-1] for name in result.missing]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_learner_that_exits_or_dies_fails_only_its_run(workers, tmp_path):
    def misbehave(case):
        if case == "exits":
            sys.exit(0)
        if case == "dies":
            os._exit(3)
        if case == "stopped":
            signal.raise_signal(signal.SIGTERM)

    with pytest.warns(UserWarning, match="3 of 5 runs failed"):
        result = sweep_of(misbehave, ["first", "exits", "dies", "stopped", "last"], tmp_path, workers=workers)
    assert finished(tmp_path) == ["first", "last"]
    exits, dies, stopped = causes(result)
    assert exits == "SystemExit: 0" and "process died" in dies and "told to stop" in stopped


@pytest.mark.slow
def test_a_later_sweep_has_a_new_worker_in_the_present_folder_and_environment(tmp_path, monkeypatch):
    def note(_):
        Path("note").write_text(f"{os.environ['COLOUR']} {os.getpid()}")

    notes = []
    for colour in ("red", "blue"):
        (tmp_path / colour).mkdir()
        monkeypatch.chdir(tmp_path / colour)
        monkeypatch.setenv("COLOUR", colour)
        sweep_of(note, ["a"], "out", workers=1)
        notes.append(Path("note").read_text().split())
    assert [colour for colour, _ in notes] == ["red", "blue"]
    assert len({notes[0][1], notes[1][1], str(os.getpid())}) == 3
    assert not any(psutil.pid_exists(int(process)) for _, process in notes)


def test_a_workers_warnings_reach_the_caller(tmp_path):
    with pytest.warns(RuntimeWarning, match="too steep"):
        sweep_of(lambda _: warnings.warn("too steep", RuntimeWarning, stacklevel=1), ["a"], tmp_path, workers=1)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A module that is found only through `sys.path`, and a function that returns what a run of it saw."""
    (tmp_path / "my_agent.py").write_text(MODULE.format(code="old", rate=1))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_agent")

    def seen(out, workers=1):
        settings = {"rounds": 50, "note": str(tmp_path / "note")}
        definition = {"env": "ring-v0", "algo": module.Agent, "settings": settings}
        assert not baselines.sweep(definition, tmp_path / out, workers=workers, report=False).missing
        return (tmp_path / "note").read_text().rsplit(" ", 1)

    yield module, seen
    del sys.modules["my_agent"]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_sweep_runs_the_learners_file_as_it_is_now(mine):
    module, seen = mine
    assert seen("first")[0] == "old 1 1"
    Path(module.__file__).write_text(MODULE.format(code="newer", rate=1))
    importlib.reload(module)
    assert seen("second")[0] == "newer 1 1"


def test_one_worker_still_runs_a_learner_that_cannot_be_pickled(tmp_path):
    lock = threading.Lock()

    def locking(case):
        with lock:
            if case == "exits":
                sys.exit(1)

    with pytest.warns(UserWarning) as warned:
        sweep_of(locking, ["exits", "stays"], tmp_path, workers=1)
    assert "in this process" in str(warned[0].message) and "1 of 2 runs failed" in str(warned[-1].message)
    assert finished(tmp_path) == ["stays"]


@pytest.mark.slow
def test_one_worker_still_runs_a_learner_that_it_cannot_import(tmp_path, monkeypatch):
    module = types.ModuleType("made_here")
    monkeypatch.setitem(sys.modules, "made_here", module)
    exec(MODULE.format(code="made", rate=1), vars(module))
    definition = {"env": "ring-v0", "algo": module.Agent, "settings": {"rounds": 50, "note": str(tmp_path / "note")}}
    with pytest.warns(UserWarning, match="in this process.*No module named 'made_here'"):
        assert len(baselines.sweep(definition, tmp_path / "out", workers=1, report=False).rows) == 1


@pytest.mark.slow
@pytest.mark.parametrize("daemon", [False, True])
def test_a_sweep_runs_and_ends_inside_another_process(daemon, tmp_path, python):
    code = f"""
import multiprocessing, baselines
process = multiprocessing.get_context("spawn").Process(
    target=baselines.sweep, args=({BRIEF}, "out"), kwargs=dict(workers=1, report=False), daemon={daemon}
)
process.start()
process.join()
"""
    python(f"import os; os.chdir({str(tmp_path)!r})\n" + code, timeout=120)
    assert len(pd.read_csv(tmp_path / "out" / "results.csv")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_worker_ends_with_its_sweep(ending, tmp_path):
    (tmp_path / "script.py").write_text(f"""
import os, pathlib, signal, time, baselines
signal.signal(signal.SIGINT, signal.default_int_handler)
def slow(seat):
    pathlib.Path("id").write_text(str(os.getpid()))
    time.sleep(300)
baselines.sweep({{**{BRIEF}, "algo": slow}}, "out", workers=1)
""")
    note = tmp_path / "id"
    environment = {**os.environ, "PYTHONPATH": str(Path(baselines.__file__).parents[1])}
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, env=environment) as sweep:
        wait_until(lambda: note.exists() and note.read_text())
        worker = psutil.Process(int(note.read_text()))
        assert worker.pid != sweep.pid
        sweep.send_signal(getattr(signal, ending))

        def has_ended():
            try:
                return worker.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        wait_until(has_ended)  # Before the sweep's process is waited for, so while it is still listed.


class Cluster:
    """A scheduler and workers on this machine, each in a process of its own."""

    def __init__(self, folder):
        self.processes, self.folder = [], folder
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", str(folder / "scheduler.json"))
        wait_until(lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").read_text()[-1:] == "}")
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]

    def start(self, kind, *flags):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *flags, *local]
        self.processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def add_worker(self, threads=1):
        return self.start("worker", self.address, "--no-nanny", "--nthreads", str(threads))

    @contextmanager
    def replacing_a_worker(self, threads):
        def replace():
            while not ended.is_set():
                worker = self.add_worker(threads)
                wait_until(lambda: worker.poll() is not None or ended.is_set())  # noqa: B023

        ended, thread = threading.Event(), threading.Thread(target=replace)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def sweep_interrupted_by(self, event):
        """Sweep four runs, of which the third waits for `event` to be called."""
        count, gate, out = self.folder / "count", self.folder / "gate", self.folder / "out"

        def stall(case):
            with count.open("a") as file:
                file.write(case)
            while len(set(count.read_text())) > 2 and not gate.exists():
                time.sleep(0.02)

        def midway():
            wait_until(lambda: len(list(out.glob("runs/*/summary.json"))) == 2)
            event()
            gate.touch()

        threading.Thread(target=midway, daemon=True).start()
        return sweep_of(stall, list("abcd"), out, scheduler=self.address)


@pytest.fixture
def dask(tmp_path):
    pytest.importorskip("distributed")
    started = Cluster(tmp_path)
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_sweep_whose_workers_all_leave_says_so_and_keeps_what_has_finished(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "NOTICE_SECONDS", 0.5)
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 3)
    with pytest.warns(UserWarning) as warned:
        result = dask.sweep_interrupted_by(dask.add_worker().kill)
    notice, ending = (str(item.message) for item in warned[-2:])
    assert "waiting up to 3 seconds" in notice and "2 of 4 runs failed" in ending and "no worker for 3" in ending
    assert len(finished(tmp_path / "out")) == len(result.failures) == 2


@pytest.mark.slow
def test_a_cluster_that_is_empty_for_a_while_is_waited_for(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "NOTICE_SECONDS", 0.5)
    worker = dask.add_worker()

    def replace():
        worker.kill()
        time.sleep(2)
        dask.add_worker()

    with pytest.warns(UserWarning, match="has no worker.*waiting up to 600 seconds"):
        dask.sweep_interrupted_by(replace)
    assert finished(tmp_path / "out") == list("abcd")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_sweep_whose_scheduler_goes_says_so_and_keeps_what_has_finished(ending, dask, tmp_path):
    dask.add_worker()

    def end():
        getattr(dask.scheduler, ending)()
        dask.scheduler.wait()

    with pytest.warns(UserWarning, match="2 of 4 runs failed .the Dask scheduler at .* has gone"):
        result = dask.sweep_interrupted_by(end)
    assert len(finished(tmp_path / "out")) == 2 and all("has gone" in cause for cause in causes(result))


@pytest.mark.slow
def test_dasks_own_timeout_sets_the_wait(dask, tmp_path):
    with (
        pytest.importorskip("dask").config.set({"distributed.scheduler.no-workers-timeout": "1s"}),
        pytest.warns(UserWarning, match="no worker for 1 seconds"),
    ):
        baselines.sweep(BRIEF, tmp_path / "out", scheduler=dask.address)
    assert (tmp_path / "out" / "results.csv").exists()


@pytest.mark.slow
def test_a_learner_that_exits_does_not_end_a_dask_worker(dask, tmp_path):
    worker = dask.add_worker()
    with pytest.warns(UserWarning, match="1 of 2 runs failed .SystemExit: 4"):
        sweep_of(
            lambda case: case == "exits" and sys.exit(4), ["exits", "stays"], tmp_path / "out", scheduler=dask.address
        )
    assert finished(tmp_path / "out") == ["stays"] and worker.poll() is None


@pytest.mark.slow
def test_a_run_that_kills_its_dask_worker_fails_alone(dask, tmp_path):
    count = tmp_path / "deaths"

    def misbehave(case):
        if case == "dies":
            with count.open("a") as file:
                file.write("x")
            os._exit(3)
        time.sleep(0.005)  # So that it is under way on the other thread.

    with dask.replacing_a_worker(threads=2), pytest.warns(UserWarning, match="1 of 3 runs failed .its worker died 3"):
        sweep_of(misbehave, ["dies", "beside", "behind"], tmp_path / "out", scheduler=dask.address)
    assert finished(tmp_path / "out") == ["beside", "behind"]
    assert count.read_text() == "xxx"


@pytest.mark.slow
def test_no_reply_is_paid_for_twice_when_a_dask_worker_dies_or_a_run_fails(dask, tmp_path):
    calls = tmp_path / "calls"

    def model(prompt):
        with calls.open("a") as file:
            file.write("x")
        if calls.stat().st_size == 6:
            os._exit(3)
        return "Ada"

    def sweep(max_calls):
        settings = {"model": model, "rounds": 8, "n_agents": 3, "name_list": ["Ada", "Bo"], "max_calls": max_calls}
        definition = {"env": "naming-clique-v0", "algo": "language-model", "settings": settings}
        return baselines.sweep(definition, tmp_path / "out", scheduler=dask.address, report=False)

    with dask.replacing_a_worker(threads=1):
        with pytest.warns(UserWarning, match="max_calls is 9"):
            sweep(9)
        assert calls.stat().st_size == 9 + 1  # The call that was under way is made again.
        assert sweep(999).rows[0]["model_calls"] + 1 == calls.stat().st_size
