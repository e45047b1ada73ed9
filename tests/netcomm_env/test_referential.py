"""The referential game's rules, objects and views."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo
from scipy.stats import chisquare

from netcomm_env import check_game, make, make_gym, make_parallel, make_vec, play
from netcomm_env.games.referential import Referential
from netcomm_env.society.topology import TOPOLOGIES
from netcomm_env.wrappers import RecordMetrics

FEATURES = np.random.default_rng(0).normal(size=(6, 3)).round(3)
KINDS = [["cube", 1], ["ball", 1], ["cone", 1], ["cube", 10], ["ball", 10], ["cone", 10]]
FORMS = [
    {},
    {"task": "reconstruct", "length_cost": 0.1, "message_noise": 0.3},
    {"held_out": 0.25, "split": "held_out"},
    {"objects": FEATURES, "object_attributes": KINDS, "n_candidates": 3},
]
# The two roles differ, messages are MultiDiscrete, and a player sees nothing outside its turn.
EXPECTED = (
    "class of action spaces is different|different (observation|action) space|Observations are different"
    "|Action space for each agent|array is all zeros"
)


@pytest.mark.parametrize("form", FORMS, ids=lambda form: "+".join(form) or "default")
def test_the_libraries_accept_each_view(form):
    check_game(Referential, **form)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", f"(?s).*({EXPECTED})")
        zoo.api_test(make("referential-v0", **form), num_cycles=20)
        zoo.seed_test(lambda: make("referential-v0", **form))
        zoo.parallel_api_test(make_parallel("referential-v0", **form))
        zoo.state_test(make("referential-v0", **form), make_parallel("referential-v0", **form))
        for role in ("speaker", "listener"):
            check_env(make_gym("referential-v0", role=role, **form), skip_render_check=bool(form))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_libraries_accept_a_population_with_self_play():
    options = {"n_agents": 4, "self_play": 0.3}
    zoo.api_test(make("referential-ring-v0", max_cycles=30, **options))
    zoo.parallel_api_test(make_parallel("referential-ring-v0", simultaneous=True, **options))
    check_env(make_gym("referential-ring-v0", **options), skip_render_check=True)


@pytest.mark.parametrize("id", ["referential-v0", *(f"referential-{network}" for network in TOPOLOGIES)])
def test_each_id_plays_as_recorded(id, playthrough):
    options = {"graph": nx.petersen_graph()} if "graph" in id else {}
    options |= {} if id == "referential-v0" else {"self_play": 0.25}
    env = RecordMetrics(make(id, max_cycles=8, message_noise=0.3, length_cost=0.125, held_out=0.25, **options))

    def policy(seen):
        ones = np.flatnonzero(seen)
        return ones - [0, 3] if len(seen) == 12 else ones.sum() % 5

    list(play(env, policy, seed=4))
    playthrough(id, [np.ravel(column) for name, column in sorted(env.log.items()) if name != "attributes"])


def test_a_round_shows_the_target_then_the_message_and_candidates():
    env = make("referential-v0", attributes=(3, 2), n_candidates=4, vocab_size=3, length_cost=0.1)
    for seed, offset in [(0, 0), (1, 0), (2, 1)]:
        env.reset(seed=seed)
        target = env.last()[0]
        assert target[:3].sum() == target[3:].sum() == 1 and not env.observe("listener_0").any()
        env.step([2, 3])
        seen = env.last()[0]
        assert seen[:8].tolist() == [0, 0, 1, 0, 0, 0, 0, 1]
        (place,) = np.flatnonzero((seen[8:].reshape(4, 5) == target).all(axis=1))
        env.step((place + offset) % 4)
        assert env.rewards == pytest.approx({"speaker_0": 0.9 - offset, "listener_0": 0.9 - offset})
        assert env.infos["speaker_0"]["success"] == 1 - offset


def test_to_reconstruct_every_attribute_must_be_right():
    env = make_vec("referential-v0", 3, task="reconstruct")
    seen, _ = env.reset(seed=0)
    values = np.column_stack([seen[:, :8].argmax(axis=1), seen[:, 8:].argmax(axis=1)])
    assert env.step(values)[0].shape == (3, 16)
    assert env.step((values + np.array([[0, 0], [1, 0], [0, 1]])) % [8, 4])[1].tolist() == [1, 0, 0]


@pytest.mark.parametrize("n_candidates", [2, 3, 4])
def test_candidates_are_distinct_and_every_arrangement_is_equally_likely(n_candidates):
    game = Referential(attributes=(3, 2), n_candidates=n_candidates, held_out=1 / 3)
    dealt = game.deal(np.random.default_rng(0), 20_000)
    candidates = dealt["candidates"]
    assert (candidates[np.arange(20_000), dealt["answer"]] == dealt["target"]).all()
    assert (np.diff(np.sort(candidates)) > 0).all() and not np.isin(candidates, game.table.held_out).any()
    counts = np.unique(np.column_stack([candidates, dealt["answer"]]), axis=0, return_counts=True)[1]
    assert len(counts) == {2: 12, 3: 24, 4: 24}[n_candidates] * n_candidates
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(("attributes", "share"), [((8, 4), 0.2), ((8, 4), 0.75), ((5, 5, 5), 0.96)])
def test_training_shows_every_value(attributes, share):
    tables = [Referential(attributes=attributes, held_out=share, held_out_seed=seed).table for seed in range(10)]
    for table in tables:
        assert len(table.held_out) == round(share * len(table)) == len(table) - len(table.training)
        assert tuple(len(set(values)) for values in table.attributes[table.training].T) == attributes
    assert len({tuple(table.held_out) for table in tables}) == 10


def test_a_held_out_target_stands_among_all_objects():
    game = Referential(held_out=0.1, split="held_out")
    dealt = game.deal(np.random.default_rng(0), 500)
    assert set(dealt["target"]) == set(game.table.held_out) and set(dealt["candidates"].ravel()) == set(range(32))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_candidates": 33}, "only 32 objects to train on"),
        ({"n_candidates": 17, "held_out": 0.5}, "only 16 objects to train on"),
        ({"held_out": 0.8}, "too few to show all 8 values of an attribute: hold out at most 0.75"),
        ({"held_out": 0.01}, "none of the 32 objects"),
        ({"objects": np.eye(4), "object_attributes": np.eye(4), "held_out": 0.25}, "would hide a value"),
        ({"split": "held_out"}, "split has no effect while held_out is 0"),
        ({"attributes": ()}, "attributes is empty"),
        ({"attributes": (8, 1)}, "at least 2"),
        ({"attributes": (100,) * 6}, "over the limit"),
        ({"task": "reconstruct", "n_candidates": 3}, "n_candidates has no effect"),
        ({"task": "reconstruct", "objects": FEATURES}, "needs object_attributes"),
        ({"object_attributes": KINDS}, "give objects too"),
        ({"objects": FEATURES, "attributes": (3, 2)}, "attributes has no effect"),
        ({"objects": FEATURES[[0, 1, 2, 3, 4, 1]]}, "objects 1 and 5 .* same features"),
        ({"objects": np.where(FEATURES[2, 1] == FEATURES, np.nan, FEATURES)}, "object 2 has a feature that is NaN"),
        ({"objects": np.ones((6, 2, 2))}, "reshape"),
        ({"objects": FEATURES, "object_attributes": KINDS[1:]}, "a row for each of the 6 objects"),
        ({"objects": FEATURES, "object_attributes": FEATURES}, "attributes are categories"),
        ({"objects": FEATURES, "object_attributes": [0, 1, None, 1, 0, 1]}, "object 2 has no value"),
        ({"objects": "absent.npy"}, "there is no file absent.npy"),
    ],
)
def test_impossible_settings_are_refused_with_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        make("referential-v0", **options)


def _frame(values, named):
    return pd.DataFrame(values, columns=["shape", "size", "shade"][: len(values[0])] if named else None)


WRITERS = {
    "pandas": lambda path, values: _frame(values, False).to_csv(path),
    "pandas, no index": lambda path, values: _frame(values, False).to_csv(path, index=False),
    "pandas, named": lambda path, values: _frame(values, True).to_csv(path, index=False),
    "no header": lambda path, values: _frame(values, False).to_csv(path, index=False, header=False),
    "file names": lambda path, values: _frame(values, True).rename("{}.png".format).to_csv(path, index_label="file"),
    "R": lambda path, values: _frame(values, True).to_csv(path, sep=" ", index_label=False, quoting=2),
    "spreadsheet": lambda path, values: _frame(values, True).to_csv(
        path, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "savetxt": lambda path, values: np.savetxt(path, np.array(values), "%s", header="my objects"),
    "npy": lambda path, values: np.save(path.with_suffix(""), values) or path.with_suffix(".npy").rename(path),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_as_really_saved_gives_the_same_objects(writer, tmp_path):
    paths = tmp_path / "objects.txt", tmp_path / "kinds.txt"
    for path, values in zip(paths, (FEATURES, KINDS), strict=True):
        WRITERS[writer](path, values)
    table = Referential(objects=paths[0], object_attributes=str(paths[1])).table
    np.testing.assert_array_equal(table.features, FEATURES.astype(np.float32))
    assert table.attributes.tolist() == [[2, 0], [0, 0], [1, 0], [2, 1], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: np.save(file, np.array([{}, {}])), "cannot be read"),
        (lambda file: np.savez(file, FEATURES), "is an archive"),
        (lambda file: pd.DataFrame(FEATURES).to_csv(file, header=False), "column '1' could hold names"),
        (
            lambda file: pd.DataFrame(np.eye(6, dtype=int)).to_csv(file, index=False),
            "could be a header or data",
        ),
        (lambda file: file.write(b"1.5,2.5\n3.5,\n4,5\n"), "line 2: the feature is missing"),
        (lambda file: file.write(b"a,b\n1.5,cat\n3.5,dog\n"), "column 'b' could hold names or classes"),
        (lambda file: file.write(b"a,b\n"), "'b' is not a number"),
        (lambda file: None, "is empty"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(write, cause, tmp_path):
    with (tmp_path / "objects").open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match=cause):
        Referential(objects=tmp_path / "objects")
