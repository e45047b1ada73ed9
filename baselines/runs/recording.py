"""What a run keeps as it goes: its curves in memory, and its folder on disk."""

import math
import shutil
import time
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from baselines.agent import Served
from baselines.explorer import write_explorer
from baselines.folders import layout
from baselines.folders.behaviour import as_json
from baselines.folders.encoding import plain
from baselines.folders.files import DamagedFile, read_json, write_arrays, write_json, write_whole
from baselines.folders.private import scrubbed
from baselines.folders.tables import log_as_csv
from baselines.runs.checkpoint import Checkpoints, Curves
from baselines.runs.measuring import Measurer
from baselines.runs.trainer import Trainer
from netcomm_env.core.arrays import Array, columns_of
from netcomm_env.core.events import EventFile, png


class Recording:
    """What a run keeps in memory."""

    def __init__(self, trainer: Trainer, started: float) -> None:
        self.trainer, self.started = trainer, started
        self.measurer = Measurer(trainer)
        self.curves: Curves = {}
        self.extended_from: list[int] = []
        agents = getattr(trainer, "agents", {}).values()
        self.services = list(dict.fromkeys(agent.service for agent in agents if isinstance(agent, Served)))

    def add_point(self) -> dict[str, float]:
        """Measure the present position, and add it to the curves. One that is not measured here gets NaN."""
        earlier = self.curves.get("round", [])
        count, values = len(earlier), self.measurer.point(int(earlier[-1]) if earlier else 0)
        point = {"round": self.trainer.position, **values}
        for name in {**self.curves, **point}:
            self.curves.setdefault(name, [math.nan] * count).append(point.get(name, math.nan))
        return values

    def checkpoint(self, after_seconds: float) -> None:
        """Save, if the last checkpoint is older than `after_seconds`."""

    def finish(self) -> dict[str, Any]:
        """Return the summary."""
        summary, plan = self.measurer.summary(self.curves), self.trainer.plan
        for service in self.services:
            summary["metrics"] |= service.metrics()
            summary["headlines"] += list(service.meanings)
            for name, text in service.meanings.items():
                summary["key_numbers"][name] = {"meaning": text, "chance": None, "ceiling": None}
            summary["notes"] += service.notes()
        if plan.start:
            summary["started_from"] = plan.start.record
            summary["notes"].append(
                f"The agents began as those of {plan.start.record['folder']} ({plan.start.description})."
            )
        if self.extended_from:
            summary["extended_from"] = self.extended_from
            summary["notes"].append(f"The run was extended, from {self.extended_from[0]:,} rounds to {plan.rounds:,}.")
        if self.measurer.is_stopped:
            summary["stopped_at"] = self.trainer.position
            summary["notes"].append(
                f"The callback stopped the run at round {self.trainer.position:,} of {plan.rounds:,}."
            )
        summary["notes"] = [scrubbed(note) for note in summary["notes"]]
        seconds = time.perf_counter() - self.started
        timing = {"seconds": seconds, "rounds_per_second": self.trainer.position / seconds}
        return dict(plain({**summary, "rounds": self.trainer.position, "timing": timing}))


class OnDisk(Recording):
    """Also writes the run folder. `summary.json` comes last, and marks the run as finished."""

    def __init__(
        self, trainer: Trainer, started: float, folder: Path, config: dict[str, Any], keep: Collection[str]
    ) -> None:
        super().__init__(trainer, started)
        if not (folder / layout.CONFIG).exists():
            layout.write_config(folder, {**config, "keep": sorted(keep)})
        stored = layout.read_config(folder)
        # What was asked for at any start is kept.
        self._folder, self._keep = folder, {*stored.get("keep", []), *keep}
        if self._keep != set(stored.get("keep", [])):
            layout.amend_config(folder, keep=sorted(self._keep))
        self.extended_from = stored.get("extended_from", [])
        if stored.get("versions") != config["versions"]:  # It starts again, or the user has accepted them.
            layout.amend_config(folder, accepted=stored.get("accepted", {}) | {"versions": config["versions"]})
        for service in self.services:
            service.keep_in(folder)
        self._checkpoints = Checkpoints(folder, self.measurer, stored)
        self.curves, seconds = self._checkpoints.restore()
        self.started -= seconds
        self._saved_at, self._behaviour, self._n_written = time.perf_counter(), dict[str, Any](), 0
        with suppress(FileNotFoundError, DamagedFile):  # The explorer then begins at the checkpoint.
            points = read_json(folder / layout.BEHAVIOUR).get("points", [])
            self._behaviour["points"] = [point for point in points if point["round"] <= trainer.position]
        self.measurer.behaviour, self.measurer.samples_briefly = self._behaviour, "pictures" not in self._keep

        # The final files of a shorter run must not pass for this one's. Its checkpoint needs its log until the end.
        optional = [layout.EXPLORER, *(layout.KEPT[name] for name in ("csv", "pictures", "animation"))]
        for pattern in (layout.SUMMARY, layout.CURVES, layout.GRAPH, layout.CROSS_PLAY, layout.WEIGHTS, *optional):
            for stale in folder.glob(pattern):
                stale.unlink()
        # A killed run's events may reach past its checkpoint, so they are all withdrawn and written afresh.
        self._events = EventFile(folder, purge_step=0 if any(folder.glob(layout.EVENTS)) else None)
        brief = {name: str(value)[:200] for name, value in config["settings"].items()}
        self._events.settings({**{key: config[key] for key in ("env", "algo", "seed")}, **brief})
        for index, position in enumerate(self.curves.get("round", [])):
            point = {name: values[index] for name, values in self.curves.items() if name != "round"}
            self._events.scalars(point, int(position))

    def add_point(self) -> dict[str, float]:
        """Add the present position to the curves and to TensorBoard."""
        values = super().add_point()
        self._events.scalars(values, self.trainer.position)
        return values

    def checkpoint(self, after_seconds: float) -> None:
        """Save, if the last checkpoint is older than `after_seconds`."""
        if time.perf_counter() - self._saved_at >= after_seconds:
            if len(self._behaviour.get("points", ())) > self._n_written:
                self._write_behaviour()
            self._checkpoints.save(self.curves, time.perf_counter() - self.started)
            self._saved_at = time.perf_counter()

    def finish(self) -> dict[str, Any]:
        """Write the final files, and return the summary."""
        trainer, folder = self.trainer, self._folder
        trainer.check_finite()
        if trainer.log is not None:
            self._write_log(columns_of(trainer.log[: trainer.position]))
        if "checkpoint" in self._keep:
            seconds = time.perf_counter() - self.started
            self._checkpoints.save(self.curves, seconds, with_log="log" not in self._keep)
        if (weights := trainer.weights()) is not None:
            write_arrays(folder / layout.WEIGHTS, weights)
        summary = super().finish()  # Its test may change a user's agents, so it comes after they are saved.
        if trainer.log is None:
            self._write_log(self.measurer.log_columns())
        for name, value in {layout.CURVES: self.curves, **self.measurer.records()}.items():
            write_json(folder / name, value)
        for name, figure in self.measurer.pictures().items() if "pictures" in self._keep else ():
            content = png(figure)
            write_whole(folder / layout.PICTURES / f"{name}.png", content)
            self._events.picture(name, content, trainer.position)
        if "animation" in self._keep:
            self._write_animations()
        self._write_behaviour()
        if "pictures" in self._keep and ("roles" in self._behaviour or self._has_plain_log()):
            write_explorer(layout.Run(folder, layout.read_config(folder), summary, self.curves))
        if "log" not in self._keep:
            (folder / layout.LOG).unlink(missing_ok=True)
        write_json(folder / layout.SUMMARY, summary)
        if "checkpoint" not in self._keep:
            (folder / layout.CHECKPOINT).unlink(missing_ok=True)
        if "checkpoint" not in self._keep or "log" in self._keep:
            shutil.rmtree(folder / layout.LOG_PARTS, ignore_errors=True)
        return summary

    def _write_behaviour(self) -> None:
        if "roles" in self._behaviour:
            write_whole(self._folder / layout.BEHAVIOUR, as_json(self._behaviour))
            self._n_written = len(self._behaviour["points"])

    def _has_plain_log(self) -> bool:
        """Return whether the explorer can fall back on the log, as it must for a language model."""
        record = type(self.trainer.config.game).record
        return "log" in self._keep and record.__module__.partition(".")[0] in ("netcomm_env", "pattern_env")

    def _write_log(self, columns: dict[str, Array]) -> None:
        if "log" in self._keep:
            write_arrays(self._folder / layout.LOG, columns)
        if "csv" in self._keep:
            write_whole(self._folder / layout.CSV_LOG, log_as_csv(columns))

    def _write_animations(self) -> None:
        animations = self.trainer.config.game.animations(self.trainer.histories()[0])
        if not animations:
            warnings.warn(f"{self.trainer.plan.env} has no animation, so none is written", stacklevel=1)
        for name, content in animations.items():
            write_whole(self._folder / layout.PICTURES / f"{name}.gif", content)
