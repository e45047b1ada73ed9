"""The naming game on the platform's interface."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled
from netcomm_env.core.glosses import Gloss
from netcomm_env.core.meanings import Meaning
from netcomm_env.core.options import checked, option
from netcomm_env.core.spaces import Space
from netcomm_env.core.words import Question
from netcomm_env.game import Game
from netcomm_env.games.naming import measures
from netcomm_env.games.naming import text as words
from netcomm_env.games.naming.rules import NO_NAME, YES, settle
from netcomm_env.history import History
from netcomm_env.rounds import COPY, Memory, Rounds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MATCHING_NAMES = 10


class Naming(Game):
    """Two agents meet, and are paid if they have a name in common.

    An action is a name, from 0. In the speaker form, the speaker sees 0; the listener sees the name that it hears
    plus 1, and answers 1 if it knows it. In the matching form, each sees its last `history` rounds, newest first, as
    its own name and its partner's, plus 1: shape (2 * history,), with zeros for rounds that it has not played.
    """

    turns = ("speaker", "listener")
    one_agent_per_node = True
    score_name = "success"
    infos: ClassVar[Mapping[str, float]] = {"success": 0}
    word_defaults: ClassVar[Mapping[str, Any]] = {"form": "matching", "history": 5}

    form: Literal["speaker", "matching"] = option("speaker", "Whether one says a name, or both say one at once.")
    n_names: int | None = option(
        None, "Names to choose from; one for each agent and newcomer, or 10 in matching.", low=2
    )
    history: int = option(1, "Own past rounds that an agent sees, in the matching form.", low=1, high=1000)
    success_payoff: float = option(1.0, "Reward for a success.", low=-1e6, high=1e6)
    failure_payoff: float = option(0.0, "Reward for a failure.", low=-1e6, high=1e6)
    name_list: tuple[str, ...] | None = option(None, "The names that a language model sees, one for each of n_names.")
    stop_at_consensus: bool = option(False, "End a run at the round in which everyone has the same name.")
    reuse_names: bool = option(False, "A newcomer invents the same name as the first agent in its place did.")

    @override
    def check(self) -> None:
        checked("n_names", self.name_count, int, high=10_000_000)
        if self.is_matching:
            self._refuse_idle(["message_noise"], "in the matching form, which has no channel")
            self._refuse_idle(["reuse_names"], "in the matching form, where names are drawn at random")
            words.check_names(self.name_list, self.name_count)
        else:
            where = "in the speaker form (general learners and language models need form matching)"
            self._refuse_idle(["history", "name_list"], where)

    @property
    def is_matching(self) -> bool:
        """Whether both players say a name at once."""
        return self.form == "matching"

    @property
    def name_count(self) -> int:
        """`n_names`, also before a population has set its default."""
        return self.n_names or len(self.name_list or ()) or MATCHING_NAMES

    @override
    def for_population(self, n_nodes: int) -> Self:
        return self.changed(n_names=self.name_count if self.is_matching else self.n_names or n_nodes)

    @override
    def for_turnover(self, n_nodes: int, n_newcomers: int) -> Self:
        return self.for_population(n_nodes if self.reuse_names else n_nodes + n_newcomers)

    @property
    @override
    def messages(self) -> Sequence[int]:
        return () if self.is_matching else (0,)

    @override
    def observation_space(self, role: str) -> Space:
        values = self.name_count + 1
        return MultiDiscrete([values] * 2 * self.history) if self.is_matching else Discrete(values)

    @override
    def action_space(self, role: str) -> Space:
        return Discrete(self.name_count)

    @override
    def new_memory(self, count: int) -> dict[str, Array]:
        seen = {"seen": np.zeros((count, 2 * self.history), np.int32)} if self.is_matching else {}
        return {"current": np.full(count, NO_NAME, np.int32), **seen}

    @override
    def observe(self, turn: int, rounds: Rounds) -> Array:
        if turn and not self.is_matching:
            return rounds.heard[0] + 1
        return self.observe_idle(self.turns[turn], rounds.memory, rounds.seats[:, turn])

    @override
    def observe_idle(self, role: str, memory: Memory, seats: Array) -> Array:
        return memory["seen"][seats].astype(int) if self.is_matching else np.zeros(len(seats), int)

    @override
    def in_words(self, role: str, observation: Any) -> Question:
        return words.question(self, observation)

    @override
    def rewards(self, rounds: Rounds) -> Sequence[Array]:
        (said, answered), memory = rounds.actions, rounds.memory
        heard = said if self.is_matching else rounds.heard[0]
        outcomes = rounds["success"], rounds["consensus"] = np.empty(len(said), bool), np.empty(len(said), bool)
        current = memory["current"].reshape(-1, memory.n_seats)
        _settle(*outcomes, current, rounds.index, said, heard, answered, self.is_matching)
        if self.is_matching:
            for seats, names in zip(rounds.seats.T, [(said, answered), (answered, said)], strict=True):
                memory["seen"][seats] = seen_after(memory["seen"][seats], *names)
        paid = np.where(rounds["success"], self.success_payoff, self.failure_payoff)
        return paid, paid

    @override
    def score(self, rounds: Rounds) -> Array:
        return rounds["success"]

    @override
    def metrics(self, rounds: Rounds) -> Mapping[str, float]:
        counts = np.unique(rounds.actions if self.is_matching else rounds.actions[0], return_counts=True)[1]
        found = {"success": rounds["success"].mean()}
        if not rounds.history.is_frozen:
            found |= {"top_name_share": counts.max() / counts.sum(), "n_names": len(counts)}
            found |= measures.consensus_rounds(rounds.history) if rounds.history.is_final else {}
        return found

    @override
    def metric_meanings(self) -> Mapping[str, Meaning]:
        # A listener that says yes is a success whatever it hears, so the speaker form has no chance level.
        success = Meaning("share of meetings in which the listener knew the name", ceiling=1)
        if self.is_matching:
            success = Meaning("share of meetings in which both said one name", 1 / self.name_count, 1)
        meanings = {
            "top_name_share": Meaning("share of the last names said that are the commonest", ceiling=1),
            "success": success,
            "n_names": Meaning("different names said in the last meetings"),
            "consensus_round": Meaning("rounds until all first had the same name, if they ever did"),
            "new_consensus_round": Meaning("the first consensus after the last event, counted from round 0"),
        }
        return self.framed_for(Naming, meanings)

    @override
    def gloss(self, turn: int, rounds: Rounds) -> Gloss:
        if not turn:
            return Gloss({"thing": np.full(len(rounds), "the thing")}, words=self.name_list or ())
        if self.is_matching:
            return Gloss({"name": np.array(self.name_list or range(self.name_count))[rounds.actions[1]]})
        return Gloss({"answer": np.where(rounds.actions[1] == YES, "I know that name", "I do not know it")})

    @override
    def notes(self, history: History) -> list[str]:
        note = "With stop_at_consensus, success, top_name_share and n_names cover the rounds that led up to it."
        return [note] * self.stop_at_consensus

    @override
    def pictures(self, rounds: Rounds) -> dict[str, "Figure"]:
        return {"names": measures.names_picture(rounds.history, is_matching=self.is_matching)}

    @property
    @override
    def stop_column(self) -> str | None:
        return "consensus" if self.stop_at_consensus else None

    @override
    def checked_code(self, code: Any) -> tuple[int, ...]:
        """Return the one name that committed agents say: 0, unless it is given."""
        name = code[0] if isinstance(code, list | tuple) and len(code) == 1 else 0 if code is None else code
        return (checked("code, the name to keep to,", name, int, low=0, high=self.name_count - 1),)

    @override
    def committed_actions(self, role: str, observations: Array, codes: Array) -> Array:
        names = codes[:, 0]
        return names if self.is_matching else np.where(observations == 0, names, YES * (observations == names + 1))

    @property
    @override
    def log_dtype(self) -> np.dtype[Any]:
        # The usual columns in narrow types, since runs of this game are long.
        whole = ["speaker", "listener", "round", "action_0", "action_1", *(f"heard_{turn}" for turn in self.messages)]
        kinds = {np.int32: whole, np.float32: self.reward_columns, np.bool_: ["success", "consensus"]}
        return np.dtype([(name, kind) for kind, names in kinds.items() for name in names])


def seen_after(seen: Array, own: Any, partners: Any) -> Array:
    """Return observations of the matching form, shape (n, 2 * history), after one more round with these names (n,)."""
    return np.column_stack([own + 1, partners + 1, seen[:, :-2]])


@compiled
def _settle(
    success: Array,
    consensus: Array,
    current: Array,
    index: Array,
    said: Array,
    heard: Array,
    answered: Array,
    is_matching: bool,
) -> None:
    for row in range(len(index)):
        names, pair = current[index[row, COPY]], (index[row, 0], index[row, 1])
        success[row], consensus[row] = settle(names, pair, said[row], heard[row], answered[row], is_matching)
