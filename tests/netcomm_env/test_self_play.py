"""Rounds in which a node's two agents meet each other."""

import numpy as np
import pytest

import pattern_env  # noqa: F401  (It registers its IDs.)
from netcomm_env import make, make_parallel, make_vec
from netcomm_env.wrappers import RecordMetrics


def pairer(id="referential-ring-v0", seed=3, n_games=2, **options):
    env = make_vec(id, n_games, **options)
    env.reset(seed=seed)
    return env.simulation.society.pairer


def next_door(graph, rng, count):
    speakers = rng.integers(len(graph), size=count)
    return speakers, (speakers + 1) % len(graph)


@pytest.mark.parametrize(
    ("id", "options"),
    [("referential-ring-v0", {}), ("referential-ring-v0", {"pairing": next_door}), ("pattern-ring-v0", {})],
)
def test_a_share_of_rounds_stays_within_a_node_and_the_rest_are_unchanged(id, options):
    plain, mixed = (pairer(id, self_play=share, **options).pairs(0, 10_000) for share in (0, 0.3))
    alone = mixed[..., 0] == mixed[..., 1]
    assert alone.mean() == pytest.approx(0.3, abs=0.012)
    assert (mixed[~alone] == plain[~alone]).all() and (mixed[..., 0] == plain[..., 0]).all()
    assert [alone[mixed[..., 0] == node].mean() for node in range(10)] == pytest.approx([0.3] * 10, abs=0.04)


def test_a_round_depends_only_on_its_seed_and_number():
    whole = pairer(self_play=0.5).pairs(0, 200)
    assert (pairer(seed=4, n_games=1, self_play=0.5).pairs(77, 50)[:, 0] == whole[77:127, 1]).all()


def test_the_simultaneous_form_has_the_same_share_and_nobody_plays_twice():
    env = make_parallel("referential-clique-v0", simultaneous=True, self_play=0.4)
    rounds = []
    for episode in range(400):
        env.reset(seed=None if episode else 0)
        rounds.append(players := env.simulation.rounds.players)
        assert all(len(set(nodes)) == len(nodes) for nodes in players.T)
    speakers, listeners = np.concatenate(rounds).T
    assert (speakers == listeners).mean() == pytest.approx(0.4, abs=0.04)


def test_it_is_refused_where_a_node_is_one_agent():
    with pytest.raises(ValueError, match="self_play needs an agent for each role"):
        make("ring-v0", self_play=0.1)


def test_the_pattern_game_reports_it_beside_cross_play():
    env = RecordMetrics(make("pattern-ring-v0", n_agents=4, n_patterns=64, n_test_patterns=8))
    env.reset(seed=0)
    policies = {f"describer_{node}": lambda _: np.zeros(6, int) for node in range(4)}
    policies |= {f"drawer_{node}": lambda _: np.linspace(0.3, 0.7, 21) for node in range(4)}
    found = env.summary(policies)
    assert found["cross_play_self"] == pytest.approx(found["cross_play"]) == found["cross_play_two_steps"]
    assert found["cross_play"] > 0
