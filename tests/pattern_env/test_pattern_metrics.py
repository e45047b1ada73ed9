import itertools
import math
from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy, spearmanr

from netcomm_env.measures.messages import as_messages, edit_distances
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
    assert metrics.message_length(messages, vocab_size=END) == (3 + 1 + 1 + 0) / 4
    assert metrics.lexical_diversity(messages, vocab_size=END) == pytest.approx((2 / 3 + 1 + 1) / 3)
    assert metrics.message_entropy(messages, vocab_size=END) == pytest.approx(1.5)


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
    result = metrics.evaluate({**log(30), "message": np.full((30, 6), END)}, vocab_size=END)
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


def grid(values):
    return np.array(list(itertools.product(range(values), repeat=2)))


def test_a_code_that_spells_out_its_categories_has_topographic_similarity_1():
    code = grid(5)
    assert metrics.topographic_similarity(code, code) == pytest.approx(1)
    as_amounts = spearmanr(pdist(code, "hamming"), pdist(code, "cityblock")).statistic
    assert metrics.topographic_similarity(code, code, meaning_distance="manhattan") == pytest.approx(as_amounts)
    assert metrics.topographic_similarity(code, code / 4) == pytest.approx(as_amounts)


@pytest.mark.parametrize("pairs", ["distinct", "all"])
@pytest.mark.parametrize("distance", ["edit", "relative_edit", "hamming"])
def test_each_distance_and_choice_of_pairs_matches_scipy(distance, pairs):
    # More pairs than the sample holds, and some empty messages.
    messages, meanings = as_messages(noise(150, 4) % 5, 4), np.random.default_rng(1).integers(3, size=(150, 3))
    meanings[:, 0] = messages[:, 0]

    def between(a, b):
        a, b = tuple(a[a < 4]), tuple(b[b < 4])
        mean_length = (len(a) + len(b)) / 2
        return levenshtein(a, b) / (mean_length if distance == "relative_edit" and mean_length else 1)

    def over_pairs(rows, metric):
        return pdist(rows, metric) if pairs == "distinct" else cdist(rows, rows, metric).ravel()

    apart = over_pairs(messages, "hamming" if distance == "hamming" else between)
    expected = spearmanr(apart, over_pairs(meanings, "hamming")).statistic
    options = {"vocab_size": 4, "meaning_distance": "hamming", "message_distance": distance, "pairs": pairs}
    assert metrics.topographic_similarity(messages, meanings, max_pairs=None, **options) == pytest.approx(expected)
    assert metrics.topographic_similarity(messages, meanings, **options) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("option", ["meaning_distance", "message_distance", "pairs", "max_pairs"])
def test_an_unknown_distance_is_refused(option):
    with pytest.raises(ValueError, match=f"{option} must be"):
        metrics.topographic_similarity(TIDY, BITS, **{option: "chebyshev"})


def test_edit_distances_of_long_messages_and_large_tokens_do_not_wrap_round():
    first, second = np.zeros((1, 300), int), np.full((1, 300), 256)
    assert edit_distances(first, second, 1024).tolist() == [300]
    assert edit_distances(first[:, :254], second[:, :254], 1024).tolist() == [254]


PAIRED = [
    metrics.topographic_similarity,
    metrics.positional_disentanglement,
    metrics.bag_disentanglement,
    metrics.information,
]


@pytest.mark.parametrize("measure", PAIRED)
def test_a_ninth_symbol_needs_vocab_size(measure):
    with pytest.raises(ValueError, match="vocab_size=9"):
        measure(grid(9), grid(9))


def test_a_perfect_code_with_nine_symbols():
    assert metrics.positional_disentanglement(grid(9), grid(9), vocab_size=9) == pytest.approx(1)


def test_an_8_is_never_taken_for_the_end_on_a_guess():
    padded = np.column_stack([TIDY, np.where(BITS[:, 0], END, 7)])
    alone = metrics.message_length, metrics.message_entropy, metrics.lexical_diversity
    calls = [*((each, padded, BITS) for each in PAIRED), *((each, padded) for each in alone)]
    for measure, *arguments in [*calls, (metrics.evaluate, {**log(81), "message": grid(9)})]:
        with pytest.raises(ValueError, match="vocab_size=8 if it ends a message"):
            measure(*arguments)


def test_disentanglement_matches_scikit_learn_on_tables_too_large_for_one_block():
    mutual_information = pytest.importorskip("sklearn.metrics").mutual_info_score
    rng = np.random.default_rng(0)
    messages, attributes = rng.integers(1024, size=(2000, 8)), rng.integers([300, 20, 2], size=(2000, 3))
    gaps = []
    for position in messages.T:
        *_, second, best = sorted(mutual_information(position, attribute) for attribute in attributes.T)
        gaps.append((best - second) / entropy(np.bincount(position)))
    assert metrics.positional_disentanglement(messages, attributes, vocab_size=1024) == pytest.approx(np.mean(gaps))


# Cases whose true value is 0.

OF_MEANING = sorted(LANGUAGE_KEYS - {"message_length", "message_entropy", "lexical_diversity"})
SIZES = [(1, 1), (1, 64), (2, 1), (8, 6), (1024, 1), (1024, 64)]


def babble(count, vocab_size, length, seed=0):
    """Rounds whose messages, of any length up to `length`, are independent of the patterns."""
    rng = np.random.default_rng(seed)
    spoken = np.arange(length) < rng.integers(length + 1, size=(count, 1))
    return {
        **log(count),
        "pattern": rng.random((count, 8)),
        "structure": rng.integers(14, size=count),
        "message": np.where(spoken, rng.integers(vocab_size, size=(count, length)), vocab_size),
    }


@pytest.mark.parametrize("count", [2, 16, 2000])
@pytest.mark.parametrize(("vocab_size", "length"), SIZES)
def test_a_constant_message_scores_nothing(vocab_size, length, count):
    rounds = {**babble(count, vocab_size, length), "message": np.full((count, length), vocab_size - 1)}
    result = metrics.evaluate(rounds, vocab_size=vocab_size)
    zeros = {"message_entropy", "information_L", "information_P", "information_R"}
    assert {result[name] for name in zeros} == {0}
    assert all(math.isnan(result[name]) for name in set(OF_MEANING) - zeros)
    tested = metrics.above_chance(rounds, vocab_size=vocab_size, shuffles=1)
    for name in OF_MEANING:
        expected = (0, 1) if name in zeros else (math.nan, math.nan)
        assert (tested[f"{name}_above_chance"], tested[f"{name}_p"]) == pytest.approx(expected, nan_ok=True)


@pytest.mark.slow
@pytest.mark.parametrize(("vocab_size", "length"), SIZES)
def test_noise_is_at_chance_in_thousands_of_rounds(vocab_size, length):
    rounds = babble(4000, vocab_size, length)
    tested = metrics.above_chance(rounds, vocab_size=vocab_size, window=4000, shuffles=2)
    # A correlation over 10,000 pairs has a standard error of 0.01 or a little more.
    for name in OF_MEANING:
        assert tested[f"{name}_above_chance"] == pytest.approx(0, abs=0.05 if "topographic" in name else 0.005), name


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 4, 16])
@pytest.mark.parametrize(("vocab_size", "length"), SIZES)
def test_noise_is_at_chance_on_average_in_few_rounds(vocab_size, length, count):
    draws = [
        metrics.above_chance(babble(count, vocab_size, length, seed), vocab_size=vocab_size, shuffles=1, seed=seed + 99)
        for seed in range(25)
    ]
    for name in OF_MEANING:
        leads = np.array([draw[f"{name}_above_chance"] for draw in draws])
        leads = leads[~np.isnan(leads)]
        if "topographic" not in name:
            assert len(leads) >= 5, name
        if len(leads) >= 5:
            assert abs(leads.mean()) <= 4 * leads.std(ddof=1) / math.sqrt(len(leads)) + 1e-12, name


def test_positions_that_few_messages_reach_are_at_chance_on_average():
    # Each token ends the message half the time, so even in thousands of rounds some positions are used once or twice.
    found = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        messages, bits = rng.integers(2, size=(2000, 16)), metrics.components_of(rng.integers(14, size=2000))
        found.append(
            metrics.against_shuffled(metrics.positional_disentanglement, messages, bits, vocab_size=1, shuffles=2)
        )
    value, _, lead, _ = np.mean(found, axis=0)
    assert value > 0.01 and lead == pytest.approx(0, abs=0.003)


def test_two_rounds_of_any_messages_look_disentangled_but_are_at_chance():
    # Either message tells the two rounds apart, and they differ in one attribute.
    found = metrics.against_shuffled(metrics.positional_disentanglement, [[3], [5]], [[0, 1], [1, 1]])
    assert found == pytest.approx((1, 1, 0, 1))


def test_chance_and_p_match_a_case_worked_by_hand():
    # Of the six ways to deal two 0s and two 1s, two follow the messages and score 1. The others score 0.
    found = metrics.against_shuffled(
        metrics.positional_disentanglement, [[0], [0], [1], [1]], [0, 0, 1, 1], shuffles=2000
    )
    assert found == pytest.approx((1, 1 / 3, 2 / 3, 1 / 3), abs=0.04)


def test_the_bias_of_noise_is_taken_off():
    found = []
    for seed in range(100):
        rounds = babble(16, 1024, 64, seed)
        data = rounds["message"], metrics.components_of(rounds["structure"])
        found.append(metrics.against_shuffled(metrics.bag_disentanglement, *data, vocab_size=1024, shuffles=3))
    value, _, lead, _ = np.mean(found, axis=0)
    assert value > 0.1 and lead == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_a_language_is_above_chance():
    rounds = log(300)
    result, tested = metrics.evaluate(rounds), metrics.above_chance(rounds, shuffles=19)
    assert set(tested) == {f"{name}_{suffix}" for name in OF_MEANING for suffix in ("above_chance", "p")}
    for name in set(OF_MEANING) - {"topographic_similarity_curves"}:
        assert tested[f"{name}_above_chance"] == pytest.approx(result[name], abs=0.03)
        assert tested[f"{name}_p"] == 1 / 20
    assert tested == metrics.above_chance(rounds, shuffles=19) != metrics.above_chance(rounds, shuffles=19, seed=1)


def test_no_messages_are_neither_above_nor_below_chance():
    rounds = {name: column for name, column in log(30).items() if name != "message"}
    for empty in (rounds, log(0)):
        assert np.isnan(list(metrics.above_chance(empty, shuffles=2).values())).tolist() == [True] * 14
