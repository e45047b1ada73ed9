"""`Game`: the rules of a game, as functions over arrays with a row for each meeting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Box, Dict, Text, flatten, flatten_space

from netcomm_env.core.arrays import Array, columns_of, rows_of, widened
from netcomm_env.core.glosses import Gloss
from netcomm_env.core.masks import Masks
from netcomm_env.core.meanings import Meaning
from netcomm_env.core.options import Declared, Options, option
from netcomm_env.core.spaces import MASK, MESSAGE, Batches, Space, message_of
from netcomm_env.core.words import Question, printable
from netcomm_env.history import History, WindowOptions
from netcomm_env.rounds import Memory, Rounds, Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Game(Declared):
    """A round is a meeting of two agents, who take turns. Subclass this, and pass the class to `register`.

    A game needs `turns`, `observation_space`, `action_space`, `observe` and `rewards`. All the rest has a
    default. Every annotated field is an option: a keyword, a flag, a sweep axis and part of a run's record.
    A game holds no state of its own, since one object plays many rounds at once.
    """

    message_noise: float = option(0.0, "Chance that a token of a message is made random.", low=0, high=1)
    max_cycles: int = option(10_000, "Rounds in an episode.", low=1)

    one_agent_per_node: ClassVar[bool] = False
    """Whether node 3 is `agent_3` in both roles, rather than an agent for each. The roles' spaces must be equal."""
    terminates: ClassVar[bool] = False
    """Whether episodes terminate, while rounds, memory and the schedule run on from one to the next.

    Otherwise an episode is cut short by truncation, and the population starts afresh in the next.
    """
    infos: ClassVar[Mapping[str, float]] = {}
    """Values of a round, set by its end, that its players then find in their infos; each with its value before."""
    word_defaults: ClassVar[Mapping[str, Any]] = {}
    """The options that the game takes when it is played through `in_words`, unless the user gives others."""
    score_name: ClassVar[str] = "score"
    """What pictures and keys call the `score`."""
    metric_options: ClassVar[type[Options]] = WindowOptions
    """The options that wrappers take for `metrics`, which finds their values in `rounds.history.options`."""
    window_per_agent: ClassVar[bool] = False
    """Whether `metrics` cover `window` rounds of each agent, so that frozen play must last that much longer."""

    # The rules.

    @property
    def turns(self) -> Sequence[str]:
        """The role that acts at each turn. There are two roles, and each may have several turns."""
        raise NotImplementedError

    @property
    def messages(self) -> Sequence[int]:
        """The turns whose actions pass through the channel, counted from 0.

        Of a Dict action only the key "message" does, and by default these are the turns that have that key.
        """
        return tuple(turn for turn, side in enumerate(self.sides) if MESSAGE in self.action_batches[side].parts)

    def observation_space(self, role: str) -> Space:
        """Return a new Discrete, MultiDiscrete, MultiBinary, Box or Text space, or a flat Dict of any but Text.

        In a Dict, the key "heard" is for the partner's latest message, in that message's space, or for zeros.
        The key "action_mask" is for the legal actions: a MultiBinary(n) for a Discrete(n) action, or a Dict of them
        for some keys of a Dict action.
        """
        raise NotImplementedError

    def action_space(self, role: str) -> Space:
        """Return a new space of the same kinds. In a Dict, every key but "message" is a public move."""
        raise NotImplementedError

    def deal(self, rng: np.random.Generator, count: int) -> Mapping[str, Array]:
        """Return what chance decides before each of `count` rounds, as arrays with `count` rows."""
        return {}

    def observe(self, turn: int, rounds: Rounds) -> Any:
        """Return what the player of `turn` sees: an array with a row for each round or, for a Dict, a dict of them."""
        raise NotImplementedError

    def rewards(self, rounds: Rounds) -> Sequence[Array] | Array:
        """Return each role's reward for the whole round, shape (n,) each, in the order of their first turns.

        It is called once for each round, so it is also the place to update `rounds.memory`.
        """
        raise NotImplementedError

    # What is measured.

    def metrics(self, rounds: Rounds) -> Mapping[str, float]:
        """Return the game's own measures of the latest rounds. They come from the log, with no memory or draws.

        `rounds.history` has all earlier rounds too. A metric called "reward" takes the place of the plain mean.
        """
        return {}

    def metric_meanings(self) -> Mapping[str, Meaning]:
        """Return a `Meaning` for each metric that a run should end with, by name. "reward" may have one too."""
        return {}

    def score(self, rounds: Rounds) -> Array:
        """Return what cross-play averages, shape (n,): by default, the mean reward of the two players."""
        return np.asarray(rounds.rewards.mean(axis=0))

    def gloss(self, turn: int, rounds: Rounds) -> Gloss | None:
        """Return what a turn of some finished rounds stands for. With None, a meaning is what the speaker saw.

        The explorer shows these values. Where a message's meaning has several, the game also gets the measures of
        compositionality.
        """
        return None

    def tests(self) -> Mapping[str, Self]:
        """Return variants of the game to score frozen agents on, such as held-out sets, by the prefix of their keys.

        A run of a game that has some reports these tests alone, and keeps their rounds as its log. The first has
        the prefix "", and is the one in which cross-play is measured.
        """
        return {}

    @property
    def test_size(self) -> int | None:
        """The size of a test set that this variant deals in order of `rounds.position`. Each pair plays it once."""
        return None

    def probe(self, agents: Any) -> Mapping[str, float]:
        """Return measures of `FrozenAgents`. Each, by name, is a function from observations to actions, a row each."""
        return {}

    def effect_of(self, turn: int, actions: Any) -> Any:
        """Return the part of a turn's actions that counts, for causal influence: by default, all."""
        return actions

    def rewards_differ(self, rewards: Array) -> bool:
        """Return whether a run is to report each role by itself, given some rounds' `rewards`, shape (roles, n)."""
        return bool((rewards != rewards[0]).any())

    def notes(self, history: History) -> Sequence[str]:
        """Return what a reader of a run's metrics should know."""
        return ()

    def pictures(self, rounds: Rounds) -> Mapping[str, "Figure"]:
        """Return Matplotlib figures of some finished rounds, by name."""
        return {}

    def animations(self, history: History) -> Mapping[str, bytes]:
        """Return GIFs of a population's training, by name."""
        return {}

    @property
    def stop_column(self) -> str | None:
        """A column of the log. A run ends with the first round in which it is true."""
        return None

    def check_run(self) -> None:
        """Refuse options that an environment may have, and a training run may not."""

    # Rounds with more to them.

    def start(self, rounds: Rounds) -> None:
        """Set further values of new rounds, such as those that depend on the players. It only reads the memory."""

    def after_turn(self, turn: int, rounds: Rounds) -> None:
        """Update the rounds' values with `rounds.actions[turn]`, before it is sent. Mind `rounds.active`."""

    def transmit(self, turn: int, rounds: Rounds) -> Array:
        """Return what is heard of a message. By default `message_noise` redraws each of its tokens uniformly."""
        sent: Array = message_of(rounds.actions[turn])
        if not self.message_noise:
            return sent
        batches = self.message_batches[self.sides[turn]]
        if not batches.is_bounded:
            raise ValueError(f"noise cannot be drawn from {batches.space}: give {type(self).__name__} a transmit")
        draws = rounds.draws(f"channel {turn}", 2 * math.prod(batches.shape)).reshape(len(sent), 2, *batches.shape)
        return np.where(draws[:, 0] < self.message_noise, batches.uniform(draws[:, 1]), sent)

    def active(self, turn: int, rounds: Rounds) -> Array | None:
        """Return which rounds play `turn`, bool (n,), or None for all, as in turn 0. The others' actions are zeros."""
        return None

    def rewards_so_far(self, turn: int, rounds: Rounds) -> Sequence[Array] | Array | None:
        """Return what each role has earned by the end of `turn`, to pay it before the round ends; or None."""
        return None

    def new_memory(self, count: int) -> dict[str, Array]:
        """Return what `count` new agents carry from round to round, as arrays with `count` rows."""
        return {}

    def observe_idle(self, role: str, memory: Memory, seats: Array) -> Any:
        """Return what the agents in `seats`, shape (n,), see outside a round: by default, zeros."""
        return self.observation_batches[self.roles.index(role)].blank(len(seats))

    def observe_waiting(self, role: str, turn: int, rounds: Rounds) -> Any:
        """Return what a player sees at the other's turn: by default, the same as outside a round."""
        return self.observe_idle(role, rounds.memory, rounds.seats[:, self.roles.index(role)])

    @property
    def n_cues(self) -> int:
        """How many numbers from 0 to 1 the Parallel view appends to each observation, which must be a flat Box."""
        return 0

    def cues(self, turn: int, rounds: Rounds) -> Array:
        """Return those numbers for each role, shape (2, n, n_cues). Agents outside a round get zeros."""
        raise NotImplementedError

    def checked_code(self, code: Any) -> tuple[int, ...]:
        """Return the `code` of a schedule's `commit` as whole numbers, always equally many. It may be None."""
        raise ValueError(f"{type(self).__name__} has no committed agents: it needs checked_code and committed_actions")

    def committed_actions(self, role: str, observations: Any, codes: Array) -> Any:
        """Return the actions of committed agents, given a row of `observations` and of `codes` for each."""
        raise NotImplementedError

    def default_partner(self, role: str) -> Any:
        """Return the policy that plays `role` on the Gymnasium view, unless the user gives one. None is random."""
        return None

    def answers(self, turn: int, rounds: Rounds) -> Any:
        """Return the right action of each round at `turn`, or some keys of it, for algorithms to learn; or None."""
        return None

    def observation_parts(self, role: str) -> Space | None:
        """Return the `Dict` space of which the role's flat `Box` is the flattening, for algorithms; or None."""
        return None

    def in_words(self, role: str, observation: Any) -> Question:
        """Return one observation as a `Question`, so that a language model can play `role`."""
        raise ValueError(f"{type(self).__name__} does not say how its observations read as text: give it in_words")

    def for_population(self, n_nodes: int) -> Self:
        """Return the game as a population of this size plays it, or refuse a size that it cannot have."""
        return self

    def for_turnover(self, n_nodes: int, n_newcomers: int) -> Self:
        """Return what `for_population` does, where a schedule brings in this many newcomers in all."""
        return self.for_population(n_nodes)

    # The log, the global state and rendering.

    @property
    def log_dtype(self) -> np.dtype[Any] | None:
        """The type of `record`'s rows. With None it is found by playing a round."""
        return None

    def record(self, rounds: Rounds) -> Array:
        """Return finished rounds as rows of the log, a structured array with each role's nodes and rewards."""
        own = {
            **dict(zip(self.roles, rounds.players.T.astype(np.int32), strict=True)),
            "round": rounds.number,
            **{
                name: np.asarray(actions[key] if key else actions, part.dtype)
                for turn, actions in enumerate(rounds.actions)
                for name, key, part in self.action_columns(turn)
            },
            **{f"heard_{turn}": heard for turn, heard in rounds.heard.items()},
            **dict(zip(self.reward_columns, rounds.rewards, strict=True)),
        }
        if taken := own.keys() & rounds.columns.keys():
            raise ValueError(f"the log already has a column {min(taken)!r}: give that value of a round another name")
        # An array of strings is as wide as its longest, which would cut later ones short.
        columns = (own | rounds.columns).items()
        return rows_of(
            {name: column.astype(object) if column.dtype.kind == "U" else column for name, column in columns}
        )

    @property
    def reward_columns(self) -> tuple[str, str]:
        """The log's column for each role's reward. If both are the same, it holds their mean."""
        return f"{self.roles[0]}_reward", f"{self.roles[1]}_reward"

    def columns(self, log: Array) -> dict[str, Array]:
        """Return rows of the log as the columns that users get."""
        return widened(columns_of(log))

    def state_space(self, n_nodes: int) -> Space:
        """Return the space of `state`."""
        seen: list[Any] = [flatten_space(batches.space) for batches in self._numeric_observations()]
        flags = len(self.turns) + 2 * n_nodes
        low = np.concatenate([np.zeros(flags), *(np.minimum(space.low, 0) for space in seen)], dtype=np.float32)
        high = np.concatenate([np.ones(flags), *(np.maximum(space.high, 0) for space in seen)], dtype=np.float32)
        return Box(low, high)

    def state(self, scene: Scene) -> Array:
        """Return the global state: the turn and the players, one-hot, then the acting role's observation, flat."""
        parts: list[Any] = [np.arange(len(self.turns)) == scene.turn]
        parts += [np.isin(np.arange(len(scene.graph)), nodes) for nodes in scene.rounds.players.T]
        acting = self.observation_batches[self.sides[scene.turn]]
        for batches in self._numeric_observations():
            is_acting = batches is acting and not scene.over
            seen = self.observe(scene.turn, scene.rounds) if is_acting else batches.blank(1)
            parts.append(np.multiply(flatten(batches.space, batches.member(seen, 0)), is_acting))  # type: ignore[arg-type]
        return np.concatenate(parts, dtype=np.float32)

    def text(self, scene: Scene) -> str:
        """Describe the round at play for a terminal."""
        rounds, players = scene.rounds, scene.players
        lines = [f"Round {rounds.number[0]:,}: {players[0]} meets {players[1]}"]
        lines += [f"{name}: {column[0]}" for name, column in rounds.columns.items()]
        for turn, actions in enumerate(rounds.actions):
            heard = f", heard as {rounds.heard[turn][0]}" if turn in rounds.heard else ""
            moves = [f"{key} {actions[key][0]}" if key else f"{actions[0]}" for _, key, _ in self.action_columns(turn)]
            lines.append(f"{players[self.sides[turn]]} plays {', '.join(moves)}{heard}")
        lines.append("The episode is over" if scene.over else f"{players[self.sides[scene.turn]]} to act")
        return printable("\n".join(lines))

    def draw(self, figure: "Figure", scene: Scene) -> None:
        """Draw the round at play on an empty figure: by default, its `text`."""
        figure.text(0.04, 0.96, self.text(scene), va="top", family="monospace", parse_math=False)

    # What follows from the above.

    @cached_property
    def roles(self) -> tuple[str, ...]:
        """The two roles, in the order of their first turns."""
        return tuple(dict.fromkeys(self.turns))

    @cached_property
    def sides(self) -> tuple[int, ...]:
        """For each turn, its role's place in `roles`."""
        return tuple(map(self.roles.index, self.turns))

    @cached_property
    def observation_batches(self) -> tuple[Batches, ...]:
        """For each role, the tools for batches of its observations."""
        each = zip(self.roles, self.mask_batches, strict=True)
        return tuple(Batches(self.observation_space(role), f"the {role}'s observation", masks) for role, masks in each)

    @cached_property
    def mask_batches(self) -> tuple[Masks | None, ...]:
        """For each role, the tools for its masks, if its observations have any."""
        each = zip(map(self.observation_space, self.roles), self.action_batches, strict=True)
        return tuple(
            Masks(seen[MASK], actions) if isinstance(seen, Dict) and MASK in seen.spaces else None
            for seen, actions in each
        )

    @cached_property
    def action_batches(self) -> tuple[Batches, ...]:
        """For each role, the tools for batches of its actions."""
        return tuple(Batches(self.action_space(role), f"the {role}'s action") for role in self.roles)

    @cached_property
    def message_batches(self) -> tuple[Batches, ...]:
        """For each role, the tools for the part of its actions that may pass through the channel."""
        return tuple(batches.parts.get(MESSAGE, batches) for batches in self.action_batches)

    def action_columns(self, turn: int) -> list[tuple[str, str, Batches]]:
        """Return the log's columns for a turn: each name, its key in a `Dict` action or else "", and its batches."""
        batches = self.action_batches[self.sides[turn]]
        parts = [(f"action_{turn}_{key}", key, part) for key, part in batches.parts.items()]
        return parts or [(f"action_{turn}", "", batches)]

    def changed(self, **options: Any) -> Self:
        """Return this game with other values of some options."""
        return replace(self, **options)

    def framed_for(self, kind: type["Game"], meanings: Mapping[str, Meaning]) -> Mapping[str, Meaning]:
        """Return the meanings of the game `kind`, less chance and ceiling in a subclass, whose rules may differ."""
        return meanings if type(self) is kind else {name: Meaning(each.text) for name, each in meanings.items()}

    def _numeric_observations(self) -> list[Batches]:
        return [batches for batches in self.observation_batches if not isinstance(batches.space, Text)]
