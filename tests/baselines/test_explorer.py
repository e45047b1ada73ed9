"""The explorer, as a reader uses it in a browser, and the dictionary behind it."""

import json
import re
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from gymnasium.spaces import MultiDiscrete, Text
from language_tools import imitate
from signalling import Signalling

import baselines
import netcomm_env
from netcomm_env import Gloss
from netcomm_env.wrappers import RecordMetrics

RUNS = Path(__file__).parents[1] / "data" / "runs"
ANN = "</script><b>Ann"
QUICK = {"curve_points": 2, "test_points": 2, "keep": ["log"]}
TINY = {"hidden_sizes": (8,), "batch_size": 50, "rounds": 200}
GAMES = {
    "ring-v0": {"rounds": 4000},
    "naming-clique-v0": {"rounds": 400},
    "referential-ring-v0": {"algo": "gumbel", "n_agents": 3, "held_out": 0.2, "length_cost": 0.01, **TINY},
    "pattern-v0": {"algo": "codebook", "n_patterns": 64, "stepwise": True, "length_cost": 0.01},
    "dialogue-ring-v0": {"n_agents": 3, **TINY},
    "negotiation-v0": TINY,
    "colours-v0": {"vocab_size": 3, **TINY},
    "signalling-ring-v0": {"algo": "tabular-q", "n_agents": 4, "rounds": 2000, "message_noise": 0.1},
}


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, command):
    """Open a run's explorer, and fail on any word in the console or any request but that for the page."""
    pages, faults = [], []

    def open_page(folder, width=1280):
        status, printed, _ = command("explore", folder)
        assert (status, printed.strip()) == (0, str(folder / "explorer.html"))
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}))
        page.set_default_timeout(10_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.endswith("explorer.html") or faults.append(request.url))
        page.goto((folder / "explorer.html").as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(autouse=True)
def brief_tests(monkeypatch):
    monkeypatch.setattr("netcomm_env.evaluation.base.PROBED_ROUNDS", 900)
    monkeypatch.setattr("netcomm_env.evaluation.base._TESTED_ROUNDS", 900)


def rows(page, table):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.eval_on_selector_all(f"#{table} tbody tr", script)


def tokens(page, selector):
    return " ".join(page.locator(f"{selector} .token").all_text_contents())


@pytest.mark.slow
@pytest.mark.parametrize("id", GAMES)
def test_each_part_shows_the_runs_own_values(id, visit, tmp_path):
    run = baselines.train(id, out=tmp_path, **QUICK, **GAMES[id])
    page, sample, lexicon = visit(tmp_path), run.behaviour(), run.lexicon()
    point, first = sample["points"][-1], lexicon[lexicon.turn == lexicon.turn.min()]

    *name, value = page.evaluate("document.getElementById('value').firstChild.data").split()
    assert value == f"{run.curves['_'.join(name)][-1]:.2f}" and "chance" in page.text_content("#chance")

    node = 0
    if (tmp_path / "cross_play.json").exists():
        page.click(f"#node-{(node := 2)}")
        shown = {int(row[0]): float(row[3]) for row in rows(page, "understands")}
        stored = json.loads((tmp_path / "cross_play.json").read_text())["cross_play"][node]
        assert [shown[other] for other in sorted(shown)] == pytest.approx(stored, abs=0.0056)
        assert page.input_value("#first") == page.input_value("#speaker") == "2"

    own = first[first.agent == str(node)]
    entry = own.sort_values("share").iloc[-1]
    page.fill("#search", entry.meaning)
    names = entry.meaning, re.sub("^#.*, ", "", entry.meaning)  # A colour is no text.
    [place] = [at for at, row in enumerate(rows(page, "speaking")) if row[0].split(" (")[0].strip() in names]
    if entry.has_code:
        assert tokens(page, f"#speaking tbody tr:nth-child({place + 1}) td:nth-child(2)").startswith(entry.message)
    page.fill("#search", "no such meaning")
    assert rows(page, "speaking") == rows(page, "listening") == []
    page.fill("#search", "")
    before = rows(page, "speaking")
    page.click("#sort-0")
    assert len(before) == 200 or rows(page, "speaking") == before[::-1]
    assert rows(page, "listening")

    scores, players = np.array(point["rounds"]["score"]), np.array(point["rounds"]["players"])
    is_binary, chance = set(scores) <= {0, 1}, sample["chance"][sample["score_name"]]
    is_good = scores > (0.5 if is_binary else (chance + scores.max()) / 2)
    page.select_option("#outcome", index=1)
    assert page.text_content("#found") == f"{is_good.sum():,} rounds"
    if node:
        page.select_option("#pair", label="0 with 1")
        assert page.text_content("#found") == f"{(is_good & (players == [0, 1]).all(axis=1)).sum():,} rounds"

    said = page.text_content("#answer")
    other = page.locator("#token-0 option:not([selected])").last.text_content()
    page.select_option("#token-0", label=other)
    assert tokens(page, "#answer").startswith(other) and "→" in said
    page.click("#undo")
    assert page.text_content("#answer") == said

    for turn in range(1, len(sample["exchanges"])):
        page.select_option("#turn", index=turn)
        assert "does not cover" not in page.text_content("#try")
    assert f"costs {run.metrics['channel_gain']:z.2f}" in page.text_content("#channel")
    page.press("#slider", "Home")
    assert page.text_content("#round") == f"round {sample['points'][0]['round']:,}"
    assert ("only at its end" in page.text_content("#try")) == (len(sample["points"]) > 1)


@pytest.mark.slow
def test_a_run_with_pictures_can_be_tried_along_the_way(visit, tmp_path):
    run = baselines.train("ring-v0", "fixed-code", rounds=400, out=tmp_path, curve_points=2, test_points=2)
    page = visit(run.folder)
    page.press("#slider", "Home")
    page.select_option("#token-0", label="3")
    assert page.text_content("#round") == "round 200" and "action 3" in page.text_content("#answer")


@pytest.mark.slow
def test_try_it_and_the_dictionary_give_what_the_loaded_agents_do(visit, tmp_path):
    run = baselines.train("referential-ring-v0", "gumbel", n_agents=3, rounds=15_000, out=tmp_path, **QUICK)
    page, agents, game = visit(tmp_path), baselines.load(tmp_path), netcomm_env.make("referential-v0").game
    labels = game.table.labels.tolist()
    for row in run.lexicon().itertuples():
        seen = game.table.features[labels.index(row.meaning.replace(",", ""))]
        assert " ".join(map(str, agents[f"speaker_{row.agent}"].act(seen))) == row.message
    assert len(run.lexicon()) == 3 * 32
    page.select_option("#speaker", "1"), page.select_option("#listener", "2")
    picks = set()
    for token in range(8):
        page.select_option("#token-1", str(token))
        picked, among = page.locator("#answer .thing").all_text_contents()
        candidates = np.array([[labels.index(label) for label in among.split(" · ")]])
        seen = game.listener_view(np.array([tokens(page, "#answer").split()], int), candidates)[0]
        assert labels[candidates[0, agents["listener_2"].act(seen)]] == picked.replace(",", "")
        picks.add(picked)
    assert len(picks) > 1


@pytest.mark.slow
def test_a_fixed_code_is_shown_exactly_and_random_agents_have_none(visit, tmp_path):
    fixed = baselines.train("ring-v0", "fixed-code", rounds=400, out=tmp_path / "fixed", **QUICK)
    page, code = visit(fixed.folder), [[f"action {n}", str(n), str(n), ""] for n in range(4)]
    assert rows(page, "speaking") == code and {row[2] for row in rows(page, "understands")} == {"dialect A"}
    assert [row[:2] for row in rows(page, "listening")] == [[str(n), f"action {n}"] for n in range(4)]
    lexicon = fixed.lexicon()
    assert len(lexicon) == 40 and lexicon.has_code.all() and (lexicon.meaning == "action " + lexicon.message).all()

    random = baselines.train("ring-v0", "random", rounds=400, out=tmp_path / "random", **QUICK)
    page = visit(random.folder)
    assert {row[1] for row in rows(page, "speaking")} == {"no fixed message"}
    assert {row[2] for row in rows(page, "understands")} == {"no code"}
    assert not random.lexicon().has_code.any() and not random.lexicon(200).has_code.any()
    assert not baselines.train("referential-v0", "random", rounds=9, out=tmp_path / "pair").lexicon().has_code.any()


@pytest.mark.slow
def test_a_name_stays_text_and_the_page_works_by_keyboard_on_a_phone(visit, tmp_path):
    graph = nx.cycle_graph([ANN, "Bo {{ 1 }}", "<!--<script>", "Di"])
    baselines.train("graph-v0", "fixed-code", graph=graph, rounds=400, out=tmp_path, **QUICK)
    page = visit(tmp_path, width=360)
    assert {*page.locator("#first option").all_text_contents()} == {*graph} and page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.press("Tab"), page.keyboard.press("ArrowLeft")
    assert page.text_content("#round") == "round 200"
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.get_attribute("#node-2", "aria-pressed") == "true"
    assert page.evaluate("document.activeElement.id") == "node-2"
    assert page.locator("#node-2 text").first.text_content() == "A"  # A letter says what the colour does.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "options", "told"),
    [
        ("ring-v0", {"algo": "fixed-code", "n_agents": 10_000}, "of the 10,000 nodes"),
        ("referential-v0", {"algo": "random", "attributes": (100, 100)}, "a sample of 400 situations"),
    ],
)
def test_a_large_run_says_what_it_sampled(id, options, told, visit, tmp_path):
    baselines.train(id, rounds=200, out=tmp_path, **QUICK, **options)
    assert told in visit(tmp_path).text_content("#sampled") and (tmp_path / "explorer.html").stat().st_size < 6e6


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder", [f"format-{number}/{name}" for number in (1, 2, 3) for name in ("network", "pattern")]
)
def test_an_older_folder_shows_its_log(folder, visit, tmp_path):
    run = baselines.read_run(shutil.copytree(RUNS / folder, tmp_path / "run"))
    page, log = visit(run.folder), run.log()
    assert "shows its log" in page.text_content("#sampled") and "nothing to try" in page.text_content("#try")
    said = log["message"][-1500:][log.get("speaker", log.get("describer"))[-1500:] == 0]
    assert {*run.lexicon().query("agent == '0'").message} == {" ".join(map(str, np.ravel(each))) for each in said}
    assert rows(page, "speaking") and page.locator("li.round").count()


@pytest.mark.slow
def test_a_run_with_no_sample_or_no_known_game_shows_its_log(visit, tmp_path, monkeypatch, refusal):
    named = baselines.train("naming-clique-v0", "language-model", model=imitate, rounds=60, out=tmp_path / "model")
    assert (named.folder / "explorer.html").exists() and rows(visit(named.folder), "speaking")
    run = baselines.train("signalling-ring-v0", "tabular-q", rounds=500, out=tmp_path / "own", **QUICK)
    monkeypatch.setattr("netcomm_env.registry._entries", {})
    assert "shows its log" not in visit(run.folder).text_content("#sampled")
    (run.folder / "behaviour.json").unlink()
    assert "which role has which turn" in visit(run.folder).text_content("#sampled")
    (run.folder / "rounds.safetensors").unlink()
    assert "kept no log" in refusal("explore", run.folder)


def test_a_resumed_run_keeps_the_same_sample_and_sampling_changes_no_metric(tmp_path):
    options = {"id": "signalling-ring-v0", "algo": "tabular-q", "n_agents": 3, "keep": ["checkpoint", "log"]}
    options |= {"rounds": 600, "curve_points": 3, "test_points": 3}
    whole = baselines.train(out=tmp_path / "whole", **options)
    np.testing.assert_equal(baselines.train(**options).curves, whole.curves)

    def interrupt(trainer, until, advance=baselines.runs.driver.Driver.advance):
        if trainer.position >= 400:
            raise KeyboardInterrupt
        advance(trainer, until)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("baselines.runs.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr("baselines.runs.driver.Driver.advance", interrupt)
        baselines.train(out=tmp_path / "parts", **options)
    parts = baselines.train(out=tmp_path / "parts", resume=True, **options)
    assert parts.behaviour() == whole.behaviour() and len(whole.behaviour()["points"]) == 3


@pytest.mark.slow
def test_a_sweeps_report_links_to_the_explorers_that_exist(tmp_path, command):
    found = baselines.sweep(
        {"env": "ring-v0", "algo": "random", "seeds": 2, "settings": {"rounds": 50}}, tmp_path, workers=1
    )
    assert "explorer.html" not in (tmp_path / "report.html").read_text()
    command("explore", tmp_path / "runs" / found.rows[1]["run"]), command("report", tmp_path)
    assert (tmp_path / "report.html").read_text().count("explorer.html") == 1


class Shapes(Signalling):
    def observation_space(self, role):
        return MultiDiscrete([3, 3])

    action_space = observation_space

    def deal(self, rng, count):
        return {"state": rng.integers(3, size=(count, 2))}

    def rewards(self, rounds):
        return [(rounds.actions[1] == rounds["state"]).all(axis=1)] * 2

    def gloss(self, turn, rounds):
        colour, shape = (rounds.actions[1] if turn else rounds["state"]).T
        return Gloss(
            {"colour": np.array(["#ff0000", "#00ff00", "#0000ff"])[colour], "shape": np.array([ANN, "b", "c"])[shape]}
        )


class Spelled(Shapes):
    def observation_space(self, role):
        return MultiDiscrete([3, 3]) if role == "sender" else Text(9, charset="abc012 ")

    def action_space(self, role):
        return self.observation_space("receiver" if role == "sender" else "sender")


netcomm_env.register("shapes", Shapes)
netcomm_env.register("spelled-shapes", Spelled)


@pytest.mark.parametrize(
    ("id", "speak", "expected"),
    [
        ("shapes-v0", lambda seen: seen, (1, 1)),
        ("spelled-shapes-v0", lambda seen: f"{'abc'[seen[0]]} {seen[1]}", (1, 1)),
        # The code of a Latin square: objects that share a value share no token.
        ("shapes-v0", lambda seen: np.array([seen.sum(), seen @ [1, 2]]) % 3, (-1, 0)),
    ],
)
def test_a_gloss_brings_the_measures_of_compositionality(id, speak, expected):
    env = RecordMetrics(netcomm_env.make(id, max_cycles=150))
    list(netcomm_env.play(env, {"sender_0": speak, "receiver_0": lambda seen: [0, 0]}, seed=0))
    found = env.metrics()
    assert (found["topographic_similarity"], found["positional_disentanglement"]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.slow
def test_a_users_gloss_shows_colours_as_colours_and_words_as_text(visit, tmp_path):
    run = baselines.train("shapes-v0", "tabular-q", rounds=300, out=tmp_path, **QUICK)
    page = visit(tmp_path)
    colours = page.eval_on_selector_all("#speaking .swatch", "all => all.map(each => each.style.backgroundColor)")
    assert sorted(colours) == sorted(["rgb(255, 0, 0)", "rgb(0, 255, 0)", "rgb(0, 0, 255)"] * 3)
    assert ANN in page.text_content("#speaking") and "greedy_topographic_similarity" in run.metrics


@pytest.mark.parametrize(
    ("given", "cause"), [({"a": [1]}, "must return netcomm_env.Gloss"), (Gloss({"a": [1]}), "a row")]
)
def test_a_faulty_gloss_is_named(given, cause):
    with pytest.raises(ValueError, match=cause):
        netcomm_env.check_game(type("Faulty", (Shapes,), {"gloss": lambda *_: given}))


def test_a_muted_run_says_so_and_a_sweep_points_to_its_runs(command, refusal, tmp_path):
    baselines.train("ring-v0", "fixed-code", message_noise=1, rounds=100, out=tmp_path, **QUICK)
    assert "This run is muted" in Path(command("explore", tmp_path)[1].strip()).read_text()
    assert "is a sweep: give one of" in refusal("explore", RUNS / "format-3" / "sweep")
