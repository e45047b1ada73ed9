"""The pattern game on the platform's interface."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Dict
from scipy.special import ndtri
from typing_extensions import override

from netcomm_env import Config, Gloss, Meaning, Rounds, Scene
from netcomm_env.core.arrays import Array, columns_of
from netcomm_env.core.spaces import Space, unit_box
from netcomm_env.core.streams import Stream
from netcomm_env.core.words import Question
from pattern_env import forms, measures, questions, render, rules, text
from pattern_env.config import MIN_FREE_DOTS, GameOptions
from pattern_env.curves import curves_through
from pattern_env.policies import Codebook, English
from pattern_env.rules import DESCRIBER, DRAWER, ROLES
from pattern_env.supply import Supply, pattern_set

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHARING = {"split", "message_noise", "max_cycles", "dot_rewards"}
"""Games that differ only in these options share their patterns and scorers."""


class Patterns(GameOptions):
    """A describer sees a curve, and a drawer redraws it from the message alone.

    Half of the patterns are compositional, and half spectral.

    By default the describer sees a pattern, shape (n_points,), and sends `message_length` tokens. The drawer
    sees them one-hot, and gives `n_dots` heights in [0, 1]. Both get the drawing's score.
    """

    terminates = True
    infos: ClassVar[Mapping[str, float]] = {"score": 0.0}
    word_defaults: ClassVar[Mapping[str, Any]] = {"channel": "text"}
    reward_columns = ("reward", "reward")
    score_name = "reward"

    @cached_property
    @override
    def turns(self) -> tuple[str, ...]:
        n_dots = self.n_dots if self.stepwise or self.free_drawing else 1
        return ROLES[:1] * self._first_dot + ROLES[1:] * n_dots

    @property
    @override
    def messages(self) -> tuple[int]:
        return (self._first_dot - 1,)  # A message goes through the channel whole, once it has ended.

    @property
    def config(self) -> Config[Self]:
        """The configuration in which one pair plays this game, as the scripted players take it."""
        return Config.for_pair(self)

    @property
    def supply(self) -> Supply:
        """The patterns of this game's split, with their scorer."""
        if self.split not in self._supplies:
            self._supplies[self.split] = Supply(self.config)
        return self._supplies[self.split]

    @override
    def changed(self, **options: Any) -> Self:
        game = super().changed(**options)
        if options.keys() <= _SHARING:
            vars(game)["_supplies"] = self._supplies
        return game

    @override
    def observation_space(self, role: str) -> Space:
        return forms.observation_space(self, ROLES.index(role))

    @override
    def action_space(self, role: str) -> Space:
        return forms.action_space(self, ROLES.index(role))

    @override
    def observation_parts(self, role: str) -> Space | None:
        is_message = role == ROLES[DRAWER] and not (self._is_text or forms.dot_features(self))
        return Dict({"heard": self.action_space(ROLES[DESCRIBER])}) if is_message else None

    @override
    def start(self, rounds: Rounds) -> None:
        patterns, count = self.supply.patterns, len(rounds)
        # A round's draws: one for its pattern, then one for each point that the describer sees.
        draws = rounds.draws(Stream.PATTERNS, 1 + self.n_points * (self.view_noise > 0), of=1 + self.n_points)
        if self.split == "test":
            index = (rounds.keys.first_seed % len(patterns) + rounds.copy + rounds.position) % len(patterns)
        else:
            index = (draws[:, 0] * len(patterns)).astype(int)
        view = patterns.values[index]
        rounds["index"] = index
        rounds["view"] = rules.blurred(self, view, ndtri(draws[:, 1:])) if self.view_noise else view
        rounds["message"] = np.full(count, "", object) if self._is_text else np.full((count, self.message_length), -1)
        rounds["x"], rounds["y"] = np.full((2, count, self.n_dots), np.nan, np.float32)
        rounds["score"], rounds["cost"] = np.zeros((2, count))
        rounds["described"], rounds["drawn"] = np.zeros((2, count), bool)

    @override
    def observe(self, turn: int, rounds: Rounds) -> Array:
        return self.observe_waiting(self.turns[turn], turn, rounds)

    @override
    def observe_waiting(self, role: str, turn: int, rounds: Rounds) -> Array:
        if role == ROLES[DESCRIBER]:
            return (
                np.hstack([rounds["view"], rules.one_hot(self, rounds["message"])]) if self.stepwise else rounds["view"]
            )
        if turn < self._first_dot:
            return np.asarray(self.observation_batches[DRAWER].blank(len(rounds)))
        heard = rounds.heard[self._first_dot - 1]
        if self._is_text:
            return heard
        message, features = rules.one_hot(self, heard), forms.dot_features(self)
        return np.hstack([message, *_dots(rounds)[-features:]], dtype=np.float32) if features else message

    @override
    def active(self, turn: int, rounds: Rounds) -> Array | None:
        done = rounds["described" if turn < self._first_dot else "drawn"]
        return ~done if done.any() else None

    @override
    def after_turn(self, turn: int, rounds: Rounds) -> None:
        if turn >= self._first_dot:
            self._place(turn - self._first_dot, rounds)
        elif self._is_text:
            messages = text.sent_words(self, rounds.actions[turn], len(rounds))
            rounds["message"] = np.array([" ".join(words) for words in messages], object)
            rounds["cost"] = self.length_cost * np.array([len(words) for words in messages])
        elif self.stepwise:
            going, tokens = ~rounds["described"], rounds.actions[turn]
            rounds["message"][going, turn] = tokens[going]
            rounds["described"] |= tokens == self.vocab_size
        else:
            rounds["message"] = rounds.actions[turn]

    @override
    def transmit(self, turn: int, rounds: Rounds) -> Array:
        if self._is_text:
            words = [message.split() for message in rounds["message"]]
            return np.array(text.transmit(self, words, rounds.draws(Stream.CHANNEL, self.max_words)), object)
        tokens = rounds["message"] = rules.ended(self, rounds["message"])
        rounds["cost"] = rules.cost(self, tokens)
        if not self.message_noise:
            return tokens
        return rules.transmit(self, tokens, rounds.draws(Stream.CHANNEL, 2 * self.message_length))

    @override
    def rewards_so_far(self, turn: int, rounds: Rounds) -> Array | None:
        return self.rewards(rounds) if turn >= self._first_dot else None

    @override
    def rewards(self, rounds: Rounds) -> Array:
        return np.stack([rounds["score"] - rounds["drawn"] * rounds["cost"]] * 2)

    @override
    def tests(self) -> dict[str, Self]:
        return {"": self.changed(split="test")}

    @property
    @override
    def test_size(self) -> int | None:
        return len(self.supply.patterns) if self.split == "test" else None

    @override
    def check_run(self) -> None:
        if self.split != "train":
            raise ValueError("a run trains on the training set and is tested on the test set: leave split as it is")
        pattern_set(self, "test")  # It is refused now, if at all, and not after the training.

    @override
    def metrics(self, rounds: Rounds) -> dict[str, float]:
        history = rounds.history
        log, is_last_test = self.columns(history.log[-len(rounds) :]), history.is_frozen and history.is_final
        found = measures.metrics(self, log, with_shuffles=is_last_test)
        if is_last_test:
            found |= measures.references(self, log, self.changed(split="train").supply, self.supply)
        return found

    @override
    def metric_meanings(self) -> Mapping[str, Meaning]:
        return {
            "reward": Meaning("reward on the test patterns"),
            "gap_closed": Meaning("how far that is from the best blind drawing (0) to an exact copy (1)"),
            "blind_reward": Meaning("the reward of that blind drawing"),
            "muted_reward": Meaning("the reward when the drawer hears only noise"),
            "topographic_similarity": Meaning("how far like patterns get like messages, up to 1", 0),
        }

    @override
    def gloss(self, turn: int, rounds: Rounds) -> Gloss:
        if turn in self.messages:
            words = () if self._is_text else [*map(str, range(self.vocab_size)), ""]
            return Gloss(
                {"pattern": rounds["index"], "curve": self.supply.patterns.values[rounds["index"]]}, words=words
            )
        if turn < len(self.turns) - 1:
            return Gloss({})
        return Gloss({"drawing": curves_through(rounds["x"], rounds["y"], np.linspace(0, 1, 40)).clip(0, 1)})

    @override
    def pictures(self, rounds: Rounds) -> dict[str, "Figure"]:
        return {"gallery": render.gallery(self, self.columns(rounds.history.log[-12:]))}

    @override
    def default_partner(self, role: str) -> Any:
        return getattr(English(self.config) if self._is_text else Codebook.fit(self.config), role)

    @override
    def in_words(self, role: str, observation: Any) -> Question:
        if not self._is_text:
            raise ValueError("the pattern game is played in words only on its text channel: set channel to text")
        return (questions.to_describer if role == ROLES[DESCRIBER] else questions.to_drawer)(self, observation)

    @property
    @override
    def log_dtype(self) -> np.dtype[Any]:
        """`index` is the pattern's place in its set. A round takes about 220 bytes."""
        fields: list[Any] = [(name, np.int32) for name in ("index", *ROLES)]
        if self._is_text:
            fields += [(name, object) for name in ("text", "heard_text")]
        else:
            fields += [(name, np.int16, (self.message_length,)) for name in ("message", "heard_message")]
        fields += [(name, np.float32, (self.n_dots,)) for name in ("x", "y")]
        return np.dtype([*fields, ("score", np.float64), ("reward", np.float64)])

    @override
    def record(self, rounds: Rounds) -> Array:
        said = rounds["message"], rounds.heard[self._first_dot - 1]
        columns = (
            rounds["index"],
            *rounds.players.T,
            *said,
            rounds["x"],
            rounds["y"],
            rounds["score"],
            self.score(rounds),
        )
        log = np.empty(len(rounds), self.log_dtype)
        for name, column in zip(log.dtype.names or (), columns, strict=True):
            log[name] = column
        return log

    @override
    def columns(self, log: Array) -> dict[str, Array]:
        """Return rounds as the columns that `metrics.evaluate` takes."""
        patterns, index = self.supply.patterns, log["index"]
        shown = {"pattern": patterns.values, "kind": patterns.kinds, "structure": patterns.structures}
        return columns_of(log.copy()) | {name: column[index] for name, column in shown.items()}

    @override
    def state_space(self, n_nodes: int) -> Space:
        return unit_box(1 + self.n_points + forms.message_size(self) + 3 * self.n_dots + 2 * n_nodes)

    @override
    def state(self, scene: Scene) -> Array:
        """Return whose turn it is, the pattern, the message, the dots so far, and who is playing."""
        rounds = scene.rounds.take([0])
        tokens = np.full((1, self.message_length), -1) if self._is_text else rounds["message"]
        parts = [[self.sides[scene.turn]], self._pattern(rounds), rules.one_hot(self, tokens), *_dots(rounds)]
        parts += [np.isin(np.arange(len(scene.graph)), nodes) for nodes in scene.rounds.players.T]
        return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)  # type: ignore[call-overload]

    @override
    def text(self, scene: Scene) -> str:
        return render.as_text(*self._shown(scene))

    @override
    def draw(self, figure: "Figure", scene: Scene) -> None:
        axes = figure.add_subplot()
        render.draw_round(axes, *self._shown(scene))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.02), ncols=2, frameon=False)

    @cached_property
    def _supplies(self) -> dict[str, Supply]:
        return {}

    @property
    def _is_text(self) -> bool:
        return self.channel == "text"

    @property
    def _first_dot(self) -> int:
        """The drawer's first turn."""
        return self.message_length if self.stepwise else 1

    def _place(self, dot: int, rounds: Rounds) -> None:
        """Place the next dot, or all of them, and score the drawings that have earned it."""
        actions, x, y, drawing = rounds.actions[-1], rounds["x"], rounds["y"], ~rounds["drawn"]
        count = dot + 1 if self.stepwise or self.free_drawing else self.n_dots
        if self.free_drawing:
            x[drawing, dot], y[drawing, dot] = actions[drawing, :2].T
            rounds["drawn"] |= (actions[:, 2] > 0.5) & (count >= MIN_FREE_DOTS)
        elif self.stepwise:
            x[:, dot], y[:, dot] = rules.dot_places(self)[dot], rules.height_levels(self.n_heights)[actions]
        else:
            x[:], y[:] = rules.dot_places(self), actions
        rounds["drawn"] |= count == self.n_dots
        if count == self.n_dots and not self.free_drawing:
            rounds["score"] = self.supply.scorer.even(rounds["index"], y)
            return
        for row in np.flatnonzero(drawing if self.dot_rewards else drawing & rounds["drawn"]):
            rounds["score"][row] = self.supply.scorer.free(rounds["index"][row], x[row, :count], y[row, :count])

    def _pattern(self, rounds: Rounds) -> Array:
        return np.asarray(self.supply.patterns.values[rounds["index"][0]])

    def _shown(self, scene: Scene) -> tuple[Array, Array, Array, str]:
        rounds = scene.rounds
        status = f"score {rounds['score'][0]:.2f}" if scene.over else f"{scene.players[self.sides[scene.turn]]} to act"
        caption = f"{render.message_text(self, rounds['message'][0])}   {status}"
        return self._pattern(rounds), rounds["x"][0], rounds["y"][0], caption


class CompositionalPatterns(Patterns):
    """Patterns from the grammar of lines, waves and smooth curves."""

    kind = "compositional"


class SpectralPatterns(Patterns):
    """Patterns from spectral mixtures."""

    kind = "spectral"


def _dots(rounds: Rounds) -> list[Array]:
    """Return each dot's x and y, and whether it is placed."""
    return [np.nan_to_num(rounds["x"]), np.nan_to_num(rounds["y"]), ~np.isnan(rounds["y"])]
