"""Algorithms that remember a conversation, and that keep to masks."""

import numpy as np
import own_games  # noqa: F401
import pytest
import torch
from gymnasium.spaces import Dict, Discrete

import baselines
import netcomm_env
from baselines.networks.base import Recurrent
from netcomm_env.wrappers import RecordMetrics


class Delayed(netcomm_env.Game):
    """The receiver hears the state at one turn, and must name it at a later one. Some rounds skip a turn between."""

    turns = ("sender", "receiver", "receiver", "receiver")
    messages = (0,)

    def observation_space(self, role):
        return Discrete(3) if role == "sender" else Dict(heard=Discrete(3), turn=Discrete(4))

    def action_space(self, role):
        return Discrete(3)

    def deal(self, rng, count):
        return {"state": rng.integers(3, size=count), "waits": rng.random(count) < 0.5}

    def active(self, turn, rounds):
        return rounds["waits"] | (turn != 2)

    def observe(self, turn, rounds):
        return {"heard": rounds.heard[0] * (turn == 1), "turn": np.full(len(rounds), turn)} if turn else rounds["state"]

    def rewards(self, rounds):
        return [rounds.actions[3] == rounds["state"]] * 2


netcomm_env.register("delayed", Delayed)
QUICK = {"curve_points": 1, "test_points": 0}


def test_the_cell_is_pytorchs_gru():
    network, cell = Recurrent([5, 4, 3]), torch.nn.GRUCell(4, 4)
    weights = network.split(torch.tensor(network.first_weights(np.random.default_rng(0)))[None])
    names = {"ih": "new", "hh": "old"}
    cell.load_state_dict(
        {f"{k}_{n}": weights[f"{own}.0.{k}"][0] for n, own in names.items() for k in ("weight", "bias")}
    )
    state = theirs = None
    for seen in torch.linspace(-2, 2, 70).view(2, 7, 5):
        outputs, state = network(weights, seen[None], state)
        theirs = cell((seen @ weights["see.0.weight"][0].T + weights["see.0.bias"]).relu(), theirs)
        torch.testing.assert_close(outputs[0], theirs @ weights["say.0.weight"][0].T + weights["say.0.bias"])


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "reinforce", "gumbel"])
def test_only_a_listener_with_a_memory_and_a_channel_learns(algo, tmp_path):
    def score(**options):
        return baselines.train("delayed-v0", algo, rounds=15_000, **QUICK, **options).metrics["greedy_reward"]

    learned = score(network="gru", out=tmp_path, keep=[])
    assert learned > 0.6 > 0.38 > max(score(), score(network="gru", message_noise=1))
    steps = netcomm_env.play(netcomm_env.make("delayed-v0", max_cycles=200), baselines.load(tmp_path), seed=1)
    assert np.mean([step.reward for step in steps]) == pytest.approx(learned, abs=0.1)


@pytest.mark.parametrize("id", ["dialogue-ring-v0", "negotiation-ring-v0"])
def test_a_resume_is_exact(id, tmp_path, monkeypatch):
    monkeypatch.setattr("netcomm_env.evaluation.base.PROBED_ROUNDS", 300)
    monkeypatch.setattr("netcomm_env.evaluation.base._TESTED_ROUNDS", 300)
    options = {"n_agents": 3, "batch_size": 10, "hidden_sizes": (8,), "entropy_falls": False, "keep": ["checkpoint"]}
    whole = baselines.train(id, rounds=180, out=tmp_path / "whole", frozen=[1], **QUICK, **options)
    baselines.train(id, rounds=70, out=tmp_path / "parts", frozen=[1], **QUICK, **options)
    parts = baselines.train(id, rounds=180, out=tmp_path / "parts", resume=True)
    assert (whole.folder / "weights.safetensors").read_bytes() == (parts.folder / "weights.safetensors").read_bytes()


@pytest.mark.slow
def test_dialogue_is_learned_unless_muted():
    both = baselines.train_with_control("dialogue-v0", rounds=80_000, batch_size=128, **QUICK)
    assert both.run.metrics["success"] > 0.3 > 0.12 > both.muted.metrics["success"]


@pytest.mark.slow
def test_negotiators_beat_taking_everything_and_play_alike_once_loaded(tmp_path):
    run = baselines.train("negotiation-v0", "reinforce", rounds=50_000, batch_size=128, out=tmp_path, keep=[], **QUICK)
    env = RecordMetrics(netcomm_env.make("negotiation-v0", max_cycles=300))
    list(netcomm_env.play(env, baselines.load(tmp_path), seed=0))
    assert run.metrics["joint"] > 0.82 and env.metrics()["joint"] == pytest.approx(run.metrics["joint"], abs=0.04)


class Careless(baselines.Algorithm):
    def make_network(self, seat):
        return torch.nn.Linear(seat.n_features, 4)

    def act(self, turn):
        assert turn.features.shape[1] == 4 and turn.mask.sum(1).tolist() == [3] * len(turn)
        assert torch.equal(turn.observations["action_mask"], turn.mask)
        return turn.network(turn.features).argmax(1)

    def loss(self, turns):
        return [turn.network(turn.features)[:, 0] for turn in turns]


def test_an_algorithm_that_ignores_the_mask_is_told_so():
    with pytest.raises(ValueError, match="Careless.act must keep to turn.mask, but .* is illegal"):
        baselines.train("shelf-v0", Careless, rounds=100)
