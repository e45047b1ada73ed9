"""Where there is no language, no measure of one may say otherwise, at any size that is allowed."""

import numpy as np
import pytest

import baselines
from netcomm_env import make, metrics, probe
from netcomm_env.measures.influence import causal_influence
from netcomm_env.policies import FixedCode, RandomPolicy

SIZES = [1, 2, 4, 32, 256]


class Dice(RandomPolicy):
    def act_batch(self, observations):
        return self.rng.integers(self._count, size=len(observations))


@pytest.mark.slow
@pytest.mark.parametrize("size", [*SIZES, 64])
def test_random_agents_have_no_influence_and_no_gain(size):
    found = probe(make("ring-v0", n_agents=2, n_messages=size, n_actions=size), Dice(size, size)).metrics()
    assert found["causal_influence"] < 0.01
    assert abs(found["channel_gain"]) < 0.01 and abs(found["cross_play_gain"]) < 0.01
    assert found["cross_play"] == pytest.approx(1 / size, abs=0.02)


@pytest.mark.parametrize("size", [2, 4, 64])
@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_the_influence_on_a_noisy_listener_is_near_its_true_value(size, noise):
    rng = np.random.default_rng(0)
    responses = np.where(rng.random((32, 32, size)) < noise, rng.integers(size, size=(32, 32, size)), np.arange(size))
    chances = np.array([1 - noise + noise / size] + [noise / size] * (size - 1))
    true = np.log2(size) + np.sum(chances[chances > 0] * np.log2(chances[chances > 0]))
    found = causal_influence(responses, np.full(size, 1 / size))
    assert 0.85 * true - 0.01 < found < true + 0.03 and (noise or found == pytest.approx(true))


def random_log(n_messages, n_actions, n_agents, count):
    rng = np.random.default_rng(0)
    speakers = rng.integers(n_agents, size=count)
    return {
        "speaker": speakers,
        "listener": (speakers + rng.integers(1, n_agents, size=count)) % n_agents,
        "message": rng.integers(n_messages, size=count),
        **{name: rng.integers(n_actions, size=count) for name in ("speaker_action", "listener_action")},
    }


@pytest.mark.slow
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("window", [1, 20, 2000])
def test_noise_scores_nothing_above_chance(size, window):
    options = {"n_messages": size, "n_actions": size, "window": window}
    log = random_log(size, size, 50, 50 * window)
    found = metrics.above_chance(log, **options)
    three_errors = {1: 0.25, 20: 0.06, 2000: 0.01}[window]  # Of a mean over 50 agents.
    assert len(found) == 7 and not any(abs(value) > three_errors for value in found.values()), found
    if size == 256 and window == 2000:  # The plain estimates see a language here.
        assert metrics.evaluate(log, **options)["speaking_consistency"] > 0.6


def test_a_true_code_stays_above_chance():
    log = random_log(4, 4, 10, 10_000)
    log["speaker_action"] = log["listener_action"] = log["message"]
    found = metrics.above_chance(log)
    assert min(found["speaking_consistency_above_chance"], found["listening_consistency_above_chance"]) > 0.98


def test_a_perfect_code_gains_all_but_chance_and_nothing_when_muted():
    talking, muted = (probe(make("ring-v0", message_noise=noise), FixedCode()).metrics() for noise in (0, 1))
    # Three standard errors of 6,400 rounds, whose variance is 3/16, or twice that where both scores are chance.
    assert talking["channel_gain"] == pytest.approx(0.75, abs=0.016)
    assert muted["cross_play_gain"] == talking["cross_play_gain"] == pytest.approx(0.75, abs=0.017)
    assert muted["channel_gain"] == pytest.approx(0, abs=0.023)


@pytest.mark.slow
@pytest.mark.parametrize("id", ["ring-v0", "clique-v0"])
def test_a_muted_or_untrained_population_has_no_working_language(id):
    talking, muted, untrained = (
        baselines.train(id, test_points=0, **options).metrics for options in ({}, {"message_noise": 1}, {"rounds": 1})
    )
    assert talking["channel_gain"] > 0.3 and talking["n_working_dialects"] >= 1
    for metrics_of in (muted, untrained):
        assert metrics_of["n_working_dialects"] == 0
        assert abs(metrics_of["channel_gain"]) < 0.05 and abs(metrics_of["cross_play_gain"]) < 0.05


@pytest.mark.parametrize(("noise", "dialects"), [(0, 1), (0.7, 1), (0.95, 1), (1, 0)])
def test_a_shared_code_works_as_long_as_any_of_it_gets_through(noise, dialects):
    run = baselines.train("ring-v0", "fixed-code", rounds=500, test_points=0, message_noise=noise)
    assert run.metrics["n_working_dialects"] == dialects
