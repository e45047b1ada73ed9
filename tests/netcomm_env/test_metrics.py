import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import normalized_mutual_info_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from netcomm_env import make, play
from netcomm_env.metrics import evaluate, per_agent, per_pair
from netcomm_env.policies import ConstantPolicy, FixedCode, RandomPolicy
from netcomm_env.wrappers import RecordMetrics, TensorBoard


@pytest.fixture
def ring(data):
    return pd.read_csv(data / "ring.csv.gz")


def recorded(policies, **options):
    env = RecordMetrics(make("clique-v0", max_cycles=3000, **options))
    list(play(env, policies, seed=0))
    return env


@pytest.mark.parametrize("estimator", ["paper", "published"])
def test_estimators_match_the_reference_values(ring, data, estimator):
    expected = json.loads((data / "ring.json").read_text())[estimator]
    found = evaluate(ring, estimator=estimator)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_one_agent_and_one_pair_match_other_libraries(ring):
    def spoken(agent):
        rounds = ring[(ring.speaker == agent) | (ring.listener == agent)].tail(300)
        return rounds[rounds.speaker == agent]

    expected = normalized_mutual_info_score(spoken(3).message, spoken(3).speaker_action)
    assert per_agent(ring, window=300)["speaking_consistency"][3] == pytest.approx(expected)
    pairs = pd.DataFrame(per_pair(ring, window=300)).set_index(["first", "second"])
    usage = [np.bincount(spoken(agent).message, minlength=4) for agent in (3, 7)]
    assert pairs.signaling_divergence[3, 7] == pytest.approx(jensenshannon(*usage, base=2) ** 2)


def test_published_pairs_average_to_the_published_consistency(ring):
    pairs = per_pair(ring, estimator="published")
    assert np.count_nonzero(pairs["speaking_consistency"] == 1) == 35
    assert pairs["speaking_consistency"].mean() == pytest.approx(0.935581832)


def test_agents_may_have_names(ring):
    named = ring.assign(speaker=[f"a{5 * n}" for n in ring.speaker], listener=[f"a{5 * n}" for n in ring.listener])
    assert evaluate(named, estimator="published") == pytest.approx(evaluate(ring, estimator="published"))


@pytest.mark.parametrize("option", [{"window": 100}, {"n_messages": 5}, {"n_actions": 5}, {"estimator": "published"}])
def test_no_option_is_ignored(ring, option):
    assert evaluate(ring, **option) != pytest.approx(evaluate(ring))


def test_a_shared_code_is_perfect_and_uses_the_real_sizes():
    metrics = recorded(FixedCode(6, 6), n_messages=6, n_actions=6).metrics()
    assert metrics["success"] == metrics["speaking_consistency"] == pytest.approx(1)
    assert metrics["between_agent_divergence"] == metrics["within_agent_divergence"] == 0


def test_a_speaker_that_collapses_to_one_message_is_noticed():
    metrics = recorded(ConstantPolicy()).metrics()
    assert (metrics["success"], metrics["speaking_consistency"]) == (1, 0)
    assert metrics["reward"] == pytest.approx(0.25, abs=0.005)
    assert metrics["message_predictability"] == pytest.approx(jensenshannon([1, 0, 0, 0], [1] * 4, base=2) ** 2)


def test_a_listener_is_judged_on_what_it_heard():
    metrics = recorded(FixedCode(), message_noise=1.0).metrics()
    assert metrics["listening_consistency"] == pytest.approx(1)
    assert metrics["success"] == pytest.approx(0.25, abs=0.03)


def test_dialects_are_found():
    kinds = [FixedCode(code=[1, 0, 2, 3])] * 3 + [FixedCode()] * 6 + [RandomPolicy()]
    env = recorded({f"agent_{number}": policy for number, policy in enumerate(kinds)})
    assert per_agent(env.log)["dialect"].tolist() == [1] * 3 + [0] * 6 + [-1]


@pytest.mark.filterwarnings("error")
def test_what_has_no_data_is_nan(ring):
    assert all(map(math.isnan, evaluate(ring[:0]).values()))
    metrics = evaluate(ring[:1].drop(columns=["speaker_reward", "listener_reward"]))
    assert math.isnan(metrics["reward"]) and math.isnan(metrics["within_agent_divergence"])
    assert metrics["success"] == 1


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("message", 4, "row 0: message 4 is outside 0 to 3.*n_messages"),
        ("listener_action", -1, "whole number"),
        ("speaker_action", 0.5, "whole number"),
        ("speaker_reward", np.nan, "finite"),
        ("speaker", np.nan, "missing"),
        ("listener", 3, "also the listener"),
    ],
)
def test_bad_rounds_are_refused(ring, column, value, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(ring.assign(**{column: value}))


def test_a_wrapper_keeps_its_rounds_across_seeded_resets():
    env = recorded(FixedCode())
    env.reset()
    assert len(env.log["speaker"]) == 3000
    assert env.metrics(window=50) == evaluate(env.log, window=50) | {"n_dialects": 1, "largest_dialect_share": 1}
    list(play(env, FixedCode(), seed=1))
    assert len(env.log["speaker"]) == 6000
    env = RecordMetrics(make("ring-v0", max_cycles=5), clear_on_seed=True)
    list(play(env, FixedCode(), seed=0))
    env.reset(seed=1)
    assert len(env.log["speaker"]) == 0


def test_tensorboard_gets_curves_settings_and_pictures(tmp_path):
    env = TensorBoard(make("ring-v0", max_cycles=250), tmp_path, every=100)
    list(play(env, FixedCode(), seed=0))
    env.close()
    events = EventAccumulator(str(tmp_path)).Reload()
    points = events.Scalars("metrics/reward")
    assert [point.step for point in points] == [100, 200, 250]
    assert points[-1].value == pytest.approx(env.metrics()["reward"])
    assert set(events.Tags()["images"]) == {"dictionaries", "dialects"}
    assert b"n_agents = 10" in events.Tensors("settings")[0].tensor_proto.string_val[0]
