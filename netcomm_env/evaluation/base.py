"""`Evaluation`: all that runs and wrappers report about a game, from its measures and from tests of frozen agents."""

import difflib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from netcomm_env.checking import check_game, checked_metrics
from netcomm_env.config import Config
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.meanings import CHANNEL_GAIN, Meaning
from netcomm_env.core.options import refuse_unknown
from netcomm_env.evaluation.frozen import FrozenAgents
from netcomm_env.evaluation.language import language_metrics
from netcomm_env.evaluation.probing import PROBED_ROUNDS, probe_agents
from netcomm_env.game import Game
from netcomm_env.history import History
from netcomm_env.measures.cross_play import CrossPlay, sampled_edges
from netcomm_env.measures.pictures import cross_play_picture
from netcomm_env.measures.structure import graph_statistics
from netcomm_env.measures.understanding import understanding_picture
from netcomm_env.recording import logged_rounds
from netcomm_env.rounds import Rounds
from netcomm_env.simulation import Simulation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OF_GRAPHS = ("n_components", "mean_degree", "degree_variance", "clustering", "path_length", "modularity")
_MEANINGS = {
    "reward": Meaning("mean reward"),
    "channel_gain": Meaning(CHANNEL_GAIN, chance=0),
    "cross_play_strangers": Meaning("the score of agents who are not neighbours"),
}
_BUNDLED = ("netcomm_env", "pattern_env")
"""The games of these packages are checked by their tests, which spares each short run a tenth of its time."""
_MOST_UNEXPLAINED = 4
_TESTED_ROUNDS, _MOST_PLAYED_ON, _FEWEST_EACH = 12_800, 1_000_000, 256
_PAIRS, _PAIRS_ON_A_SET = 100, 24


@dataclass
class Findings:
    """What a test of frozen agents gives."""

    metrics: dict[str, float] = field(default_factory=dict)
    log: Array | None = None
    """The rounds of frozen play."""
    cross_play: CrossPlay | None = None
    probed: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What a reader of the metrics should know."""


class Evaluation:
    """Measures any game, by its `metrics`, `score`, `tests`, `probe` and `pictures`. `options` are its own."""

    def __init__(self, config: Config[Any], **options: Any) -> None:
        self.config = config
        self.game: Game = config.game
        refuse_unknown(options, self.game.metric_options.names(), "metrics")
        self.options, self._tests = self.game.metric_options(**options), dict[str, Game](self.game.tests())
        self.reports_training = not self._tests
        """Whether a run's plain metrics and its log are those of training. Otherwise they are those of `test`."""
        self.tested_games = self._tests or {"": self.game}
        self.tested_game: Game = next(iter(self.tested_games.values()))

    def check_run(self) -> None:
        """Refuse, before it starts, a run whose numbers could not be trusted."""
        self.game.check_run()
        if type(self.game).__module__.partition(".")[0] not in _BUNDLED:
            check_game(self.game)
        self._game_meanings()

    def history(self, simulation: Simulation, log: Array, copy: int = 0, *, final: bool = False) -> History:
        """Return the history of one of a simulation's games, which has played `log`."""
        society = simulation.society
        graphs = [each[copy] for each in (*society.eras[: society.era], society.graphs)]
        return History(log, graphs, self.config.events, self.options, is_final=final)

    def metrics(self, history: History, game: Game | None = None) -> dict[str, float]:
        """Return the measures of recent play, of the game or of a variant."""
        if not len(history.log):
            return {"reward": math.nan}
        game = game or self.game
        rounds = self._rounds(history, game)
        own = _own(game.metrics(rounds), f"{type(game).__name__}.metrics")
        language = {name: value for name, value in language_metrics(game, rounds).items() if name not in own}
        return {"reward": float(rounds.rewards.mean()), **_by_role(game, rounds.rewards), **own, **language}

    def graph_statistics(self, history: History) -> dict[str, float]:
        """Return the measures of the graph, if there is one."""
        return graph_statistics(history.graph) if self.config.has_graph else {}

    def test(
        self, agents: FrozenAgents, histories: Sequence[History], rounds: int | None = None, *, probes: bool = True
    ) -> list[Findings]:
        """Test each population: in full, or briefly in about so many `rounds`. `probes` adds cross-play and gain."""
        if self.reports_training:
            # Enough to fill the window, unless that would be long beside the run itself.
            wanted = self.options.window * (max(1, self.config.n_agents // 2) if self.game.window_per_agent else 1)
            length = rounds or min(wanted, max(len(histories[0].log) // 10, 2000), _MOST_PLAYED_ON)
            logs = agents.play_on(length, is_brief=rounds is not None)
        size = PROBED_ROUNDS if rounds is None else max(rounds // 3, 32)
        each = []
        for copy, history in enumerate(histories):
            own, frozen = agents.population(copy), history._replace(is_frozen=True)
            if self.reports_training:
                metrics = self.metrics(frozen._replace(log=logs[:, copy]))
                found = Findings({f"greedy_{name}": value for name, value in metrics.items()}, logs[:, copy])
            else:
                found = self._play_tests(own, frozen, rounds)
            if probes:
                found.cross_play = probe_agents(own, self.tested_game, size, final=rounds is None)
                found.metrics |= found.cross_play.metrics()
                if (count := len(found.cross_play.agents)) < self.config.n_agents:
                    found.notes.append(f"Cross-play is from random pairs, and its pictures show {count} of the nodes.")
            if type(self.game).probe is not Game.probe:
                assert found.log is not None
                own.rounds = self._rounds(frozen._replace(log=found.log, cross_play=found.cross_play), self.tested_game)
                taken = [name.removeprefix("greedy_") for name in found.metrics]
                found.metrics |= _own(self.game.probe(own), f"{type(self.game).__name__}.probe", taken)
                found.probed = own.probed
            each.append(found)
        return each

    def key_numbers(self, metrics: Mapping[str, float]) -> dict[str, Meaning]:
        """Return the few of a run's `metrics` that matter most. A muted control is judged on the first."""
        own = self._game_meanings()
        if not own:
            roles = [f"{role}_reward" for role in self.game.roles]
            names = [name for name in metrics if not _is_platforms(name) and name not in ("reward", *roles)]
            own = dict.fromkeys(names[:_MOST_UNEXPLAINED], Meaning("the game's own metric"))
        # A game that explains its rewards or has a score of its own has chosen what comes first.
        is_led = "reward" in own or type(self.game).score is not Game.score
        found = {**({} if is_led else {"reward": _MEANINGS["reward"]}), **own}
        for role in self.game.roles:
            found.setdefault(f"{role}_reward", Meaning(f"the {role}'s mean reward"))
        found |= {name: meaning for name, meaning in _MEANINGS.items() if name not in found and name != "reward"}
        if math.isnan(metrics.get("cross_play_strangers", 0)):  # All are neighbours.
            del found["cross_play_strangers"]
        frozen = {f"greedy_{name}" if f"greedy_{name}" in metrics else name: each for name, each in found.items()}
        return {name: meaning for name, meaning in frozen.items() if name in metrics}

    def notes(self, history: History, metrics: Mapping[str, float]) -> list[str]:
        """Return the game's notes, and one on each name in its `metric_meanings` that misses one of the `metrics`."""
        notes = list(self.game.notes(history))
        for name in self._game_meanings().keys() - metrics.keys():
            # A game may explain a metric that only some of its runs have, so only a likely misspelling is noted.
            for near in difflib.get_close_matches(name, metrics.keys() - self._game_meanings().keys(), 1, 0.75):
                notes.append(f"{type(self.game).__name__}.metric_meanings has {name!r}: did you mean {near!r}?")
        return notes

    def pictures(self, history: History, findings: Findings) -> dict[str, "Figure"]:
        """Return pictures of a population, by name."""
        game, found = self.game, findings.cross_play
        if not self.reports_training and findings.log is not None:
            game, history = self.tested_game, history._replace(log=findings.log, is_frozen=True)
        own = (
            game.pictures(self._rounds(history._replace(cross_play=found, probed=findings.probed), game))
            if len(history.log)
            else {}
        )
        if found is None or not self.config.has_graph:
            return dict(own)
        chance = self._game_meanings().get(game.score_name, Meaning()).chance
        shown = history.graph, found, game.score_name, game.roles
        return {**own, "understanding": understanding_picture(*shown, chance), "cross_play": cross_play_picture(*shown)}

    def _play_tests(self, agents: FrozenAgents, frozen: History, rounds: int | None) -> Findings:
        """Let neighbours play each of the game's `tests`, and at the end each again with a muted channel."""
        found, logs, total = Findings(), [], rounds or _TESTED_ROUNDS
        most = _PAIRS_ON_A_SET if self.tested_game.test_size else _PAIRS
        rng = streams.generator(agents.seed, streams.Stream.TEST, 2)
        pairs = sampled_edges(agents.graph, most if rounds is None else int(np.clip(rounds // 64, 1, most)), rng)
        for prefix, game in self._tests.items():
            each = max(total // len(pairs), 1 if rounds else game.test_size or _FEWEST_EACH)
            each = min(each, game.test_size or each)
            logs.append((played := agents.play(game, pairs, each)).log)
            metrics = self.metrics(frozen._replace(log=played.log), game) | _by_role(game, played.rewards.T)
            if frozen.is_final and game.messages:
                muted = agents.play(game.changed(message_noise=1.0), pairs, each)
                metrics[f"muted_{game.score_name}"] = float(muted.scores.mean())
            found.metrics |= {prefix + name: value for name, value in metrics.items()}
        if len(pairs) == most:
            found.notes.append(f"Scores are those of a random sample of {most} pairs of neighbours.")
        found.log = np.concatenate(logs)
        return found

    def _rounds(self, history: History, game: Game) -> Rounds:
        """Return the last `window` rounds of training, or all rounds of a test."""
        is_whole = history.is_frozen and not self.reports_training
        return logged_rounds(game, history, len(history.log) if is_whole else self.options.window)

    def _game_meanings(self) -> Mapping[str, Meaning]:
        given = self.game.metric_meanings()
        if not isinstance(given, Mapping) or not all(isinstance(each, Meaning) for each in given.values()):
            raise ValueError(
                f"{type(self.game).__name__}.metric_meanings must return a dict from names of metrics to "
                f"netcomm_env.Meaning, not {given!r}"
            )
        return given


def _by_role(game: Game, rewards: Array) -> dict[str, float]:
    """Return each role's mean of `rewards` (roles, n), if they differ, since opposed interests would cancel."""
    by_role = zip(game.roles, rewards.mean(axis=1).tolist(), strict=True)
    return {f"{role}_reward": reward for role, reward in by_role} if game.rewards_differ(rewards) else {}


def _is_platforms(name: str) -> bool:
    is_tested = name.startswith(("greedy_", "cross_play")) or name.endswith(("channel_gain", "causal_influence"))
    return is_tested or name.startswith("learner/") or name in ("run", *_OF_GRAPHS)


def _own(values: Any, source: str, taken: Collection[str] = ()) -> dict[str, float]:
    """Return a game's own metrics, unless one would be mistaken for another."""
    metrics = checked_metrics(values, source)
    for name in metrics:
        if name in taken or _is_platforms(name):
            raise ValueError(f"{source} gives {name!r}, a name that a run already uses: choose another")
    return metrics
