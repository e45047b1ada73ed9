"""Saving a run in progress, and going on from there.

The log only grows, so each checkpoint adds one part to it. Rewriting it would make a run's cost
quadratic in its length. A checkpoint holds a checksum of itself, one of each part, and a digest of its run.
"""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines.agent import grouped, prefixed
from baselines.folders import layout, migrations
from baselines.folders.files import SEAL, DamagedFile, checksum, read_arrays, write_arrays
from baselines.runs.measuring import Measurer
from netcomm_env.core.arrays import Array, columns_of

Curves = dict[str, list[float]]


class Checkpoints:
    """The checkpoint of the run that has this `config`."""

    def __init__(self, folder: Path, measurer: Measurer, config: Mapping[str, Any]) -> None:
        self._folder, self._measurer, self._trainer = folder, measurer, measurer.trainer
        self._path, self._config = folder / layout.CHECKPOINT, config
        self._run = layout.run_digest(layout.read_config_as_written(folder))
        self._part_starts: list[int] = []
        self._checksums: dict[str, str] = {}
        self._saved = 0

    def save(self, curves: Curves, seconds: float, *, with_log: bool = True) -> None:
        """Write the trainer's state, if it can give one. Without `with_log`, the whole log is on disk."""
        trainer = self._trainer
        snapshot = trainer.snapshot()
        if snapshot is None:
            return
        if with_log and trainer.log is not None and trainer.position > self._saved:
            path = self._part(self._saved)
            write_arrays(path, columns_of(trainer.log[self._saved : trainer.position]))
            self._checksums[path.name] = checksum(path)
            self._part_starts.append(self._saved)
            self._saved = trainer.position
        is_in_parts = with_log or trainer.log is None
        progress = {
            "run": self._run,
            "rounds": trainer.plan.rounds,
            "position": trainer.position,
            "seconds": seconds,
            "curves": curves,
            # A callback's stop holds for a run of this length only, so that a longer one goes on.
            "stopped_short_of": trainer.plan.rounds if self._measurer.is_stopped else None,
            "parts": self._part_starts if with_log else None,
            "checksums": self._checksums if is_in_parts else {layout.LOG: checksum(self._folder / layout.LOG)},
        }
        text = np.frombuffer(json.dumps(progress).encode(), np.uint8)
        write_arrays(self._path, {"progress/json": text, **prefixed("state", snapshot)}, sealed=True)

    def restore(self) -> tuple[Curves, float]:
        """Move a new trainer to the checkpoint, if there is a sound one. Return the curves and seconds so far."""
        trainer = self._trainer
        is_outdated = migrations.has_first_trainer(self._config)
        if not self._path.exists():
            return self._start_anew() if is_outdated else ({}, 0.0)
        try:
            progress, state = self._read()
            if is_outdated and "run" not in progress:  # One with it was written since the new start.
                return self._start_anew()
            if trainer.log is not None:
                self._refill(trainer.log, progress)
        except (DamagedFile, FileNotFoundError) as error:
            warnings.warn(f"{error}; the run starts again, and ends the same", stacklevel=1)
            return {}, 0.0
        trainer.position = progress["position"]
        self._measurer.is_stopped = progress.get("stopped_short_of") == trainer.plan.rounds
        if progress["parts"] is not None:
            self._part_starts, self._saved = progress["parts"], trainer.position
        try:
            trainer.restore(state)
        except (KeyError, ValueError) as error:
            if "run" in progress:  # It is sound, so the fault is in a `restore` method.
                raise
            raise DamagedFile(f"{self._path} does not fit this run ({error}): delete it to start again") from error
        return progress["curves"], progress["seconds"]

    def _start_anew(self) -> tuple[Curves, float]:
        warnings.warn(
            f"{self._folder} began under an earlier release, whose {self._config['algo']} had another trainer: "
            "the run starts again with the same options, and may end differently",
            stacklevel=1,
        )
        return {}, 0.0

    def _read(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = read_arrays(self._path)
        try:
            progress = json.loads(arrays["progress/json"].tobytes())
            is_whole = {"position", "seconds", "curves", "parts"} <= progress.keys()
        except (KeyError, ValueError, AttributeError):
            is_whole = False
        if not is_whole:
            raise DamagedFile(f"{self._path} is damaged: it is no checkpoint")
        if SEAL in arrays:
            lengths = [self._trainer.plan.rounds, *self._config.get("extended_from", [])]
            is_ours = progress.get("run") == self._run and progress.get("rounds") in lengths
        else:
            is_ours = not migrations.has_checksums(self._config) and "run" not in progress
        if not is_ours or progress["position"] > self._trainer.plan.rounds:
            raise DamagedFile(f"{self._path} is damaged, or is of another run than that in {layout.CONFIG}")
        return progress, migrations.snapshot(self._config, grouped(arrays).get("state", {}), progress["position"])

    def _refill(self, log: Array, progress: Mapping[str, Any]) -> None:
        starts, found = progress["parts"], {}
        parts = {0: self._folder / layout.LOG} if starts is None else {at: self._part(at) for at in starts}
        ends = [*parts, progress["position"]][1:]
        for (start, path), end in zip(parts.items(), ends, strict=True):
            found[path.name] = checksum(path)
            if progress.get("checksums", found).get(path.name) != found[path.name]:
                raise DamagedFile(f"{path} is damaged, or is not the log of {self._path.name}")
            columns = read_arrays(path)
            if {name: column.shape for name, column in columns.items()} != {
                name: column.shape for name, column in columns_of(log[start:end]).items()
            }:
                raise DamagedFile(f"{path} is damaged: it does not hold rounds {start:,} to {end:,} of this game")
            for name, column in columns.items():
                log[name][start:end] = column
        self._checksums = {} if starts is None else found

    def _part(self, start: int) -> Path:
        return self._folder / layout.LOG_PARTS / f"{start:012d}.safetensors"
