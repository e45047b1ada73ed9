"""A run's key numbers, their chance levels and ceilings, and the muted control."""

import itertools
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import baselines
import netcomm_env
from netcomm_env import Config, Meaning
from netcomm_env.evaluation.base import Evaluation
from netcomm_env.evaluation.policies import frozen_policies
from netcomm_env.evaluation.probing import probe_agents
from netcomm_env.games.coordination import Coordination
from netcomm_env.policies import FixedCode


class Guessing(netcomm_env.Game):
    turns = ("sender", "receiver")
    messages = (0,)

    def observation_space(self, role):
        return Discrete(3)

    def action_space(self, role):
        return Discrete(3)

    def deal(self, rng, count):
        return {"state": rng.integers(3, size=count)}

    def observe(self, turn, rounds):
        return rounds["state"] if turn == 0 else rounds.heard[0]

    def rewards(self, rounds):
        return (rounds.actions[1] == rounds["state"],) * 2

    def metrics(self, rounds):
        return {"hits": np.mean(rounds.actions[1] == rounds["state"])}


class Explained(Guessing):
    def metrics(self, rounds):
        return super().metrics(rounds) | {"luck": 0}

    def metric_meanings(self):
        return {"hits": Meaning("[bold]states\x1b[2J named", chance=1 / 3, ceiling=1), "lukk": Meaning("a slip")}


class Doubled(Coordination):
    def rewards(self, rounds):
        return 2 * super().rewards(rounds)


netcomm_env.register("guessing", Guessing)
netcomm_env.register("explained", Explained, on_graphs=False)
netcomm_env.register("doubled-pay", Doubled)
QUICK = {"rounds": 3000, "window": 500, "curve_points": 8, "test_points": 8}
STAG_HUNT = {"payoffs": [[4, 0], [3, 2]], "n_actions": 2}


def frames(id, **options):
    """Return the meanings that need no run."""
    names = ["success", "muted_success"] if "referential" in id else ["greedy_reward", "greedy_success"]
    return Evaluation(Config.of(id, **options)).key_numbers(dict.fromkeys(names, 0.0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("ring-v0", {}),
        ("ring-v0", {"n_actions": 3, "history": 5, "penalty_weight": 2, "message_noise": 0.3}),
        ("ring-v0", {"payoffs": [[1, 0], [0.75, 0.5]], "n_actions": 2}),
        ("referential-v0", {"n_candidates": 3, "held_out": 0.25}),
        ("referential-v0", {"task": "reconstruct", "attributes": (2, 3)}),
        ("naming-ring-v0", {"form": "matching", "n_names": 3, "window": 5000}),
    ],
)
def test_random_agents_score_the_chance_level(id, options):
    more = {"window": 2000} if id == "ring-v0" else {}
    run = baselines.train(id, "random", rounds=6000, curve_points=1, test_points=0, **more, **options)
    levels = {name: about["chance"] for name, about in run.summary["key_numbers"].items()}
    levels = {name: level for name, level in levels.items() if level is not None and "topographic" not in name}
    assert len(levels) >= (1 if "naming" in id else 2)
    assert id != "ring-v0" or "greedy_reward" in levels
    assert {name: run.metrics[name] for name in levels} == pytest.approx(levels, abs=0.035)


def test_the_chance_level_of_the_reward_counts_the_penalty():
    # With two actions and a history of two, half of all actions repeat the one before, and cost 1 - 1/2.
    run = baselines.train("ring-v0", "random", rounds=200, n_actions=2, history=2, curve_points=1, test_points=0)
    assert run.summary["key_numbers"]["greedy_reward"]["chance"] == pytest.approx(0.5 - 0.25)


@pytest.mark.parametrize("options", [{}, {"message_noise": 0.4}, {"n_messages": 2}, {"n_actions": 2}])
def test_a_perfect_code_reaches_the_ceiling_of_the_gain(options):
    run = baselines.train("ring-v0", "fixed-code", rounds=1000, curve_points=1, test_points=0, **options)
    ceiling = run.summary["key_numbers"]["channel_gain"]["ceiling"]
    assert run.metrics["channel_gain"] == pytest.approx(ceiling, abs=0.025)  # Three standard errors of 6,400 rounds.


def test_the_short_tests_along_the_curves_do_not_shrink_the_gain():
    # A pair plays 16 rounds here, so a scrambling that could keep a round's own message would give 0.70.
    simulation, gains = netcomm_env.make("ring-v0").simulation, []
    simulation.reset(0)
    for seed in range(100):
        agents = frozen_policies(simulation, FixedCode(), netcomm_env.make("ring-v0"), seed=seed)
        gains.append(probe_agents(agents, simulation.game, 64, final=False).metrics()["channel_gain"])
    assert np.mean(gains) == pytest.approx(0.75, abs=0.016)  # Three standard errors of 6,400 rounds.


@pytest.mark.parametrize(
    ("options", "ceiling"),
    [
        ({"coordination_reward": 3}, 3),
        ({"message_noise": 0.5}, None),
        ({"message_noise": 0.5, "penalty_weight": 0}, 1),
        ({"n_messages": 2}, None),
        (STAG_HUNT, None),
        (STAG_HUNT | {"penalty_weight": 0}, 4),
        ({"payoffs": [[3, 0], [5, 1]], "n_actions": 2, "penalty_weight": 0}, None),
    ],
)
def test_the_reward_has_a_ceiling_only_where_it_can_be_reached(options, ceiling):
    assert frames("ring-v0", **options)["greedy_reward"].ceiling == ceiling


class TwoSided:
    explore = False

    def __init__(self, seat):
        self.side = seat.number % 2

    def act(self, observation):
        return self.side ^ int(observation[0])

    def learn(self, transition):
        pass


def test_an_even_ring_says_what_needs_no_channel():
    options = {"rounds": 4000, "curve_points": 1, "test_points": 0, "message_noise": 1}
    run = baselines.train("ring-v0", TwoSided, **options)
    (said,) = (note for note in run.summary["notes"] if "no channel" in note)
    assert float(said.split("reward of ")[1][:4]) == pytest.approx(run.metrics["greedy_reward"], abs=0.015)
    odd = baselines.train("ring-v0", "random", rounds=10, n_agents=9, curve_points=1)
    assert "no channel" not in " ".join(odd.summary["notes"])


@pytest.mark.parametrize("n_messages", [1, 2, 4, 6])
def test_the_referential_ceiling_is_the_best_of_all_codes(n_messages):
    deals = [(target, shown) for shown in itertools.combinations(range(6), 3) for target in shown]
    codes = itertools.combinations_with_replacement(range(n_messages), 6)
    best = max(np.mean([1 / sum(code[o] == code[target] for o in shown) for target, shown in deals]) for code in codes)
    options = {"attributes": (2, 3), "n_candidates": 3, "vocab_size": n_messages, "message_length": 1}
    assert frames("referential-v0", **options)["success"].ceiling == pytest.approx(best)


def test_the_referential_ceiling_follows_the_noise_and_the_task():
    assert frames("referential-v0", message_noise=0.5)["success"].ceiling is None
    assert frames("referential-v0", message_noise=1)["success"].ceiling == pytest.approx(0.2)
    assert frames("referential-v0", task="reconstruct", vocab_size=3)["success"].ceiling == 9 / 32
    assert frames("referential-v0", task="reconstruct", vocab_size=3, length_cost=0.1)["success"].ceiling == 13 / 32


def test_the_copy_of_a_pattern_is_no_ceiling():
    # Other dots may score better than those on the pattern, and no short message carries a copy.
    metrics = {"reward": 0.5, "blind_reward": 0.1, "copy_reward": 0.9, "gap_closed": 0.5}
    found = Evaluation(Config.of("pattern-v0")).key_numbers(metrics)
    assert list(found) == ["reward", "gap_closed", "blind_reward"] and found["reward"].ceiling is None


def test_other_rules_and_wrappers_leave_the_frame_blank():
    assert frames("doubled-pay-ring-v0")["greedy_success"] == Meaning(frames("ring-v0")["greedy_success"].text)
    run = baselines.train("ring-v0", "random", rounds=50, curve_points=1, wrapper=lambda env: env)
    assert {(about["chance"], about["ceiling"]) for about in run.summary["key_numbers"].values()} == {(None, None)}


def test_a_users_game_needs_no_code_and_may_give_meanings(command, tmp_path):
    run = baselines.train("guessing-v0", "random", rounds=50, curve_points=1, callback=lambda _: {"mine": 1})
    assert list(run.summary["key_numbers"]) == ["greedy_reward", "greedy_hits", "channel_gain", "mine"]
    untested = SimpleNamespace(act=lambda observation: 0, learn=lambda transition: None)  # It has no `explore`.
    run = baselines.train("guessing-v0", lambda seat: untested, rounds=20, curve_points=1)
    assert list(run.summary["key_numbers"]) == ["greedy_reward", "greedy_hits", "channel_gain"]
    assert "include any exploration" in run.summary["notes"][-1]

    flags = "--algo", "random", "--rounds", 50, "--keep"
    status, output, _ = command("train", "explained-v0", "--out", tmp_path, *flags)
    assert status == 0
    row = next(line for line in output.splitlines() if line.startswith("greedy_hits"))
    assert row.split()[2:] == ["0.333", "1.000", r"[bold]states\x1b[2J", "named"]
    assert "did you mean 'luck'" in output


def test_the_full_table_is_a_flag_away_and_old_runs_explain_themselves(command, tmp_path):
    flags = "train", "ring-v0", "--out", tmp_path, "--resume"
    _, brief, _ = command(*flags[:-1], "--algo", "fixed-code", "--rounds", 100, "--keep")
    assert "signaling_divergence" not in brief
    _, whole, _ = command(*flags, "--all-metrics")
    assert all(words in whole for words in ("signaling_divergence", "greedy_<metric>")) and "published" not in whole

    summary = json.loads((tmp_path / "summary.json").read_text())
    del summary["key_numbers"]
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    gains = [next(line for line in text.splitlines() if "channel_gain" in line) for text in (brief, command(*flags)[1])]
    assert gains[0].split()[:4] == gains[1].split()[:4]
    assert gains[1].split()[2:4] == ["0.000", "0.750"]


@pytest.mark.slow
def test_the_control_tells_a_language_from_none():
    learned = baselines.train_with_control("guessing-v0", "tabular-q", **QUICK)
    assert learned.muted.config["settings"] == learned.run.config["settings"] | {"message_noise": 1}
    assert learned.lead > 0.25
    assert "helped with this seed" in learned.verdict
    assert "no clear difference" in baselines.train_with_control("guessing-v0", "random", **QUICK).verdict
    seldom = baselines.train_with_control("guessing-v0", "tabular-q", rounds=500, test_points=0)
    assert seldom.is_clear is None
    assert "too seldom" in seldom.verdict


def test_a_control_is_added_later_resumes_and_overwrites_nothing(command, refusal, tmp_path):
    flags = "train", "ring-v0", "--out", tmp_path, "--keep", "checkpoint"
    command(*flags, "--algo", "fixed-code", "--rounds", 200, "--n-actions", 3, "--seed", 4, "--curve-points", 2)
    before = (tmp_path / "summary.json").read_bytes()
    assert "already holds a run" in refusal(*flags, "--control")
    status, output, _ = command(*flags, "--resume", "--control")
    assert status == 0
    assert "muted" in output
    run, muted = baselines.read_run(tmp_path), baselines.read_run(tmp_path / "control")
    assert (muted.config["algo"], muted.config["seed"]) == ("fixed-code", 4)
    assert muted.config["settings"] == run.config["settings"] | {"message_noise": 1}
    assert (tmp_path / "summary.json").read_bytes() == before

    assert command(*flags, "--resume", "--control", "--rounds", 300)[0] == 0
    assert baselines.read_run(tmp_path / "control").summary["extended_from"] == [200]
    shutil.rmtree(tmp_path / "control")
    (tmp_path / "control").mkdir()
    (tmp_path / "control" / "mine.txt").write_text("keep")
    assert "nothing is overwritten" in command(*flags, "--resume", "--control")[2]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("naming-ring-v0", "--form", "matching"), "no channel"), (("ring-v0", "--message-noise", 1), "muted already")],
)
def test_a_run_that_cannot_be_muted_is_refused_before_training(refusal, tmp_path, flags, cause):
    assert cause in refusal("train", *flags, "--control", "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_wait_is_explained_only_while_compiling(python, tmp_path):
    (tmp_path / "adding.py").write_text(
        "from netcomm_env.core.compiling import compiled\n@compiled\ndef add(a, b):\n    return a + b\n"
    )
    code = (
        "from netcomm_env.core.compiling import on_compiling; import adding\n"
        "with on_compiling(lambda: print('wait')): adding.add(1, 2), adding.add(1.0, 2.0)"
    )
    assert [python(code, cwd=tmp_path) for _ in range(2)] == ["wait", ""]


class Tally:
    def __init__(self):
        self.rounds = []

    def __call__(self, progress):
        self.rounds.append(progress.round)


def test_a_controlled_run_resumes_though_its_callback_keeps_count(tmp_path):
    options = {"curve_points": 1, "out": tmp_path, "keep": ["checkpoint"]}
    baselines.train_with_control("guessing-v0", "random", rounds=20, callback=(used := Tally()), **options)
    for rounds, callback in {30: used, 40: Tally()}.items():
        both = baselines.train_with_control("guessing-v0", rounds=rounds, callback=callback, resume=True, **options)
        assert both.run.summary["rounds"] == both.muted.summary["rounds"] == rounds


def test_the_control_has_the_graph_and_the_seats_that_its_run_began_with(tmp_path):
    (ties := tmp_path / "ties.csv").write_text("source,target\na,b\nb,c\n")

    def edit(progress):
        ties.write_text("source,target\na,b\nb,c\nc,a\n")

    options = {"rounds": 20, "curve_points": 1, "callback": edit, "keep": []}
    both = baselines.train_with_control("guessing-graph-v0", "random", graph=ties, out=tmp_path / "one", **options)
    assert both.run.graph().number_of_edges() == both.muted.graph().number_of_edges() == 2

    baselines.train("guessing-v0", "random", algos={"sender_0": "tabular-q"}, out=tmp_path / "two", **options)
    both = baselines.train_with_control("guessing-v0", algos=None, out=tmp_path / "two", resume=True, **options)
    assert both.muted.config["seats"] == {"sender_0": "tabular-q"}


def test_a_control_whose_folder_is_taken_is_refused_before_training(tmp_path):
    baselines.train("guessing-v0", "random", rounds=20, curve_points=1, out=tmp_path, keep=["checkpoint"])
    baselines.train("guessing-v0", "random", rounds=20, curve_points=1, out=tmp_path / "control", keep=[])
    with pytest.raises(ValueError, match="control holds another run"):
        baselines.train_with_control("guessing-v0", rounds=40, out=tmp_path, resume=True)
    assert baselines.read_run(tmp_path).summary["rounds"] == 20
