"""Saving a run in progress, and going on from there.

The log only grows, so each checkpoint adds one part to it. Rewriting it would make a run's cost
quadratic in its length.
"""

import json
import warnings
from pathlib import Path

import numpy as np

from baselines.agent import grouped, prefixed
from baselines.runs import folder as layout
from baselines.runs.files import DamagedFile, read_arrays, write_arrays
from baselines.runs.measuring import Measurer
from netcomm_env.core.arrays import Array, columns_of

Curves = dict[str, list[float]]


class Checkpoints:
    """The checkpoint of one run."""

    def __init__(self, folder: Path, measurer: Measurer) -> None:
        self._folder, self._measurer, self._trainer = folder, measurer, measurer.trainer
        self._part_starts: list[int] = []
        self._saved = 0

    def save(self, curves: Curves, seconds: float, *, with_log: bool = True) -> None:
        """Write the trainer's state, if it can give one. Without `with_log`, the whole log is on disk."""
        trainer = self._trainer
        snapshot = trainer.snapshot()
        if snapshot is None:
            return
        if with_log and trainer.log is not None and trainer.position > self._saved:
            write_arrays(self._part(self._saved), columns_of(trainer.log[self._saved : trainer.position]))
            self._part_starts.append(self._saved)
            self._saved = trainer.position
        progress = {
            "position": trainer.position,
            "seconds": seconds,
            "curves": curves,
            # A callback's stop holds for a run of this length only, so that a longer one goes on.
            "stopped_short_of": trainer.plan.rounds if self._measurer.is_stopped else None,
            "parts": self._part_starts if with_log else None,
        }
        text = np.frombuffer(json.dumps(progress).encode(), np.uint8)
        write_arrays(self._folder / layout.CHECKPOINT, {"progress/json": text, **prefixed("state", snapshot)})

    def restore(self) -> tuple[Curves, float]:
        """Move a new trainer to the checkpoint, if there is a sound one. Return the curves and seconds so far."""
        trainer = self._trainer
        if not (self._folder / layout.CHECKPOINT).exists():
            return {}, 0.0
        try:
            arrays = grouped(read_arrays(self._folder / layout.CHECKPOINT))
            progress = json.loads(arrays["progress"]["json"].tobytes())
            if trainer.log is not None:
                self._refill(trainer.log, progress["parts"])
        except (DamagedFile, FileNotFoundError) as error:
            warnings.warn(f"{error}; the run starts again, and ends the same", stacklevel=1)
            return {}, 0.0
        trainer.position = progress["position"]
        self._measurer.is_stopped = progress.get("stopped_short_of") == trainer.plan.rounds
        if progress["parts"] is not None:
            self._part_starts, self._saved = progress["parts"], trainer.position
        trainer.restore(arrays.get("state", {}))
        return progress["curves"], progress["seconds"]

    def _refill(self, log: Array, starts: list[int] | None) -> None:
        parts = {0: self._folder / layout.LOG} if starts is None else {at: self._part(at) for at in starts}
        for start, path in parts.items():
            for name, column in read_arrays(path).items():
                log[name][start : start + len(column)] = column

    def _part(self, start: int) -> Path:
        return self._folder / layout.LOG_PARTS / f"{start:012d}.safetensors"
