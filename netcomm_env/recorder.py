"""Keeps the rounds of networked games, for the wrappers and for rendering."""

from typing import TYPE_CHECKING, Any

from typing_extensions import override

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array, GrowingArray, columns_of, widened
from netcomm_env.core.game import Recorder
from netcomm_env.core.options import refuse_unknown
from netcomm_env.metrics.estimators import Analysis, MetricOptions
from netcomm_env.metrics.tally import Log, Tally
from netcomm_env.pictures import population_pictures
from netcomm_env.rules import ROUND
from netcomm_env.society import Society

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RoundRecorder(Recorder):
    """Every round of every game, at 20 bytes each."""

    def __init__(self, config: Config, society: Society, **options: Any) -> None:
        super().__init__(society.n_games)
        self._config, self._society, self._options = config, society, options
        self.clear()
        self._analysis(0)  # Refuses bad options now, rather than at the first report.

    @override
    def record(self, rounds: Array) -> None:
        self.rounds.append(rounds)

    @override
    def clear(self) -> None:
        self.rounds = GrowingArray((self.n_games,), ROUND)

    @override
    def log(self, game: int) -> dict[str, Array]:
        return widened(columns_of(self.rounds.rows[:, game]))

    @override
    def metrics(self, game: int, **options: Any) -> dict[str, float]:
        return self._analysis(game, **options).metrics()

    @override
    def pictures(self, game: int) -> dict[str, "Figure"]:
        return population_pictures(self._society.graphs[game], self.tally(game))

    def tally(self, game: int) -> Tally:
        """Return the counts of each agent's recent rounds in one game."""
        return self._analysis(game).tally

    def _analysis(self, game: int, **overrides: Any) -> Analysis:
        options = {**self._options, **overrides}
        refuse_unknown(options, MetricOptions.names(), "metrics")
        sizes = self._config.n_agents, self._config.game.n_messages, self._config.game.n_actions
        return Analysis(Log(self.rounds.rows[:, game], *sizes), MetricOptions(**options))
