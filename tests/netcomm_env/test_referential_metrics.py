"""The referential game's measures, on codes whose true values are known."""

import json

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import baselines
from netcomm_env import make, play, probe, register
from netcomm_env.games.referential import Referential, above_chance, evaluate, write_corpus
from netcomm_env.wrappers import RecordMetrics

GRID = np.indices((8, 4)).reshape(2, -1).T
A, B = GRID.T
OF_MEANING = ["topographic_similarity", "positional_disentanglement", "bag_disentanglement"]


class Speaker:
    """Sends the row of `code` for each object."""

    def __init__(self, code):
        self.code, self.calls = code, 0

    def act_batch(self, seen):
        self.calls += len(seen)
        return self.code[4 * seen[:, :8].argmax(axis=1) + seen[:, 8:].argmax(axis=1)]

    def act(self, seen):
        return self.act_batch(seen[None])[0]

    def learn(self, transition):
        pass


class Listener(Speaker):
    """Picks the first candidate that `code` would name as heard."""

    def act_batch(self, seen):
        width = seen.shape[1] - 60
        heard, shown = seen[:, :width].reshape(len(seen), 1, 2, -1).argmax(axis=3), seen[:, width:].reshape(-1, 12)
        self.calls += len(seen) - len(shown)
        return (super().act_batch(shown).reshape(-1, 5, 2) == heard).all(axis=2).argmax(axis=1)


def population(spoken, understood):
    speakers = {f"speaker_{node}": Speaker(code) for node, code in enumerate(spoken)}
    return speakers | {f"listener_{node}": Listener(code) for node, code in enumerate(understood)}


def summary(id, policies, **options):
    env = RecordMetrics(make(id, **options))
    env.reset(seed=0)
    return env.summary(policies)


def log_of(code, attributes=GRID):
    ones = np.ones(len(code), int)
    said = {"message": code, "length": ones * code.shape[1], "attributes": attributes}
    return {"speaker": ones, "target": np.arange(len(code)), "success": ones, "reward": ones, **said}


def test_a_perfect_code_gets_full_marks():
    found = summary("referential-v0", population([GRID], [GRID]))
    for name in ("success", "reward", "cross_play", "topographic_similarity", "positional_disentanglement"):
        assert found[name] == pytest.approx(1), name
    assert (found["message_entropy"], found["message_length"]) == pytest.approx((5, 2))
    assert (found["muted_success"], found["channel_gain"]) == pytest.approx((0.2, 0.8), abs=0.015)
    # Four of the 32 messages each move the listener to a place of their own, and the rest leave it at the first.
    # Bounds are three standard errors. The messages' shares come from 1,600 rounds, and scores from 12,800.
    assert found["causal_influence"] == pytest.approx(4 / 32 * 5 + 28 / 32 * np.log2(32 / 28), abs=0.035)
    assert found["topographic_similarity_above_chance"] == pytest.approx(1, abs=0.05)
    assert evaluate(log_of(GRID + np.array([0, 8])))["bag_disentanglement"] == pytest.approx(1)


def test_a_deaf_listener_gains_nothing_from_a_perfect_speaker():
    policies = population([GRID] * 4, []) | {
        f"listener_{node}": lambda seen: seen[16:].argmax() % 5 for node in range(4)
    }
    found = summary("referential-ring-v0", policies, n_agents=4, held_out=0.25)
    for name in ("success", "muted_success", "cross_play", "cross_play_self", "cross_play_two_steps"):
        assert found[name] == pytest.approx(0.2, abs=0.025), name
    assert found["held_out_success"] == pytest.approx(found["held_out_muted_success"], abs=0.02)
    assert found["channel_gain"] == pytest.approx(0, abs=0.025) and found["causal_influence"] == 0


def test_a_speaker_of_one_message_has_no_language():
    found = summary("referential-v0", population([GRID * 0], [GRID]))
    assert found["message_entropy"] == found["causal_influence"] == 0
    assert (found["success"], found["channel_gain"]) == pytest.approx((0.2, 0), abs=0.015)
    assert np.isnan([found[name] for name in OF_MEANING]).all()


def test_codes_without_structure_are_at_zero():
    square = np.indices((5, 5)).reshape(2, -1).T
    entangled = evaluate(log_of(square @ [[1, 1], [1, 2]] % 5 + [0, 5], square))  # Each token needs both attributes.
    assert (entangled["positional_disentanglement"], entangled["bag_disentanglement"]) == pytest.approx((0, 0))
    logs = [log_of(np.random.default_rng(seed).integers(8, size=(32, 2))) for seed in range(40)]
    plain, corrected = [evaluate(log) for log in logs], [above_chance(log, shuffles=2) for log in logs]
    assert np.mean([each["topographic_similarity"] for each in plain]) == pytest.approx(0, abs=0.02)
    assert np.mean([each["positional_disentanglement"] for each in plain]) > 0.15  # Hence the correction.
    for name in OF_MEANING:
        assert np.mean([each[f"{name}_above_chance"] for each in corrected]) == pytest.approx(0, abs=0.03)


# Recorded from emlangkit 0.3.0: compute_topographic_similarity, compute_posdis, compute_bosdis and compute_entropy.
EMLANGKIT = [
    (GRID, [1.0, 1.0, 0.62400591, 5.0]),
    (np.c_[A % 4, B + 4], [0.81679522, 1.0, 1.0, 4.0]),
    (np.c_[(A + B) % 8, A // 2], [0.13800386, 0.66666667, 0.40913852, 4.25]),
    (
        np.c_[(7 * (4 * A + B) ** 3 + A) % 29 % 8, (5 * A * A + 3 * B + A * B) % 7],
        [0.00983968, 0.10707643, 0.19084303, 4.375],
    ),
    (np.c_[A // 2, B, (A + B) % 3, A % 4], [0.56677029, 0.75967424, 0.25161522, 5.0]),
]


@pytest.mark.parametrize(("code", "recorded"), EMLANGKIT)
def test_the_values_equal_those_of_emlangkit(code, recorded):
    found = evaluate(log_of(code))
    assert [found[name] for name in [*OF_MEANING, "message_entropy"]] == pytest.approx(recorded, abs=1e-7)


def test_each_speaker_is_measured_alone_by_its_latest_messages():
    other, noise = (GRID + 3) % 8, np.random.default_rng(0).integers(8, size=(32, 2))
    parts = [log_of(noise), log_of(GRID), log_of(other) | {"speaker": np.full(32, 2)}, log_of(GRID[:5], GRID[:5])]
    found = evaluate({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    assert (found["topographic_similarity"], found["message_entropy"]) == pytest.approx((1, 5))
    assert evaluate(log_of(noise), pairs="all")[OF_MEANING[0]] > evaluate(log_of(noise))[OF_MEANING[0]] + 0.1


def test_one_attribute_has_nothing_to_disentangle():
    found = evaluate(log_of(GRID, np.arange(32)[:, None]))
    assert np.isnan([found[name] for name in OF_MEANING]).all() and found["message_entropy"] == pytest.approx(5)


def test_objects_without_attributes_are_compared_by_their_angle():
    log = {name: column for name, column in log_of(GRID).items() if name != "attributes"}
    features = Referential().table.features * np.arange(1, 33)[:, None]
    found = evaluate(log, features=features)
    assert found["topographic_similarity"] == pytest.approx(1) and np.isnan(found["positional_disentanglement"])


@pytest.mark.parametrize("n_agents", [6, 100])
def test_two_languages_on_a_ring_show_in_self_play(n_agents):
    codes = [GRID, GRID + np.array([0, 4])] * (n_agents // 2)
    found = summary("referential-ring-v0", population(codes, codes[::-1]), n_agents=n_agents)
    assert found["success"] == found["cross_play_neighbours"] == 1
    assert (found["cross_play_self"], found["cross_play_two_steps"]) == pytest.approx((0.2, 0.2), abs=0.05)
    shared = summary("referential-ring-v0", population([GRID] * n_agents, [GRID] * n_agents), n_agents=n_agents)
    assert shared["cross_play_self"] == shared["cross_play_two_steps"] == shared["cross_play"] == 1


def test_a_code_learned_by_heart_fails_on_held_out_objects():
    by_heart = GRID.copy()
    by_heart[Referential(held_out=0.25).table.held_out] = 7
    found = summary("referential-v0", population([by_heart], [GRID]), held_out=0.25)
    assert found["success"] == 1 and found["held_out_success"] == pytest.approx(0.2, abs=0.015)
    assert found["held_out_message_entropy"] == 0
    assert summary("referential-v0", population([GRID], [GRID]), held_out=0.25)["held_out_success"] == 1


def test_tests_agree_with_real_play_over_a_noisy_channel_with_a_cost():
    code = np.column_stack([A, np.where(B == 3, 8, B)])
    env, policies = (
        RecordMetrics(make("referential-v0", max_cycles=2000, message_noise=0.3, length_cost=0.1)),
        population([code], [code]),
    )
    list(play(env, policies, seed=0))
    played, tested = env.metrics(), env.summary(policies)
    assert 0.5 < tested["success"] < 0.8 and tested["cross_play"] == 1
    assert tested["reward"] == pytest.approx(tested["success"] - 0.175, abs=0.0012)
    assert tested["channel_gain"] == pytest.approx(tested["success"] - 0.2, abs=0.02)
    assert played == pytest.approx({name: tested[name] for name in played}, abs=0.035)
    assert probe(env, policies).causal_influence[0] > 0.3


def test_a_listener_that_reconstructs_is_scored_on_all_attributes():
    def naming(wrong):
        return {
            "speaker_0": Speaker(GRID),
            "listener_0": lambda seen: [seen[:8].argmax(), 0 if wrong else seen[8:].argmax() % 4],
        }

    right, wrong = (summary("referential-v0", naming(wrong), task="reconstruct") for wrong in (False, True))
    assert right["success"] == 1 and wrong["success"] == pytest.approx(0.25, abs=0.012)
    assert right["muted_success"] == pytest.approx(1 / 32, abs=0.006)
    assert right["causal_influence"] == pytest.approx(5 - 0.014, abs=0.011)  # Counting loses 31 / (2 n ln 2) bits.


def scripted(seat):
    agent = (Listener if isinstance(seat.action_space, Discrete) else Speaker)(GRID)
    agent.explore = False
    return agent


@pytest.mark.slow
def test_a_run_writes_its_pictures_and_gives_a_corpus(tmp_path):
    options = {"n_agents": 3, "held_out": 0.25, "rounds": 200, "curve_points": 2}
    run = baselines.train("referential-ring-v0", scripted, out=tmp_path / "run", **options)
    assert run.curves["success"] == run.curves["cross_play_self"] == [1, 1]
    assert {path.name for path in (run.folder / "pictures").iterdir()} == {"cross_play.png", "understanding.png"}
    log = run.log()
    assert evaluate(log) == pytest.approx({name: run.metrics[name] for name in evaluate(log)})
    assert write_corpus(log, tmp_path / "corpus.jsonl") == len(log["target"])
    assert list(map(json.loads, (tmp_path / "corpus.jsonl").read_text().splitlines())) == GRID[log["target"]].tolist()


def test_a_corpus_leaves_out_the_end_token(tmp_path):
    env = RecordMetrics(make("referential-v0", max_cycles=3, length_cost=0.1))
    env.reset(seed=0)
    for message in ([0, 7], [5, 8], [8, 2]):
        env.step(message)
        env.step(0)
    write_corpus(env.log, tmp_path / "corpus.jsonl", speaker=0)
    assert (tmp_path / "corpus.jsonl").read_text() == "[0, 7]\n[5]\n[]\n"
    with pytest.raises(ValueError, match="speaker 1 has no round"):
        write_corpus(env.log, tmp_path / "corpus.jsonl", speaker=1)


def test_a_subclass_is_scored_by_its_own_rules():
    class Generous(Referential):
        def rewards(self, rounds):
            return [reward + 1 for reward in super().rewards(rounds)]

    register("bonus", Generous, on_graphs=False)
    found = summary("bonus-v0", population([GRID], [GRID]))
    assert (found["success"], found["reward"]) == (1, 2)
