"""A folder can be published: it holds no key and no absolute path, and a user's large arrays are not JSON."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import baselines

QUICK = {"rounds": 20, "n_agents": 2, "window": 5, "curve_points": 1}
KEY = "fake-key-0123456789"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files_holding(text, folder="."):
    return [path.name for path in Path(folder).rglob("*") if path.is_file() and str(text).encode() in path.read_bytes()]


class Agent:
    def __init__(self, seat, api_key="", token=None, openai_key=None, option=None):
        self.api_key, self.option = api_key, option
        if str(option) == "fail":
            raise RuntimeError(f"the server refused {api_key} in {Path.cwd() / 'keys.txt'}")

    def act(self, observation):
        return 0

    def state(self):
        return {"nothing": np.zeros(1)}

    def learn(self, _):
        pass

    restore = learn


@dataclass
class Client:
    password: str


def train(out="run", **options):
    return baselines.train("ring-v0", Agent, out=out, keep=["checkpoint"], **QUICK | options)


@pytest.mark.parametrize(
    "options",
    [
        {"api_key": KEY},
        {"token": KEY},
        {"openai_key": KEY},
        {"option": {"headers": {"Authorization": f"Bearer {KEY}"}, "X-Api-Key": KEY}},
        {"option": ({"clientSecret": KEY.encode()},)},
        {"option": {"auth": ("ann", KEY)}},
        {"option": Client(KEY)},
        {"option": partial(Client, password=KEY)},
        {"option": f"https://ann:{KEY}@example.org/v1"},
        {"option": f"https://example.org/v1?version=2&api_key={KEY}"},
        {"option": ["--login", f"sk-{KEY}"]},
        {"algos": {0: {"algo": Agent, "api_key": KEY}}},
    ],
    ids=range(12),
)
def test_a_folder_holds_no_key_and_asks_for_it_again(options):
    train(**options)
    assert files_holding(KEY) == []
    with pytest.raises(ValueError, match="holds another run"):
        train(resume=True)
    assert train(resume=True, rounds=40, **options).curves["round"] == [20, 40]


def test_a_key_from_the_environment_is_known_under_any_name(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    train(option=f"log in with {KEY}")
    assert files_holding(KEY) == []


def test_a_new_key_is_the_same_run_and_load_takes_it():
    train(api_key=KEY)
    train(api_key="another-key", resume=True)
    with pytest.raises(ValueError, match="pass `api_key` again"):
        baselines.load("run", Agent)
    assert baselines.load("run", Agent, api_key=KEY)["agent_0"].api_key == KEY
    assert baselines.load("run", partial(Agent, api_key=KEY))["agent_0"].api_key == KEY


def test_a_games_secret_word_is_withheld_and_still_tells_runs_apart():
    train(option={"secret": "apple"})
    with pytest.raises(ValueError, match="its option has changed"):
        train(option={"secret": "pear"}, resume=True)


@pytest.mark.parametrize(
    "option",
    [{"eos_token": "<|endoftext|>", "token": 3, "sort_key": "reward", "max_tokens": 9}, "a/b.csv", "/", "yes /no/ 1/2"],
)
def test_ordinary_values_come_back(option):
    train(option=option)
    assert baselines.load("run", Agent)["agent_0"].option == option


@pytest.mark.parametrize(
    "form", [Path, str, "--weights {}".format, "file://{}".format, lambda path: {str(path): [path]}]
)
def test_a_folder_holds_no_absolute_path_and_still_tells_two_apart(form, tmp_path):
    train(option=form(tmp_path / "one" / "data.csv"))
    assert files_holding(tmp_path) == []
    train(option=form(tmp_path / "one" / "data.csv"), resume=True)
    with pytest.raises(ValueError, match="its option has changed"):
        train(option=form(tmp_path / "two" / "data.csv"), resume=True)


def test_a_run_that_started_from_an_absolute_path_resumes_without_it(tmp_path):
    train("runs/first"), train("runs/second", start_from=tmp_path / "runs" / "first")
    assert files_holding(tmp_path) == []
    assert train("runs/second", resume=True, rounds=40).curves["round"] == [20, 40]


@pytest.mark.slow
def test_a_sweep_and_a_comparison_hold_no_key_and_no_absolute_path(tmp_path):
    (tmp_path / "ties.csv").write_text("source,target\nAnn,Bob\nBob,Cy\n")
    grid = {"graph": [tmp_path / "ties.csv"], "option": ["fail", str(tmp_path / "data")], "api_key": [KEY]}
    definition = {"env": "graph-v0", "algo": Agent, "settings": {"rounds": 20}, "grid": grid}
    for _ in range(2):
        with pytest.warns(UserWarning, match="1 of 2 runs failed"):
            result = baselines.sweep(definition, tmp_path / "sweep", workers=1)
    assert "the server refused *** in keys.txt" in str(result.failures)
    baselines.compare(tmp_path / "sweep").write(tmp_path / "comparison")
    assert files_holding(KEY) == files_holding(tmp_path) == files_holding(Path(baselines.__file__).parent) == []


NUMBERS = np.random.default_rng(0).random((40, 100))


@pytest.mark.parametrize(
    "option",
    [
        NUMBERS.astype(np.float32),
        NUMBERS.tolist(),
        list(range(5000)),
        [row[: 60 + at] for at, row in enumerate(NUMBERS)],
        {0: (NUMBERS > 0.5, 1)},
    ],
    ids=range(5),
)
def test_a_large_array_is_kept_as_safetensors_and_comes_back_with_its_type(option):
    train(option=option)
    assert Path("run/config.json").stat().st_size < 5000 and list(Path("run").glob("arrays-*.safetensors"))
    with np.printoptions(threshold=10**6, precision=17):
        assert repr(baselines.load("run", Agent)["agent_0"].option) == repr(option)
    train(resume=True)
    with pytest.raises(ValueError, match="its option"):
        train(resume=True, option=NUMBERS)


def test_a_large_table_is_not_listed_either():
    train(option=pd.DataFrame(NUMBERS))
    assert Path("run/config.json").stat().st_size < 5000


def test_own_objects_come_back_without_their_file():
    np.save("objects.npy", NUMBERS.astype(np.float32))
    options = {"rounds": 10, "out": "run", "curve_points": 1, "keep": []}
    run = baselines.train("referential-v0", "random", objects="objects.npy", **options)
    assert len(json.dumps(run.config)) < 5000
    Path("objects.npy").unlink()
    assert baselines.train("referential-v0", resume=True, **options).summary == run.summary


def test_start_from_gives_each_person_their_own_agent():
    def trained(name, rows, **options):
        Path(f"{name}.csv").write_text("source,target\n" + rows)
        run = baselines.train("graph-v0", graph=f"{name}.csv", out=name, rounds=200, curve_points=1, keep=[], **options)
        weights = load_file(run.folder / "weights.safetensors")
        return {
            person: [weights[key].tolist() for key in sorted(weights) if key.startswith(f"agent_{node}/")]
            for node, person in run.graph().nodes(data="name")
        }

    first = trained("first", "Ann,Bob\nBob,Cy\nCy,Di\n")
    assert trained("second", "Cy,Di\nAnn,Bob\nBob,Cy\n", start_from="first", frozen=[0, 1, 2, 3]) == first
    with pytest.raises(ValueError, match="nobody called 'Ed'"):
        trained("third", "Ann,Bob\nBob,Cy\nCy,Ed\n", start_from="first")


def test_a_seat_that_was_trained_on_a_gpu_loads_anywhere():
    algos = {"agent_0": {"algo": "general-dqn", "device": "cpu:0"}}
    baselines.train("ring-v0", "random", algos=algos, out="run", keep=[], **QUICK)
    assert baselines.load("run")["agent_0"].options.device == "cpu"
