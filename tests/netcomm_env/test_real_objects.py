"""The referential game on real objects: weights, separate views, distractors by distance, and names."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import baselines
from netcomm_env import check_game, make, make_vec
from netcomm_env.games.referential import Referential

POINTS = np.random.default_rng(0).normal(size=(40, 3))


def dealt(count=20_000, **options):
    return Referential(**options).deal(np.random.default_rng(1), count)


def wrong_ones(deal):
    return deal["candidates"][deal["candidates"] != deal["target"][:, None]].reshape(len(deal["target"]), -1)


@pytest.mark.parametrize("shape", [(6,), (6, 1)])
def test_targets_follow_their_weights_and_wrong_candidates_do_not(shape):
    deal = dealt(attributes=(3, 2), n_candidates=2, object_weights=np.reshape([5, 0, 1, 1, 1, 2], shape))
    np.testing.assert_allclose(np.bincount(deal["target"]) / 20_000, [0.5, 0, 0.1, 0.1, 0.1, 0.2], atol=0.012)
    assert np.mean(wrong_ones(deal) == 1) == pytest.approx(0.2, abs=0.012)


@pytest.mark.parametrize(("n_nearest", "least"), [(4, 0), (None, 1.5), (3, 1.0)])
@pytest.mark.parametrize("split", ["train", "held_out"])
def test_wrong_candidates_are_just_those_at_the_right_distance(n_nearest, least, split):
    options = {"objects": POINTS, "n_candidates": 3, "n_nearest": n_nearest, "min_distance": least, "held_out": 0.25}
    game, deal = Referential(**options, split=split), dealt(**options, split=split)
    pool = game.table.training if split == "train" else np.arange(40)
    for target in game.targets:
        apart = cdist(POINTS[[target]], POINTS)[0]
        expected = sorted(pool[apart[pool] > least], key=apart.__getitem__)[:n_nearest]
        assert set(wrong_ones(deal)[deal["target"] == target].ravel()) == set(expected)
    assert (np.diff(np.sort(deal["candidates"]), axis=1) > 0).all()


def test_objects_that_tie_for_nearest_are_all_drawn():
    deal = dealt(attributes=(4, 3), n_candidates=2, n_nearest=1)
    assert set(wrong_ones(deal)[deal["target"] == 0].ravel()) == {1, 2, 3, 6, 9}


def test_each_player_has_its_own_view_and_only_the_speakers_is_noisy():
    options = {"objects": 100 * POINTS, "listener_objects": np.arange(40)[:, None], "view_noise": 0.5}
    check_game(Referential, **options)
    env = make_vec("referential-v0", 4000, **options)
    seen, rounds = env.reset(seed=0)[0], env.unwrapped.simulation.rounds
    noise = seen - 100 * POINTS[rounds["target"]]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.5), abs=0.015) and seen in env.observation_space
    np.testing.assert_array_equal(env.step(env.action_space.sample())[0][:, 16:], rounds["candidates"])
    assert env.game.metric_meanings()["success"].ceiling is None


@pytest.mark.slow
def test_separate_views_are_learned_unless_muted():
    views = {"attributes": (3, 2), "listener_objects": np.eye(6), "n_candidates": 3, "object_weights": [1, 2] * 3}
    both = baselines.train_with_control("referential-v0", "gumbel", rounds=30_000, curve_points=1, **views)
    assert both.run.metrics["success"] > 0.8 > 0.5 > both.muted.metrics["success"]


def test_names_reach_the_lexicon_the_log_and_the_words(tmp_path):
    (objects := tmp_path / "objects.csv").write_text("name,size,weight\nant,1,2\nbee,2,1\ncat,3,5\n=dog,4,4\n")
    (kinds := tmp_path / "kinds.csv").write_text("Legs,Flies\nsix,no\nsix,yes\nfour,no\nfour,no\n")
    (weights := tmp_path / "weights.csv").write_text("name;count\n=dog;1\ncat;0\nbee;1\nant;1\n")
    files = {"objects": objects, "object_attributes": kinds, "object_weights": weights, "n_candidates": 2}
    run = baselines.train("referential-v0", "random", rounds=5, out=tmp_path / "run", keep=["log", "csv"], **files)
    assert {*run.lexicon().meaning} == {"ant, six, no", "bee, six, yes", "=dog, four, no"}
    assert {*run.log()["target_name"]} == {"ant", "bee", "=dog"}
    assert ",=dog" not in (run.folder / "rounds.csv").read_text()
    assert run.config["settings"]["attribute_names"] == ["Legs", "Flies"]
    assert baselines.train("referential-v0", out=run.folder, resume=True).metrics["success"] == run.metrics["success"]

    game = make("referential-v0", attributes=(2, 3), value_names=[["red", "blue"], ["S", "M", "L"]]).game
    assert game.in_words("speaker", game.table.features[5]).observation == "The object is blue L."


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"object_weights": [1] * 31}, "each of the 32 objects"),
        ({"object_weights": [-1] + [1] * 31}, "none below 0"),
        ({"listener_objects": np.eye(5)}, "one for each of 32"),
        ({"listener_objects": np.ones((32, 2))}, "listener_objects 0 and 1"),
        ({"min_distance": 2}, "allows only 0"),
        ({"objects": POINTS, "n_nearest": 3}, "needs 4 wrong candidates"),
        ({"task": "reconstruct", "n_nearest": 5}, "no effect"),
        ({"object_names": ["a"] * 32}, "32 different names"),
        ({"value_names": [["a"]]}, "each of the 2 attributes"),
        ({"attributes": (200, 100), "n_nearest": 5}, "up to 12,000 objects"),
        ({"objects": np.broadcast_to(0.0, (10**6, 2048))}, "over the limit"),
    ],
)
def test_a_fault_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        make("referential-v0", **options)


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["gumbel", "ppo"])
def test_features_in_natural_units_are_learned_as_well_as_any(algo):
    def success(objects, **options):
        return baselines.train("referential-v0", algo, objects=objects, **quick, **options).metrics["success"]

    quick, natural = {"rounds": 10_000, "curve_points": 1, "learning_rate": 0.01}, POINTS * [1, 1e4, 1e-3] + [5, 9e4, 0]
    assert (plain := success(POINTS)) > 0.6 and success(natural) == pytest.approx(plain, abs=0.06)
    assert success(natural, standardize=False) < 0.4
