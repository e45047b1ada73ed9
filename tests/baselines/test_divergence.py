"""A learner that reaches NaN or infinity fails its run, and says where."""

import numpy as np
import pytest
import signalling  # noqa: F401
import torch

import baselines


class Exploding:
    """Agent 2 overflows at its fortieth lesson, in an array, a table or a network."""

    def __init__(self, seat, place="array"):
        self.mask, self.values = np.array([0, -np.inf]), np.zeros(3)
        self.table, self.network = {"a": [0.0]}, torch.nn.Linear(1, 1)
        self.place, self.left = place, 40 if seat.number == 2 else -1

    def act(self, observation):
        return 0

    def learn(self, transition):
        self.left -= 1
        if self.left == 0 and self.place != "nowhere":
            {"array": self.values, "table": self.table["a"], "network": self.network.bias.data}[self.place][0] = np.inf


class Saved(Exploding):
    def state(self):
        return {"mask": self.mask, "values": self.values}

    def restore(self, state):
        self.values = state["values"]


def test_the_fused_engine_fails_and_writes_no_summary(tmp_path):
    with pytest.raises(ValueError, match=r"agent_\d diverged between rounds [\d,]+ and [\d,]+: its network"):
        baselines.train("ring-v0", adam_betas=(0.9, 0), out=tmp_path)
    assert not (tmp_path / "summary.json").exists()


@pytest.mark.parametrize(
    ("id", "algo", "options"),
    [
        ("ring-v0", "dqn", {"engine": "torch", "n_agents": 2}),
        ("ring-v0", "batched-dqn", {"n_agents": 2}),
        ("ring-v0", "sb3-dqn", {"n_agents": 2}),
        ("ring-v0", "sb3-ppo", {"n_agents": 2, "rollout_rounds": 8}),
        ("signalling-v0", "dqn", {}),
        ("signalling-v0", "general-reinforce", {}),
        ("pattern-v0", "gumbel", {"n_patterns": 16, "n_test_patterns": 4, "batch_size": 16}),
        ("pattern-v0", "reinforce", {"n_patterns": 16, "n_test_patterns": 4, "batch_size": 16}),
        ("pattern-v0", "dqn", {"n_patterns": 16, "n_test_patterns": 4, "batch_size": 32}),
    ],
)
def test_every_pytorch_learner_is_watched(id, algo, options, monkeypatch):
    grad, backward = torch.autograd.grad, torch.Tensor.backward
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: backward(loss * np.nan))
    monkeypatch.setattr(torch.autograd, "grad", lambda loss, inputs, **more: grad(loss * np.nan, inputs, **more))
    with pytest.raises(ValueError, match=r"_0 diverged between rounds"):
        baselines.train(id, algo, rounds=100, curve_points=2, test_points=0, **options)


@pytest.mark.parametrize(
    ("algo", "place", "part"),
    [
        (Exploding, "array", "values"),
        (Exploding, "table", "table.a.0"),
        (Exploding, "network", "network.bias"),
        (Saved, "array", "values"),
    ],
)
def test_a_users_learner_is_watched_with_or_without_a_state(algo, place, part):
    with pytest.raises(
        ValueError, match=f"agent_2 diverged between rounds 100 and 200: its {part} has NaN or infinity"
    ):
        baselines.train("ring-v0", algo, place=place, n_agents=6, rounds=400, curve_points=4)


def test_a_newcomer_does_not_hide_its_predecessor():
    with pytest.raises(ValueError, match="agent_2 diverged"):
        baselines.train(
            "ring-v0", Saved, n_agents=3, rounds=200, curve_points=1, schedule=[{"round": 150, "replace": 2}]
        )


@pytest.mark.slow
def test_a_sweep_records_it_and_goes_on(tmp_path):
    definition = {"env": "ring-v0", "settings": {"rounds": 60_000}, "grid": {"adam_betas": [[0.9, 0], [0.3, 0.99]]}}
    with pytest.warns(UserWarning, match="1 of 2 runs failed.*diverged"):
        result = baselines.sweep(definition, tmp_path, workers=1)
    assert len(result.rows) == 1 and "diverged between" in (tmp_path / "report.html").read_text()


def test_infinities_that_were_there_from_the_start_are_no_fault():
    assert baselines.train("ring-v0", Saved, place="nowhere", rounds=300).metrics["success"] == 1


def test_optimistic_values_that_are_made_later_are_no_fault_and_the_check_can_be_turned_off():
    class Optimist(Exploding):
        def learn(self, transition):
            self.table[transition.partner] = np.full(3, np.inf)

    assert baselines.train("ring-v0", Optimist, rounds=100).metrics["success"] == 1
    assert baselines.train("ring-v0", Saved, rounds=400, check_divergence=False).metrics["success"] == 1
