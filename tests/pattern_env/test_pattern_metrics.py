import itertools
import math
from functools import cache

import numpy as np
import pytest
from scipy.stats import entropy, spearmanr

from netcomm_env.metrics.messages import as_messages, edit_distances
from pattern_env import metrics
from pattern_env.curves import dots_to_curve, wavelet_distance
from pattern_env.gp import GRAMMAR

pytestmark = pytest.mark.filterwarnings("error")

END = 8
# Three independent bits, each combination equally often.
BITS = np.tile(list(itertools.product([0, 1], repeat=3)), (100, 1))
# Each position names one bit, with two tokens of its own.
TIDY = BITS + np.array([0, 2, 4])
LANGUAGE_KEYS = {
    "message_length", "message_entropy", "lexical_diversity", "topographic_similarity", "topographic_similarity_curves",
    "positional_disentanglement", "bag_disentanglement", "information_L", "information_P", "information_R",
}  # fmt: skip


def noise(count, length=6):
    return np.random.default_rng(0).integers(END, size=(count, length))


def log(count=1400):
    """Rounds in which the structures, then a spectral pattern, take turns. Each line is drawn 0.1 too high."""
    structure = np.arange(count) % 15
    structure[structure == 14] = -1
    slopes = np.random.default_rng(0).uniform(0, 0.5, (count, 1))
    x = np.tile(np.linspace(0, 1, 5), (count, 1))
    score = np.where(structure < 0, 0.95, structure / 20)
    return {
        "pattern": 0.2 + slopes * np.linspace(0, 1, 100),
        "kind": (structure >= 0).astype(int),
        "structure": structure,
        "message": np.where(structure[:, None] < 0, 7, metrics.components_of(structure.clip(0)) + np.array([0, 2, 4])),
        "x": x,
        "y": 0.3 + slopes * x,
        "score": score,
        "reward": score - 0.03,
    }


def test_a_tidy_language_gets_full_marks():
    assert metrics.topographic_similarity(TIDY, BITS) == pytest.approx(1)
    assert metrics.positional_disentanglement(TIDY, BITS) == pytest.approx(1)
    assert metrics.bag_disentanglement(TIDY, BITS) == pytest.approx(1)
    assert metrics.information(TIDY, BITS) == pytest.approx([1, 1, 1], abs=0.005)
    assert metrics.message_entropy(TIDY) == pytest.approx(3)


def test_free_word_order_is_disentangled_only_as_a_bag():
    shuffled = np.random.default_rng(0).permuted(TIDY, axis=1)
    assert metrics.bag_disentanglement(shuffled, BITS) == pytest.approx(1)
    assert metrics.positional_disentanglement(shuffled, BITS) < 0.05
    assert metrics.information(shuffled, BITS) == pytest.approx([1, 1, 1], abs=0.005)


def test_shared_tokens_are_disentangled_only_by_position():
    assert metrics.positional_disentanglement(BITS, BITS) == pytest.approx(1)
    assert metrics.bag_disentanglement(BITS, BITS) == pytest.approx(0)


def test_a_holistic_language_informs_but_is_entangled():
    words = BITS @ [[4], [2], [1]]
    assert metrics.positional_disentanglement(words, BITS) == pytest.approx(0)
    assert metrics.information(words, BITS) == pytest.approx([1, 1, 1], abs=0.01)


def test_the_gap_is_relative_to_a_positions_entropy_and_skips_constant_positions():
    # The first position holds one bit about the first attribute, and one about none.
    messages = np.column_stack([2 * BITS[:, 0] + BITS[:, 2], np.zeros(len(BITS))])
    assert metrics.positional_disentanglement(messages, BITS[:, :2]) == pytest.approx(0.5)


def test_unique_random_messages_carry_nothing():
    messages = noise(len(BITS))
    assert metrics.message_entropy(messages) == pytest.approx(math.log2(len(BITS)), abs=0.02)
    assert metrics.information(messages, BITS) == pytest.approx([0, 0, 0], abs=0.01)
    assert metrics.topographic_similarity(messages, BITS) == pytest.approx(0, abs=0.03)


def test_information_is_found_among_random_tokens():
    messages = noise(len(BITS))
    messages[:, 1] = BITS[:, 0]
    # Neither token says anything alone.
    messages[:, 3] %= 2
    messages[:, 4] = messages[:, 3] ^ BITS[:, 1]
    assert metrics.information(messages, BITS) == pytest.approx([1, 1, 0], abs=0.01)


def test_information_through_a_noisy_channel_is_its_capacity():
    flipped = BITS[:, :1] ^ (np.arange(len(BITS)) < 80)[:, None]
    assert metrics.information(flipped, BITS[:, 0]) == pytest.approx([1 - entropy([0.1, 0.9], base=2)], abs=0.01)


def test_what_follows_the_end_token_is_ignored():
    messages = [[1, 1, 2, END], [3, END, 5, 5], [3, END, END, 0], [END, 1, 2, 3]]
    assert metrics.message_length(messages) == (3 + 1 + 1 + 0) / 4
    assert metrics.lexical_diversity(messages) == pytest.approx((2 / 3 + 1 + 1) / 3)
    assert metrics.message_entropy(messages) == pytest.approx(1.5)


@cache
def levenshtein(a, b):
    if not a or not b:
        return len(a + b)
    return min(levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, levenshtein(a[1:], b[1:]) + (a[0] != b[0]))


def test_topographic_similarity_matches_its_definition():
    messages, meanings = as_messages(noise(40) // 2 + noise(40) // 7, 4), np.random.default_rng(1).random((40, 5))
    words = [tuple(row[row < 4]) for row in messages]
    first, second = np.triu_indices(40, 1)
    edits = [levenshtein(words[a], words[b]) for a, b in zip(first, second, strict=True)]
    assert edit_distances(messages[first], messages[second], 4).tolist() == edits
    expected = spearmanr(edits, np.abs(meanings[first] - meanings[second]).sum(1)).statistic
    assert metrics.topographic_similarity(messages, meanings, vocab_size=4) == pytest.approx(expected)


def test_evaluate_gives_the_known_answers():
    rounds = log(1500)
    result = metrics.evaluate(rounds)
    assert result["score_spectral"] == pytest.approx(0.95)
    assert result["score_compositional"] == pytest.approx(6.5 / 20)
    assert [result[f"score_structure/{name}"] for name in GRAMMAR] == pytest.approx(np.arange(14) / 20)
    assert result["reward"] == pytest.approx(result["score"] - 0.03)
    assert result["absolute_error"] == pytest.approx(100 * 0.1)
    assert result["wavelet_distance"] == pytest.approx(
        wavelet_distance(rounds["pattern"], rounds["pattern"] + 0.1).mean()
    )
    assert result["topographic_similarity"] == pytest.approx(1)
    assert result["topographic_similarity_curves"] == pytest.approx(0, abs=0.05)
    # Ten of the 14 structures have any one component.
    assert [result[f"information_{name}"] for name in "LPR"] == pytest.approx([entropy([10, 4], base=2)] * 3, abs=0.005)
    assert result == metrics.evaluate(rounds)


def test_messages_that_follow_the_curves_are_topographic_in_them():
    rounds = log(300)
    rounds["message"] = (rounds["pattern"][:, -1:] > np.linspace(0.2, 0.7, 12)).astype(int)
    assert metrics.evaluate(rounds)["topographic_similarity_curves"] > 0.95


def test_only_the_window_counts():
    rounds = log(100)
    last = {name: column[-30:] for name, column in rounds.items()}
    assert metrics.evaluate(rounds, window=30) == metrics.evaluate(last) != metrics.evaluate(rounds)


def test_padded_and_empty_drawings():
    rounds = log(3)
    rounds["y"][0, 1] = 0.9
    rounds["x"][0, 3:] = rounds["y"][0, 3:] = rounds["x"][1] = rounds["y"][1] = np.nan
    curve = dots_to_curve(rounds["x"][0, :3], rounds["y"][0, :3], np.linspace(0, 1, 100))
    expected = (np.abs(curve - rounds["pattern"][0]).sum() + 10) / 2
    assert metrics.evaluate(rounds)["absolute_error"] == pytest.approx(expected)


def missing(result):
    assert list(result) == list(metrics.evaluate(log(30)))
    return {name for name, value in result.items() if math.isnan(value)}


def test_no_data_gives_nan_under_the_same_keys():
    rounds = log(30)
    everything = set(metrics.evaluate(rounds))
    assert missing(metrics.evaluate(rounds)) == set()
    assert missing(metrics.evaluate(log(0))) == everything
    assert missing(metrics.evaluate({name: [] for name in rounds})) == everything
    assert missing(metrics.evaluate({name: rounds[name] for name in rounds if name != "message"})) == LANGUAGE_KEYS
    assert "topographic_similarity" in missing(metrics.evaluate(log(1)))

    unknown = {**rounds, "kind": np.full(30, -1), "structure": np.full(30, -1)}
    assert everything - missing(metrics.evaluate(unknown)) == {
        "reward", "score", "absolute_error", "wavelet_distance", "message_length", "message_entropy",
        "lexical_diversity", "topographic_similarity_curves",
    }  # fmt: skip


def test_silence():
    result = metrics.evaluate({**log(30), "message": np.full((30, 6), END)})
    zeros = {"message_length", "message_entropy", "information_L", "information_P", "information_R"}
    assert missing(result) == LANGUAGE_KEYS - zeros
    assert {result[name] for name in zeros} == {0}


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"message": np.full((30, 3), 9)}, {}, "tokens must be whole numbers from 0 to 8, not 9"),
        ({"message": np.full((30, 3), 0.5)}, {}, "not 0.5"),
        ({"structure": np.full(30, 14)}, {}, "structure must be whole numbers from -1 to 13"),
        ({"kind": np.ones(29)}, {}, "'kind' must have shape"),
        ({"x": np.ones((30, 2))}, {}, "equally many dots"),
        ({"pattern": None}, {}, "no column 'pattern'"),
        ({}, {"window": 0}, "window must be at least 1"),
    ],
)
def test_bad_rounds_are_refused(change, options, cause):
    rounds = {name: column for name, column in {**log(30), **change}.items() if column is not None}
    with pytest.raises(ValueError, match=cause):
        metrics.evaluate(rounds, **options)


def test_attributes_must_match_the_messages():
    with pytest.raises(ValueError, match="a row for each of the 800 messages"):
        metrics.information(TIDY, BITS[:5])
