"""The measures of a log of rounds, such as `run.log()` or a wrapper's `.log` gives."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers, mean_of_known, means
from netcomm_env.core.options import Options, option, refuse_unknown
from netcomm_env.history import WindowOptions
from netcomm_env.measures import compositionality
from netcomm_env.measures.compositionality import MessageDistance, Pairs
from netcomm_env.measures.structure import sampled_agents

MAX_SPEAKERS = 16
"""Measures of language are means over the speakers, or beyond this many over a fixed sample."""
_COLUMNS = ("speaker", "target", "message", "length", "success", "reward")
_OF_MEANING = ("topographic_similarity", "positional_disentanglement", "bag_disentanglement")
_OF_LANGUAGE = ("message_entropy", *_OF_MEANING)


@dataclass(frozen=True)
class DistanceOptions(Options):
    """The variant of topographic similarity."""

    message_distance: MessageDistance = option("edit", "relative_edit gives the values of EGG and emlangkit.")
    pairs: Pairs = option("distinct", "all sets each object against itself too, as Li and Bowling do.")


@dataclass(frozen=True)
class MetricOptions(WindowOptions, DistanceOptions):
    """How a log of the referential game is measured."""


class Language(NamedTuple):
    """One speaker's latest message for each object that it has spoken of, in the objects' order."""

    speaker: int
    objects: Array
    messages: Array
    """Shape (objects, message_length), padded with `end`."""
    end: int
    attributes: Array
    """Shape (objects, attributes). Objects without attributes have no columns."""


def evaluate(rounds: Mapping[str, ArrayLike], *, features: ArrayLike | None = None, **options: Any) -> dict[str, float]:
    """Return the metrics of all `rounds`. One with no data is NaN.

    Plain keys are of rounds with a training object as target. If the log has the column `held_out`, each key comes
    again for the other rounds, as in `held_out_success`. Language is measured for each speaker by itself, with each
    object once, since dialects do not make one language and repeats would raise topographic similarity.

    Args:
        rounds: The log's columns by name.
        features: For objects without attributes, the table (objects, features). Topographic similarity then
            takes the cosine distance between its rows.
        **options: `message_distance` and `pairs`, as `topographic_similarity` takes them.
    """
    distances, metrics = _distances(options), dict[str, float]()
    for prefix, log in _parts(rounds):
        each = [
            {"message_entropy": compositionality.message_entropy(spoken.messages, vocab_size=spoken.end)}
            | {name: measure(spoken.messages, of) for name, measure, of in _measures(spoken, features, distances)}
            for spoken in languages(log)
        ]
        plain = {"success": log["success"], "reward": log["reward"], "message_length": log["length"]}
        found = {name: float(mean_of_known(column.astype(float))) for name, column in plain.items()}
        found |= dict.fromkeys(_OF_LANGUAGE, np.nan) | means(each)
        metrics |= {prefix + name: value for name, value in found.items()}
    return metrics


def above_chance(
    rounds: Mapping[str, ArrayLike], *, features: ArrayLike | None = None, shuffles: int = 99, **options: Any
) -> dict[str, float]:
    """Return `<key>_above_chance` for each measure of compositionality, on the training objects.

    It is the measure less its mean when a speaker's messages are shuffled among the objects, so its expectation is 0
    for a code with no structure. The plain disentanglements are well above 0 for such a code. The arguments are
    those of `evaluate`.
    """
    distances, (_, log) = _distances(options), next(_parts(rounds))
    compare = partial(compositionality.against_shuffled, shuffles=shuffles)
    each = [
        {
            name: compare(measure, spoken.messages, meanings, seed=spoken.speaker).above_chance
            for name, measure, meanings in _measures(spoken, features, distances)
        }
        for spoken in languages(log)
    ]
    return {f"{name}_above_chance": value for name, value in (dict.fromkeys(_OF_MEANING, np.nan) | means(each)).items()}


def languages(rounds: Mapping[str, ArrayLike], most: int = MAX_SPEAKERS) -> list[Language]:
    """Return the language of each speaker in a log, or of a fixed sample of `most`."""
    log, found = checked_log(rounds), []
    speakers = np.unique(log["speaker"])
    for speaker in speakers[sampled_agents(len(speakers), most)].tolist():
        own = np.flatnonzero(log["speaker"] == speaker)[::-1]
        objects, latest = np.unique(log["target"][own], return_index=True)
        rows = own[latest]
        # The lengths say where messages end, so nobody has to give the size of the vocabulary.
        tokens = log["message"][rows]
        end = int(tokens.max()) + 1
        messages = np.where(np.arange(tokens.shape[1]) < log["length"][rows, None], tokens, end)
        attributes = log["attributes"][rows] if "attributes" in log else np.empty((len(rows), 0), int)
        found.append(Language(speaker, objects, messages, end, attributes))
    return found


def checked_log(rounds: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """Return the columns that are measured as arrays, or raise a ValueError if they are not this game's."""
    if not isinstance(rounds, Mapping):
        raise ValueError(
            f"rounds must be a log's columns by name, such as run.log() gives, not {type(rounds).__name__}"
        )
    if missing := [name for name in _COLUMNS if name not in rounds]:
        raise ValueError(f"the rounds have no column {missing[0]!r}: give a log of the referential game")
    log = {name: np.asarray(rounds[name]) for name in (*_COLUMNS, "attributes", "held_out") if name in rounds}
    for name, column in log.items():
        if column.shape[:1] != log["target"].shape or column.ndim != 1 + (name in ("message", "attributes")):
            raise ValueError(f"the column {name!r} has shape {column.shape}: give every column a row for each round")
    return log


def _parts(rounds: Mapping[str, ArrayLike]) -> Iterator[tuple[str, dict[str, Array]]]:
    """Yield the prefix and the rounds of the training objects, then those of any held-out objects."""
    log = checked_log(rounds)
    if "held_out" not in log:
        yield "", log
        return
    for prefix, rows in {"": log["held_out"] == 0, "held_out_": log["held_out"] != 0}.items():
        yield prefix, {name: column[rows] for name, column in log.items()}


def _distances(options: Mapping[str, Any]) -> DistanceOptions:
    refuse_unknown(options, DistanceOptions.names(), "metrics")
    return DistanceOptions(**options)


def _measures(
    spoken: Language, features: ArrayLike | None, distances: DistanceOptions
) -> Iterator[tuple[str, Callable[..., float], Array]]:
    """Yield each measure of a language's meaning: its key, its function and the meanings that it takes."""
    topographic = partial(compositionality.topographic_similarity, vocab_size=spoken.end, **distances.as_dict())
    if spoken.attributes.shape[1]:
        yield _OF_MEANING[0], partial(topographic, meaning_distance="hamming"), spoken.attributes
    elif features is not None:
        if len(table := np.asarray(features)) <= spoken.objects.max():
            raise ValueError(f"features has {len(table)} rows, too few for this log: give the game's objects")
        meanings = as_numbers("features", table[spoken.objects])
        yield _OF_MEANING[0], partial(topographic, meaning_distance="cosine"), meanings
    # With one attribute there is nothing to disentangle, and any code would get full marks.
    if spoken.attributes.shape[1] > 1:
        for measure in (compositionality.positional_disentanglement, compositionality.bag_disentanglement):
            yield measure.__name__, partial(measure, vocab_size=spoken.end), spoken.attributes
