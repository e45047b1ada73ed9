"""The one loop that every learner runs in: slices of training, curves, checkpoints and the final files."""

import shutil
import signal
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from baselines.runs import folder as layout
from baselines.runs.checkpoint import Checkpoints, Curves
from baselines.runs.encoding import plain
from baselines.runs.files import write_arrays, write_json, write_whole
from baselines.runs.folder import Run
from baselines.runs.plan import Plan
from baselines.runs.tables import log_as_csv
from baselines.runs.trainer import Trainer
from netcomm_env.core.events import EventFile, png

KEEPABLE = ("log", "checkpoint", "pictures", "csv", "animation")
CHECKPOINT_SECONDS = 3.0
_SLICE_SECONDS = 0.2

Watcher = Callable[[int, dict[str, float]], None]
"""Told the position, and the latest point of the curves, after each slice."""


def execute(plan: Plan, folder: Path | None, keep: Collection[str], watcher: Watcher | None = None) -> Run:
    """Carry out `plan`, going on from a checkpoint in `folder` if there is one. The caller holds the folder."""
    trainer_class = plan.algorithm.trainer_class(plan.learner)
    config = {"format_version": layout.FORMAT_VERSION, **plan.record, "versions": layout.versions()}
    with trainer_class.isolation():
        started = time.perf_counter()
        trainer = trainer_class(plan)
        recording = Recording(trainer, started) if folder is None else OnDisk(trainer, started, folder, config, keep)
        with _deferred_interrupts() as interrupted:
            _train(trainer, recording, watcher, interrupted)
        summary = recording.finish()
    return Run(folder, config, summary, recording.curves)


def _train(trainer: Trainer, recording: "Recording", watcher: Watcher | None, interrupted: list[int]) -> None:
    rounds, points = trainer.plan.rounds, trainer.plan.curve_points
    stride = 1
    latest: dict[str, float] = {}
    if watcher:
        watcher(trainer.position, latest)
    while trainer.position < rounds:
        next_point = -(-(trainer.position * points // rounds + 1) * rounds // points)
        before, start = time.perf_counter(), trainer.position
        trainer.advance(min(next_point, start + stride))
        pace = (trainer.position - start) / max(time.perf_counter() - before, 1e-6)
        stride = max(1, min(int(pace * _SLICE_SECONDS), 16 * stride))
        if trainer.position >= next_point:
            latest = trainer.measure()
            recording.add_point(latest)
        if watcher:
            watcher(trainer.position, latest)
        # What follows the last round can be slow too, so a checkpoint is due sooner then.
        due = CHECKPOINT_SECONDS if trainer.position < rounds else CHECKPOINT_SECONDS / 3
        recording.checkpoint(0 if interrupted else due)
        if interrupted:
            raise KeyboardInterrupt


@contextmanager
def _deferred_interrupts() -> Iterator[list[int]]:
    """Note Ctrl-C or a scheduler's SIGTERM in the list, to be acted on between slices. A second one is not deferred."""
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise KeyboardInterrupt


class Recording:
    """What a run keeps in memory."""

    def __init__(self, trainer: Trainer, started: float) -> None:
        self.trainer, self.started = trainer, started
        self.curves: Curves = {}

    def add_point(self, values: dict[str, float]) -> None:
        """Add the present position to the curves."""
        for name, value in {"round": self.trainer.position, **values}.items():
            self.curves.setdefault(name, []).append(value)

    def checkpoint(self, after_seconds: float) -> None:
        """Save, if the last checkpoint is older than `after_seconds`."""

    def finish(self) -> dict[str, Any]:
        """Return the summary."""
        summary = self.trainer.summarize()
        seconds = time.perf_counter() - self.started
        timing = {"seconds": seconds, "rounds_per_second": self.trainer.position / seconds}
        return dict(plain({**summary, "rounds": self.trainer.position, "timing": timing}))


class OnDisk(Recording):
    """Also writes the run folder. `summary.json` comes last, and marks the run as finished."""

    def __init__(
        self, trainer: Trainer, started: float, folder: Path, config: dict[str, Any], keep: Collection[str]
    ) -> None:
        super().__init__(trainer, started)
        self._folder, self._keep = folder, keep
        if not (folder / layout.CONFIG).exists():
            write_json(folder / layout.CONFIG, config)
        elif layout.read_config(folder).get("versions") != config["versions"]:
            warnings.warn(f"{folder} began under other library versions, which may change its result", stacklevel=1)
        self._checkpoints = Checkpoints(folder, trainer)
        self.curves, seconds = self._checkpoints.restore()
        self.started -= seconds
        self._saved_at = time.perf_counter()

        # A killed run's events may reach past its checkpoint, so they are written afresh.
        for stale in folder.glob(layout.EVENTS):
            stale.unlink()
        self._events = EventFile(folder)
        brief = {name: str(value)[:200] for name, value in config["settings"].items()}
        self._events.settings({**{key: config[key] for key in ("env", "algo", "seed")}, **brief})
        for index, position in enumerate(self.curves.get("round", [])):
            point = {name: values[index] for name, values in self.curves.items() if name != "round"}
            self._events.scalars(point, int(position))

    def add_point(self, values: dict[str, float]) -> None:
        """Add the present position to the curves and to TensorBoard."""
        super().add_point(values)
        self._events.scalars(values, self.trainer.position)

    def checkpoint(self, after_seconds: float) -> None:
        """Save, if the last checkpoint is older than `after_seconds`."""
        if time.perf_counter() - self._saved_at >= after_seconds:
            self._checkpoints.save(self.curves, time.perf_counter() - self.started)
            self._saved_at = time.perf_counter()

    def finish(self) -> dict[str, Any]:
        """Write the final files, and return the summary."""
        trainer, folder = self.trainer, self._folder
        if "log" in self._keep:
            write_arrays(folder / layout.LOG, trainer.final_log())
        if "csv" in self._keep:
            write_whole(folder / layout.CSV_LOG, log_as_csv(trainer.final_log()))
        if "checkpoint" in self._keep:
            seconds = time.perf_counter() - self.started
            self._checkpoints.save(self.curves, seconds, with_log="log" not in self._keep)
        if (weights := trainer.weights()) is not None:
            write_arrays(folder / layout.WEIGHTS, weights)
        summary = super().finish()  # Its frozen play moves the game on, so it comes after the state is saved.
        for name, value in {layout.CURVES: self.curves, **trainer.records()}.items():
            write_json(folder / name, value)
        for name, figure in trainer.pictures().items() if "pictures" in self._keep else ():
            content = png(figure)
            write_whole(folder / layout.PICTURES / f"{name}.png", content)
            self._events.picture(name, content, trainer.position)
        for name, content in trainer.animations().items() if "animation" in self._keep else ():
            write_whole(folder / layout.PICTURES / f"{name}.gif", content)
        write_json(folder / layout.SUMMARY, summary)
        if "checkpoint" not in self._keep:
            (folder / layout.CHECKPOINT).unlink(missing_ok=True)
        if "checkpoint" not in self._keep or "log" in self._keep:
            shutil.rmtree(folder / layout.LOG_PARTS, ignore_errors=True)
        return summary
