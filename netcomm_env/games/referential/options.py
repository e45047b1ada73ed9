"""The options of the referential game, and the objects that they give."""

import os
from functools import cached_property
from typing import Any, Literal

from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import option
from netcomm_env.core.words import check_choices
from netcomm_env.game import Game
from netcomm_env.games.referential.files import read_attributes, read_objects
from netcomm_env.games.referential.objects import Objects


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
        whole = (
            Objects.grid(self.attributes) if self.objects is None else Objects.own(self.objects, self.object_attributes)
        )
        return whole.holding_out(self.held_out, self.held_out_seed)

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
        if not self.held_out:
            self._refuse_idle(["held_out_seed", "split"], "while held_out is 0")
        if self.task == "reconstruct":
            self._refuse_idle(["n_candidates"], "when the task is to reconstruct")
            if not self.table.n_values:
                raise ValueError("to reconstruct your own objects, the listener needs object_attributes to name")
        if self.n_shown > (count := len(self.table.training)):
            raise ValueError(
                f"n_candidates is {self.n_candidates}, but there are only {count} objects to train on, and candidates "
                f"must differ: use at most {count} candidates, or more objects"
            )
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
            object.__setattr__(self, "objects", read_objects(self.objects, self.object_columns, self.object_header))
        if isinstance(self.object_attributes, str | os.PathLike):
            count = len(Objects.own(self.objects, None))
            attributes = read_attributes(self.object_attributes, count, self.object_attribute_columns)
            object.__setattr__(self, "object_attributes", attributes)
