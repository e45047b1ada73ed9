import json
import shutil

import pandas as pd
import pytest

from baselines.analysis import analyze_csv
from baselines.training import train
from netcomm_env.metrics import evaluate

HEADER = "speaker,listener,message,speaker_action,listener_action\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    options = {"rounds": 600, "n_agents": 4, "n_messages": 3, "window": 50}
    return train("ring-v0", out=tmp_path_factory.mktemp("trained") / "run", keep=["log"], **options)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(HEADER + "Ann,Bob,0,1,1\n\nBob,Cy,4,0,1\n")
    return tmp_path / "log.csv"


@pytest.mark.slow
def test_a_csv_with_named_agents_gives_the_known_metrics(command, data, tmp_path):
    rounds = pd.read_csv(data / "ring.csv.gz")
    rounds[["speaker", "listener"]] = "agent " + rounds[["speaker", "listener"]].astype(str)
    rounds.iloc[:, ::-1].rename(columns=str.upper).to_csv("log.csv", sep=";", decimal=",")
    status, output, _ = command("analyze", "log.csv", "--n-messages", 4, "--n-actions", 4, "--json", "--out", "out")
    found, known = json.loads(output)["metrics"], json.loads((data / "ring.json").read_text())
    assert status == 0
    for estimator, prefix in [("paper", ""), ("published", "published_")]:
        assert {key: found[prefix + key] for key in known[estimator]} == pytest.approx(known[estimator], abs=1e-6)
    assert (tmp_path / "out" / "dialects.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_run_gives_its_own_metrics_and_is_left_alone(command, run, tmp_path):
    before = {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}
    (tmp_path / "runs" / "run-analysis").mkdir(parents=True)
    result = json.loads(command("analyze", run.folder, "--json")[1])
    assert result["settings"] == {"rounds": 600, "n_agents": 4, "n_messages": 3, "n_actions": 4, "window": 50}
    published = evaluate(run.log(), estimator="published", window=50, n_messages=3)
    known = run.metrics | {f"published_{key}": value for key, value in published.items()}
    shown = {key: float("nan") if value is None else value for key, value in result["metrics"].items()}
    assert shown == pytest.approx({key: known[key] for key in shown}, abs=1e-6, nan_ok=True)
    assert shown.keys() >= run.metrics.keys()
    assert (tmp_path / "runs" / "run-analysis-2" / "dictionaries.png").exists()
    assert {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("name", ["rounds.safetensors", "graph.json"])
def test_a_run_without_its_log_or_graph_shows_the_summary(command, refusal, run, tmp_path, name):
    shutil.copytree(run.folder, "lean", ignore=shutil.ignore_patterns(name))
    output = command("analyze", "lean")[1]
    assert f"stored summary, with no new pictures: the run has no {name}" in output
    assert f"{run.metrics['success']:.3f}" in output
    assert not (tmp_path / "runs").exists()
    assert "another window" in refusal("analyze", "lean", "--window", 5)
    assert "nothing to write to out" in refusal("analyze", "lean", "--out", "out")


def test_sizes_are_stated_and_never_inferred(command, refusal, log):
    for sizes in ([], ["--n-messages", 5], ["--n-actions", 4]):
        assert "pass --n-messages and --n-actions" in refusal("analyze", log, *sizes)
    assert "line 4: message 4 is outside 0 to 3" in refusal("analyze", log, "--n-messages", 4, "--n-actions", 4)
    log.write_text(log.read_text().replace("speaker,", "who,"))
    sizes = ["--n-messages", 5, "--n-actions", 2]
    assert "--columns speaker=NAME" in refusal("analyze", log, *sizes)
    printed = command("analyze", log, *sizes, "--columns", "speaker=who")[1]
    assert "2 rounds of 3 agents, with 5 messages and 2 actions" in printed


def test_a_graph_is_matched_by_name_or_else_by_position(log, tmp_path):
    graph = tmp_path / "graph.csv"
    graph.write_text("Di,Cy\nCy,Ann\nAnn,Bob\n")
    findings = analyze_csv(log, n_messages=5, n_actions=4, graph=graph)
    assert (findings.settings["n_agents"], findings.metrics["success"]) == (4, 0.5)
    assert findings.notes[-1].endswith(f"no edge in {graph}: 1.")
    log.write_text(HEADER + "agent_0,agent_1,0,1,1\n")
    assert "taken as positions" in analyze_csv(log, n_messages=4, n_actions=4, graph=graph).notes[-1]
    log.write_text(HEADER + "Ann,Zed,0,1,1\n")
    with pytest.raises(ValueError, match="agent 'Zed' is not a node"):
        analyze_csv(log, n_messages=4, n_actions=4, graph=graph)


def test_a_round_against_an_arc_is_noted(log, tmp_path):
    graph = tmp_path / "graph.csv"
    graph.write_text("source,target\nAnn,Bob\nCy,Bob\n")  # In the log, Bob speaks to Cy.
    assert not any("Pairs that met" in note for note in analyze_csv(log, n_messages=5, n_actions=4, graph=graph).notes)
    notes = analyze_csv(log, n_messages=5, n_actions=4, graph=graph, directed=True).notes
    assert notes[-1].endswith(f"no arc from the speaker to the listener in {graph}: 1.")


def test_refusals(refusal, run, tmp_path):
    assert "absent.csv" in refusal("analyze", "absent.csv")
    assert "not a run folder" in refusal("analyze", tmp_path)
    assert "--n-actions is for a CSV" in refusal("analyze", run.folder, "--n-actions", 5)
    assert "a run's own pictures" in refusal("analyze", run.folder, "--out", run.folder / "pictures")
    assert "window must be at least 1" in refusal("analyze", run.folder, "--window", 0)
