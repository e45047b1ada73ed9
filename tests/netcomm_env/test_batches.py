"""Rounds that are played in batches equal the same rounds played singly."""

import numpy as np
import own_games  # noqa: F401
import pytest
import signalling  # noqa: F401
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import pattern_env  # noqa: F401
from netcomm_env import Config
from netcomm_env.recording import Recorder
from netcomm_env.simulation import Simulation

SMALL = {"n_patterns": 64, "n_points": 16, "n_dots": 5}
GAMES = {
    "coordination": ("", {"history": 3, "message_noise": 0.3}),
    "partners": ("", {"see_partner": True}),
    "speaker naming": ("naming-", {"n_names": 2}),
    "matching": ("naming-", {"form": "matching", "history": 3, "n_names": 2}),
    "referential": ("referential-", {"message_noise": 0.3, "length_cost": 0.1}),
    "pattern": ("pattern-", {**SMALL, "view_noise": 0.1, "message_noise": 0.2}),
    "stepwise": ("pattern-", {**SMALL, "stepwise": True, "length_cost": 0.01, "vocab_size": 2, "message_length": 3}),
    "dialogue": ("dialogue-", {"message_noise": 0.3}),
    "negotiation": ("negotiation-", {"message_noise": 0.3}),
    "signalling": ("signalling-", {"message_noise": 0.3}),
    "asking": ("asking-", {}),
    "pointing": ("pointing-", {}),
}


def choose(simulation):
    """Choose by all that the acting agent sees, so that a stale memory or a wrong deal shows."""
    rounds, actions = simulation.rounds, simulation.game.action_batches[simulation.side]
    seen = simulation.observations()
    parts = [part for key, part in seen.items() if key != "action_mask"] if isinstance(seen, dict) else [seen]
    seen = np.hstack([np.reshape(part, (len(rounds), -1)) for part in parts], dtype=float)
    mixed = np.round(seen, 3) @ np.sqrt(np.arange(2, seen.shape[1] + 2)) + 0.618 * rounds.number + 0.37 * rounds.copy
    draws = np.multiply.outer(mixed + simulation.turn, np.arange(1, 1 + np.prod(actions.shape, dtype=int))).round(6) % 1
    return simulation.made_legal(actions.checked(actions.uniform(draws.reshape(-1, *actions.shape)), len(rounds)))


def society(kind, prefix, folder, rng):
    if kind == "contacts":
        firsts = rng.integers(12, size=70)
        rows = [f"{t},a{a},a{(a + rng.integers(1, 12)) % 12}\n" for t, a in enumerate(firsts)]
        (path := folder / "contacts.csv").write_text("time,source,target\n" + "".join(rows))
        return "graph-v0", {"contacts": path}
    options = {"n_agents": 30}
    if kind == "rewiring":
        options |= {"rewire": "drop-failed", "rewire_every": 37}
    if kind == "schedule":
        commit = [{"round": 90, "commit": [3, 4]}, {"round": 140, "release": [3]}] * (prefix in ("", "naming-"))
        options["schedule"] = [{"round": 33, "replace": [0, 1, 2]}, {"round": 61, "graph": "clique-v0"}, *commit]
    return "small-world-v0", options


def started(config, n_games, seed):
    simulation = Simulation(config, n_games)
    simulation.reset(seed)
    return simulation, Recorder(simulation)


@pytest.mark.parametrize("kind", ["plain", "schedule", "contacts", "rewiring"])
@pytest.mark.parametrize("name", GAMES)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 99), n_games=st.integers(1, 2), cut=st.integers(1, 159))
def test_batches_equal_single_rounds(tmp_path_factory, name, kind, seed, n_games, cut):
    prefix, options = GAMES[name]
    id, more = society(kind, prefix, tmp_path_factory.mktemp("contacts"), np.random.default_rng(seed))
    config = Config.of(prefix + id, max_cycles=1000, **options, **more)
    (single, singly), (batched, together) = started(config, n_games, seed), started(config, n_games, seed)
    while single.round < 160:
        single.step(choose(single))
    widths = [len(rounds) for count in (cut, 160 - cut) for rounds in batched.play(count, choose)]

    assert max(widths) > n_games
    # A score in float32 is summed in another order in a batch.
    for column in singly.log.dtype.names:
        np.testing.assert_allclose(together.log[column].astype(float), singly.log[column].astype(float), atol=1e-5)
    for part, array in single.snapshot().items():
        np.testing.assert_allclose(batched.snapshot()[part], array, atol=1e-5)
    np.testing.assert_equal(batched.observations(), single.observations())  # Single play goes on alike.


def test_a_game_without_memory_is_one_batch_up_to_the_next_event():
    simulation, _ = started(Config.of("signalling-ring-v0", schedule=[{"round": 700, "replace": [0]}]), 1, 0)
    assert [len(rounds) for rounds in simulation.play(3000, choose)] == [700, 2300]


@pytest.mark.parametrize("id, dealt", [("referential-ring-v0", "target"), ("pattern-ring-v0", "index")])
def test_samples_share_their_pair_and_deal_but_not_their_noise(id, dealt):
    simulation, _ = started(Config.of(id, message_noise=1.0, **(SMALL if "pattern" in id else {})), 1, 0)
    simulation.samples = 4
    (rounds,) = simulation.play(400, choose)
    for column, is_shared in [(rounds[dealt], True), (rounds.players, True), (rounds.heard[0], False)]:
        groups = column.reshape(100, 4, -1)
        assert (groups == groups[:, :1]).all() == is_shared
        assert len(np.unique(groups[:, 0], axis=0)) > 10
