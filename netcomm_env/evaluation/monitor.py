"""Recording and logging for any view of any game."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known, means
from netcomm_env.core.options import checked
from netcomm_env.evaluation.base import Evaluation, Findings
from netcomm_env.evaluation.policies import frozen_policies
from netcomm_env.history import History
from netcomm_env.recording import Recorder
from netcomm_env.rounds import Rounds
from netcomm_env.simulation import Simulation
from netcomm_env.views.meetings import Meetings


class _Record(Recorder):
    """A recorder whose rewards can be brought in line with what wrappers made of them."""

    after_record: Callable[[], None] | None = None

    def __init__(self, simulation: Simulation, clear_on_seed: bool) -> None:
        super().__init__(simulation)
        self.simulation, self._clear_on_seed = simulation, clear_on_seed
        self.total = 0
        self._open: Rounds | None = None

    def record(self, rounds: Rounds) -> None:
        super().record(rounds)
        self.total += len(rounds) // self.n_games
        if rounds is self.simulation.void:
            self.void.append(len(self.log) - 1)
        if self.after_record:
            self.after_record()

    def clear(self) -> None:
        super().clear()
        self.void: list[int] = []
        """The rounds that an illegal action has forfeited, by their places in the log."""

    def on_seed(self) -> None:
        if self._clear_on_seed:
            self.clear()

    def before_step(self) -> None:
        simulation = self.simulation
        rounds = simulation.rounds if simulation.started and not simulation.over else None
        if rounds is not None:
            if rounds is not self._open:
                self._added, self._is_partial = np.zeros((2, len(rounds))), np.zeros((2, len(rounds)), bool)
            self._side, self._before = simulation.side, 0 if simulation.earned is None else simulation.earned
        self._open = rounds

    def after_step(self, returned: Any) -> None:
        """Compare the rewards that a step `returned` with the game's own. Once the round is over, log the former."""
        simulation, rounds = self.simulation, self._open
        if rounds is None:
            return
        got = np.full((2, len(rounds)), np.nan)  # A view may show only one player's reward.
        if isinstance(returned, Mapping):
            got[:] = [
                [returned.get(simulation.config.roster.names[seat], np.nan) for seat in side] for side in rounds.seats.T
            ]
        elif not isinstance(simulation, Meetings):
            got[self._side] = returned
        elif simulation.focus is None:
            got[:] = returned[rounds.seats.T]
        else:
            got[simulation.focus == rounds.seats.T] = returned
        has_ended = hasattr(rounds, "rewards")
        earned = rounds.rewards if has_ended else simulation.earned
        due = (0 if earned is None else earned) - self._before
        self._added += np.nan_to_num(got - due)
        self._is_partial |= np.isnan(got) & (due != 0)
        if has_ended:
            rows, (first, second) = self.log[-(len(rounds) // self.n_games) :], self.game.reward_columns
            changes = {first: self._added[0], second: self._added[1]}
            if first == second:  # A reward that both share follows the players whose own was seen.
                changes[first] = np.nan_to_num(mean_of_known(np.where(self._is_partial, np.nan, self._added), axis=0))
            for name, change in changes.items():
                rows[name] += change.reshape(rows.shape)


class Monitor:
    """Records the games behind one environment. If `wrapped`, it must be told of each step and its rewards."""

    def __init__(
        self, simulations: list[Simulation], *, wrapped: bool = False, clear_on_seed: bool = False, **options: Any
    ) -> None:
        self.wrapped, self._options = wrapped, options
        Evaluation(simulations[0].config, **options)  # Refuses bad options now, rather than at the first report.
        clear_on_seed = checked("clear_on_seed", clear_on_seed, bool)
        self.recorders = [_Record(simulation, clear_on_seed) for simulation in simulations]
        self.is_vector = len(simulations) > 1 or not isinstance(simulations[0], Meetings)
        self._places = [(recorder, game) for recorder in self.recorders for game in range(recorder.n_games)]

    def before_step(self) -> None:
        """Note where each game stands."""
        for recorder in self.recorders if self.wrapped else ():
            recorder.before_step()

    def after_step(self, rewards: Sequence[Any]) -> None:
        """Take in what the step returned as the rewards of each simulation."""
        for recorder, returned in zip(self.recorders, rewards, strict=True) if self.wrapped else ():
            recorder.after_step(returned)

    def metrics(self, game: int | None = None, **options: Any) -> dict[str, Any]:
        """Return floats for one game; on a vector view without `game`, arrays of shape (n_games,)."""
        if game is None and self.is_vector:
            each = [self.metrics(game, **options) for game in range(len(self._places))]
            return {name: np.array([values.get(name, np.nan) for values in each]) for name in each[0]}
        evaluation, history = self._measuring(game or 0, options)
        return self._metrics(game or 0, evaluation, history)

    def mean_metrics(self) -> dict[str, float]:
        """Return each metric's mean over the games."""
        return means([self.metrics(game) for game in range(len(self._places))])

    def summary(self, env: Any, policies: Any, game: int, **options: Any) -> dict[str, float]:
        """Return all that a run reports of one game: with `policies`, their tests too."""
        evaluation, history = self._measuring(game, options, final=True)
        metrics = self._metrics(game, evaluation, history)
        if policies is not None:
            recorder, copy = self._places[game]
            simulation = recorder.simulation
            agents = frozen_policies(simulation, policies, env, seed=simulation.keys.first_seed + copy, copy=copy)
            metrics |= evaluation.test(agents, [history])[0].metrics
        return metrics | evaluation.graph_statistics(history)

    def log(self, game: int = 0) -> dict[str, Array]:
        """Return one game's rounds as columns."""
        recorder, copy = self._place(game)
        return recorder.game.columns(recorder.log[:, copy])

    def close(self) -> None:
        """Write what is left to write."""

    def _metrics(self, game: int, evaluation: Evaluation, history: History) -> dict[str, float]:
        """A forfeited round counts towards the rewards, and its stand-in moves towards no other metric."""
        metrics, void = evaluation.metrics(history), np.array(self._place(game)[0].void, int)
        if not len(void):
            return metrics
        start = max(0, len(history.log) - history.options.window)
        played = evaluation.metrics(history._replace(log=np.delete(history.log[start:], void[void >= start] - start)))
        own = {name: metrics[name] if name.endswith("reward") else played.get(name, np.nan) for name in metrics}
        return own | {"illegal_share": float((void >= start).sum() / (len(history.log) - start))}

    def _place(self, game: int) -> tuple[_Record, int]:
        return self._places[checked("game", game, int, low=0, high=len(self._places) - 1)]  # type: ignore[no-any-return]

    def _measuring(self, game: int, options: Mapping[str, Any], *, final: bool = False) -> tuple[Evaluation, History]:
        recorder, copy = self._place(game)
        simulation = recorder.simulation
        evaluation = Evaluation(simulation.config, **{**self._options, **options})
        if not (final or simulation.started):  # A random graph has not been drawn yet.
            return evaluation, History(recorder.log[:, copy], [])
        simulation.require_started()
        return evaluation, evaluation.history(simulation, recorder.log[:, copy], copy, final=final)


class TensorBoardMonitor(Monitor):
    """Also writes curves every `every` rounds, and pictures of the first game at `close`."""

    def __init__(self, simulations: list[Simulation], log_dir: str | os.PathLike[str], every: int, **options: Any):
        from netcomm_env.core.events import EventFile

        self._every = checked("every", every, int, low=1)
        super().__init__(simulations, **options)
        self._written_at = self._closed_at = 0
        self._events = EventFile(Path(log_dir))
        self._events.settings({"env": simulations[0].config.id, **simulations[0].config.settings()})
        if not self.wrapped:
            self.recorders[-1].after_record = self._write_if_due

    def after_step(self, rewards: Sequence[Any]) -> None:
        """Take in the step's rewards, and write a point if one is due."""
        super().after_step(rewards)
        self._write_if_due()

    def close(self) -> None:
        """Write the last point of each curve, and the pictures."""
        from netcomm_env.core.events import png

        rounds = self.recorders[-1].total
        if rounds == self._closed_at:
            return
        self._closed_at = rounds
        if rounds > self._written_at:
            self._write()
        evaluation, history = self._measuring(0, {})
        for name, figure in evaluation.pictures(history, Findings()).items():
            self._events.picture(name, png(figure), rounds)

    def _write_if_due(self) -> None:
        if self.recorders[-1].total // self._every > self._written_at // self._every:
            self._write()

    def _write(self) -> None:
        self._written_at = self.recorders[-1].total
        self._events.scalars(self.mean_metrics(), self._written_at)


class Monitored:
    """What `RecordMetrics` and `TensorBoard` add to an environment."""

    monitor: Monitor

    def metrics(self, game: int | None = None, **options: Any) -> dict[str, Any]:
        """Return the metrics so far: floats, or on a vector view arrays with an entry for each game.

        `game` picks one game of a vector view. `options` override those given to the wrapper.
        """
        return self.monitor.metrics(game, **options)

    def summary(self, policies: Any = None, game: int = 0, **options: Any) -> dict[str, float]:
        """Return every metric that a run gives, for one game. It takes longer than `metrics`.

        With `policies`, as given to `play` and with their exploration off, that includes frozen play,
        cross-play and causal influence. Those are played in games of their own, through any AEC wrappers.
        """
        return self.monitor.summary(self, policies, game, **options)

    @property
    def log(self) -> dict[str, Array]:
        """The rounds so far, as columns. On a vector view, those of the first game."""
        return self.monitor.log()

    def log_of(self, game: int) -> dict[str, Array]:
        """Return the rounds of one game of a vector view, as columns."""
        return self.monitor.log(game)

    def close(self, **options: Any) -> None:
        """Finish logging, and close the environment."""
        self.monitor.close()
        super().close(**options)  # type: ignore[misc]


def simulations_behind(env: Any) -> list[Simulation]:
    """Return the simulations that `env` shows, through any wrappers."""
    inner: Any = getattr(env, "unwrapped", None)
    if isinstance(simulation := vars(inner).get("simulation") if inner else None, Simulation):
        return [simulation]
    if hasattr(inner, "envs"):  # A vector of environments in this process.
        return [simulation for each in inner.envs for simulation in simulations_behind(each)]
    raise ValueError(f"expected an environment from netcomm_env or pattern_env, not {env!r}")
