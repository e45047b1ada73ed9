import numpy as np
import pytest
import torch

import baselines
import pattern_env
from baselines.learners.pattern.presets import concordance
from pattern_env import references
from pattern_env.game import Patterns

# Short runs at a higher learning rate. The figures of full runs are in docs/baselines.md.
QUICK = {
    "codebook": ({}, 0.75),
    "gumbel": ({"rounds": 100_000, "learning_rate": 0.003}, 0.7),
    "reinforce": ({"rounds": 300_000, "learning_rate": 0.002}, 0.5),
    "dqn": ({"rounds": 300_000, "learning_rate": 0.002}, 0.2),
    "sb3-ppo": ({"rounds": 20_000, "learning_rate": 0.003}, 0.3),
    "sb3-dqn": ({"rounds": 4000, "role": "describer", "message_length": 1}, 0.15),
}


class Averager:
    """A describer that says whether the pattern rises, and a drawer that climbs towards better drawings."""

    explore = True

    def __init__(self, seat):
        self.rng, self.describes = seat.rng, seat.name.startswith("describer")
        self.drawings = np.full((2, 2), 0.5)

    def act(self, observation):
        if self.describes:
            return np.array([int(observation[50:].mean() > observation[:50].mean())])
        return np.clip(self.drawings[observation.argmax()] + self.explore * self.rng.normal(0, 0.2, 2), 0, 1)

    def learn(self, transition):
        if not self.describes:
            drawing = self.drawings[transition.observation.argmax()]
            drawing += 0.3 * transition.reward * (transition.action - drawing)


@pytest.mark.slow
@pytest.mark.parametrize("algo", QUICK)
def test_each_learner_closes_the_gap_only_through_the_channel(algo, tmp_path):
    options, least = QUICK[algo]
    run = baselines.train("pattern-v0", algo, out=tmp_path, curve_points=1, keep=["log"], **options)
    metrics = run.metrics
    assert metrics["gap_closed"] >= least
    assert metrics["muted_reward"] <= metrics["blind_reward"] + 0.02
    assert 0.1 < metrics["blind_reward"] < 0.25 and metrics["copy_reward"] > 0.9

    form = {name: run.config["settings"][name] for name in ("stepwise", "message_length")}
    env = pattern_env.wrappers.RecordMetrics(pattern_env.make("pattern-v0", split="test", max_cycles=20, **form))
    list(pattern_env.play(env, baselines.load(tmp_path), seed=0))
    assert env.log["reward"] == pytest.approx(run.log()["reward"][:20], abs=1e-4)


def test_a_users_own_agents_learn():
    options = {"vocab_size": 2, "message_length": 1, "n_dots": 2, "curve_points": 1}
    run = baselines.train("pattern-v0", Averager, rounds=1500, **options)
    assert run.metrics["reward"] > max(run.metrics["muted_reward"] * 1.3, 0.02)


def test_the_differentiable_score_is_the_gp_reward():
    supply = Patterns(split="test").supply
    patterns = torch.tensor(supply.patterns.values[:50]).float()
    heights = np.random.default_rng(0).random((50, 21), np.float32)
    found = concordance(patterns, torch.tensor(heights)).clamp(min=0).numpy()
    assert found == pytest.approx(supply.scorer.even(np.arange(50), heights), abs=1e-5)


def test_the_blind_drawing_is_as_good_as_gradient_ascent_finds():
    game, tested = Patterns(), Patterns(split="test").supply
    patterns = torch.tensor(game.supply.patterns.values[:4096]).float()
    heights = torch.linspace(0.3, 0.7, 21).requires_grad_()
    adam = torch.optim.Adam([heights], 0.02, maximize=True)
    for _ in range(100):
        adam.zero_grad()
        concordance(patterns, heights[None]).clamp(min=0).mean().backward()
        adam.step()
    ours, theirs = (
        references.scores_of(game, tested, np.arange(1024), np.tile(drawing, (1024, 1))).mean()
        for drawing in (references.blind_drawing(game, game.supply), heights.detach().numpy())
    )
    assert ours > theirs - 0.01


def test_a_test_plays_each_pattern_though_training_repeats_them(tmp_path):
    run = baselines.train("pattern-v0", "dqn", rounds=1, n_patterns=8, n_test_patterns=40, out=tmp_path, keep=["log"])
    assert len(np.unique(run.log()["pattern"], axis=0)) == 40


@pytest.mark.slow
def test_a_cost_on_tokens_shortens_messages():
    run = baselines.train("pattern-v0", "gumbel", rounds=100_000, length_cost=0.1, learning_rate=0.003, curve_points=1)
    assert 0.5 < run.metrics["message_length"] < 4
    assert run.metrics["score"] > run.metrics["blind_reward"] + 0.2  # What is left of the message still tells.
    assert run.metrics["reward"] == pytest.approx(run.metrics["score"] - 0.1 * run.metrics["message_length"])


def test_a_run_on_own_series_outlives_the_file(tmp_path, command):
    series = tmp_path / "series.csv"
    series.write_text("month,sales\n" + "".join(f"{month},{month % 7 + month / 3}\n" for month in range(40)))
    both = "--patterns", series, "--test-patterns", series
    status = command("train", "pattern-v0", "--algo", "codebook", *both, "--out", tmp_path / "run")[0]
    series.unlink()
    assert status == 0
    assert set(baselines.load(tmp_path / "run")) == {"describer_0", "drawer_0"}
    assert (tmp_path / "run" / "pictures" / "gallery.png").exists()


def test_gumbel_refuses_a_reward_that_it_cannot_follow():
    with pytest.raises(ValueError, match="gp reward"):
        baselines.train("pattern-v0", "gumbel", reward="absolute")


@pytest.mark.slow
def test_the_english_pair_is_a_baseline_whose_words_are_kept(tmp_path):
    run = baselines.train(
        "compositional-v0", "english", n_test_patterns=16, out=tmp_path, keep=["log", "csv", "pictures"]
    )
    assert run.metrics["gap_closed"] >= 0.6 and run.metrics["muted_reward"] == 0
    log = run.log()
    assert log["text"][0] == baselines.load(tmp_path)["describer_0"].act(log["pattern"][0].astype(np.float32))
    assert log["text"][0] in (tmp_path / "rounds.csv").read_text()


@pytest.mark.slow
def test_a_population_learns_with_its_neighbours_and_not_with_strangers(tmp_path):
    options = {"n_agents": 5, "rounds": 250_000, "learning_rate": 0.003, "n_test_patterns": 256, "curve_points": 1}
    metrics = baselines.train("pattern-ring-v0", "gumbel", out=tmp_path, **options).metrics
    assert metrics["gap_closed"] >= 0.5
    assert metrics["reward"] == pytest.approx(metrics["cross_play_neighbours"])
    assert metrics["cross_play_neighbours"] > metrics["cross_play_strangers"]
    assert len(baselines.load(tmp_path)) == 10 and (tmp_path / "pictures" / "cross_play.png").exists()


@pytest.mark.slow
def test_sb3s_dqn_learns_to_draw():
    options = {"n_dots": 10, "message_length": 2, "n_test_patterns": 256, "curve_points": 1}
    metrics = baselines.train("pattern-v0", "sb3-dqn", rounds=1200, **options).metrics
    assert metrics["reward"] > max(metrics["blind_reward"], metrics["muted_reward"]) + 0.05
