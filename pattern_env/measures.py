"""What runs and wrappers report about the pattern game."""

from collections.abc import Mapping

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known, means
from netcomm_env.measures.structure import sampled_agents
from pattern_env.config import GameOptions
from pattern_env.metrics import above_chance, evaluate
from pattern_env.references import blind_drawing, copy_scores, scores_of, share_of_gap
from pattern_env.supply import Supply

_MOST_DESCRIBERS = 16
_CLASSES = {"": None, "_compositional": 1, "_spectral": 0}
_OF_DRAWINGS = ("reward", "score", "absolute_error", "wavelet_distance")


def metrics(game: GameOptions, log: Mapping[str, Array], *, with_shuffles: bool) -> dict[str, float]:
    """Return the scores of all rounds, and the mean measures of each describer's language, with each pattern once."""
    found, describers = evaluate(log, vocab_size=game.vocab_size, window=len(log["score"])), np.unique(log["describer"])
    languages = []
    # Dialects do not make one language, and repeats would raise topographic similarity.
    for describer in describers[sampled_agents(len(describers), _MOST_DESCRIBERS)]:
        own = np.flatnonzero(log["describer"] == describer)
        rows = own[np.sort(np.unique(log["index"][own], return_index=True)[1])]
        languages.append({name: column[rows] for name, column in log.items()})
    if len(languages[0]["score"]) < len(log["score"]):
        each = means([evaluate(own, vocab_size=game.vocab_size, window=len(own["score"])) for own in languages])
        found |= {name: value for name, value in each.items() if not name.startswith(_OF_DRAWINGS)}
    if with_shuffles:  # Of one describer only, since it takes many.
        found |= above_chance(languages[0], vocab_size=game.vocab_size, window=len(log["score"]), shuffles=19)
    return found


def references(game: GameOptions, log: Mapping[str, Array], training: Supply, testing: Supply) -> dict[str, float]:
    """Set the rewards on some test patterns between those of the best blind drawing and of an exact copy."""
    shown, places = np.unique(log["index"], return_inverse=True)
    blind = scores_of(game, testing, shown, np.tile(blind_drawing(game, training), (len(shown), 1)))[places]
    scores, found = [log["reward"], blind, copy_scores(game, testing)[log["index"]]], {}
    for suffix, kind in _CLASSES.items():
        ours, floor, copy = (
            float(mean_of_known(each if kind is None else each[log["kind"] == kind])) for each in scores
        )
        found[f"blind_reward{suffix}"], found[f"copy_reward{suffix}"] = floor, copy
        found[f"gap_closed{suffix}"] = share_of_gap(ours, floor, copy)
    return found
