"""The options of the referential game, and the objects that they give."""

import os
from functools import cached_property
from typing import Any, Literal

import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import option
from netcomm_env.core.words import check_choices
from netcomm_env.game import Game
from netcomm_env.games.referential.distractors import Allowed
from netcomm_env.games.referential.files import read_alike, read_attributes, read_objects
from netcomm_env.games.referential.objects import Objects, checked_features, checked_weights


class ReferentialOptions(Game):
    """What there is to speak of, and the form of the game. `Referential` adds the rules."""

    attributes: tuple[int, ...] = option((8, 4), "The number of values of each attribute of an object.", low=2)
    objects: Any = option(None, "Your own objects: features with a row each, or a .npy or CSV file.", path=True)
    object_attributes: Any = option(None, "The attributes of your own objects: a row each, or a file.", path=True)
    object_columns: tuple[Any, ...] | None = option(None, "The features in a file, by name or by position from 1.")
    object_header: bool | None = option(
        None, "Whether the first row of that file is a header, if it could be an object."
    )
    object_attribute_columns: tuple[Any, ...] | None = option(None, "The attributes in a file, by name or position.")
    object_names: tuple[str, ...] | None = option(None, "A name for each object, unless its file has them.")
    attribute_names: tuple[str, ...] | None = option(None, "A name for each attribute, unless its file has them.")
    value_names: Any = option(None, 'The words for each attribute\'s values, such as [["red", "blue"], ["S", "L"]].')
    object_weights: Any = option(None, "How often each object is the target: a number each, or a file.", path=True)
    object_weight_columns: tuple[Any, ...] | None = option(None, "The weights in a file, by name or position.")
    listener_objects: Any = option(None, "Other features of the objects for the listener, or a file.", path=True)
    listener_object_columns: tuple[Any, ...] | None = option(None, "The features in that file, by name or position.")
    view_noise: float = option(0.0, "Standard deviation of the noise on each feature that the speaker sees.", low=0)
    n_nearest: int | None = option(None, "Draw the wrong candidates from this many objects nearest the target.", low=1)
    min_distance: float = option(0.0, "Draw the wrong candidates from further away than this.", low=0)
    held_out: float = option(0.0, "Share of the objects that training never shows.", low=0, high=1)
    held_out_seed: int = option(0, "Seed of the choice of held-out objects.", low=0)
    split: Literal["train", "held_out"] = option("train", "Which objects are the targets.")

    task: Literal["choose", "reconstruct"] = option("choose", "Pick a candidate, or name each attribute.")
    n_candidates: int = option(5, "Objects that the listener chooses from.", low=2, high=1024)
    vocab_size: int = option(8, "Number of different tokens.", low=1, high=1024)
    message_length: int = option(2, "Tokens in a message.", low=1, high=64)
    word_list: tuple[str, ...] | None = option(None, "The words that a language model sees, one for each token.")
    length_cost: float = option(0.0, "Cost of a token. Above 0, token vocab_size ends a message.", low=0)
    max_cycles: int = option(1, "Rounds in an episode.", low=1)

    @cached_property
    def table(self) -> Objects:
        """All objects: their features and attributes, and which are held out."""
        named = self._objects.named(self.object_names, self.attribute_names, self.value_names)
        return named.holding_out(self.held_out, self.held_out_seed)

    @cached_property
    def _objects(self) -> Objects:
        return (
            Objects.grid(self.attributes) if self.objects is None else Objects.own(self.objects, self.object_attributes)
        )

    @cached_property
    def seen_by_listener(self) -> Array:
        """The features of the candidates, shape (objects, features)."""
        if self.listener_objects is None:
            return self.table.features
        if len(seen := checked_features("listener_objects", self.listener_objects)) != len(self.table):
            raise ValueError(
                f"listener_objects has {len(seen):,} rows, and needs one for each of {len(self.table):,} objects"
            )
        return seen

    @cached_property
    def scales(self) -> dict[str, Array]:
        """For each role that sees your own features, their means and spreads. Those of 0 and 1 keep their scale."""
        own = {} if self.objects is None else {"speaker": self.table.features}
        own |= {"listener": self.seen_by_listener} if own or self.listener_objects is not None else {}
        found = {}
        for role, seen in own.items():
            is_flag, spread = ((seen == 0) | (seen == 1)).all(axis=0), seen.std(axis=0)
            found[role] = np.stack([seen.mean(axis=0) * ~is_flag, np.where(is_flag | (spread == 0), 1, spread)])
        return found

    @cached_property
    def weights(self) -> Array:
        """The `object_weights` as shares, shape (objects,)."""
        return checked_weights(self.object_weights, len(self.table))

    @cached_property
    def target_shares(self) -> Array | None:
        """How often each of `targets` is dealt, or None if all are alike."""
        return None if self.object_weights is None else checked_weights(self.weights[self.targets], len(self.targets))

    @property
    def pool(self) -> Array:
        """The rows that can be wrong candidates. Training never shows a held-out object, even as one of those."""
        return self.table.training if self.split == "train" else np.arange(len(self.table))

    @cached_property
    def allowed(self) -> Allowed | None:
        """The wrong candidates that each target may have, by Euclidean distance, or None if it may have any."""
        if not (self.n_nearest or self.min_distance):
            return None
        if self.split not in self._by_split:
            self._by_split[self.split] = Allowed.by_distance(
                self.table.features, self.pool, self.min_distance, self.n_nearest
            )
        return self._by_split[self.split]

    @cached_property
    def _by_split(self) -> dict[str, Allowed]:
        return {}

    @property
    def targets(self) -> Array:
        """The rows of `table` that can be a round's target, shape (n,)."""
        return self.table.training if self.split == "train" else self.table.held_out

    @property
    def n_shown(self) -> int:
        """How many candidates the listener sees: none, if it is to reconstruct."""
        return self.n_candidates if self.task == "choose" else 0

    @override
    def check(self) -> None:
        self._read_files()
        self._read_other_files()
        if not self.held_out:
            self._refuse_idle(["held_out_seed", "split"], "while held_out is 0")
        if self.task == "reconstruct":
            self._refuse_idle(["n_candidates", "n_nearest", "min_distance"], "when the task is to reconstruct")
            if self.listener_objects is not None:
                raise ValueError("listener_objects has no effect when the task is to reconstruct: leave it out")
            if not self.table.n_values:
                raise ValueError("to reconstruct your own objects, the listener needs object_attributes to name")
        if self.n_shown > (count := len(self.table.training)):
            raise ValueError(
                f"n_candidates is {self.n_candidates}, but there are only {count} objects to train on, and candidates "
                f"must differ: use at most {count} candidates, or more objects"
            )
        if self.target_shares is not None and self.held_out and not self.weights[self.table.held_out].any():
            raise ValueError("every held-out object has the weight 0, so none could be tested: hold out others")
        if self.allowed and (fewest := np.diff(self.allowed.starts)[self.targets].min()) < self.n_candidates - 1:
            raise ValueError(
                f"a round needs {self.n_candidates - 1} wrong candidates, and one object allows only {fewest}: "
                "raise n_nearest, or lower min_distance or n_candidates"
            )
        _ = self.seen_by_listener
        if self.word_list is not None:
            check_choices("the words in word_list", self.word_list)
            if len(self.word_list) != self.vocab_size:
                raise ValueError(f"word_list has {len(self.word_list):,} words: set vocab_size to that")

    def _read_files(self) -> None:
        """Read files now, so that a run records the numbers and does not depend on them."""
        if self.objects is None:
            if self.object_attributes is not None:
                raise ValueError("object_attributes describe your own objects: give objects too, or use attributes")
            self._refuse_idle(
                ["object_columns", "object_header", "object_attribute_columns"], "without your own objects"
            )
            return
        self._refuse_idle(["attributes"], "on your own objects, whose attributes are object_attributes")
        if isinstance(self.objects, str | os.PathLike):
            self._take("objects", "object_names", *read_objects(self.objects, self.object_columns, self.object_header))
        if isinstance(self.object_attributes, str | os.PathLike):
            count = len(checked_features("objects", self.objects))
            found = read_attributes(self.object_attributes, count, self.object_attribute_columns)
            self._take("object_attributes", "attribute_names", *found)

    def _read_other_files(self) -> None:
        known = self.object_names
        if isinstance(self.listener_objects, str | os.PathLike):
            features = read_alike(self.listener_objects, self.listener_object_columns, "listener_object_", known)
            object.__setattr__(self, "listener_objects", features)
        if isinstance(self.object_weights, str | os.PathLike):
            weights = read_alike(self.object_weights, self.object_weight_columns, "object_weight_", known)
            object.__setattr__(self, "object_weights", weights)

    def _take(self, option: str, names_option: str, values: Array, names: tuple[str, ...] | None) -> None:
        object.__setattr__(self, option, values)
        object.__setattr__(self, names_option, getattr(self, names_option) or names)
