"""From folders, runs and sweeps to the entries of a comparison."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from baselines.folders import layout
from baselines.folders.layout import CONFIG, Run
from baselines.reports.groups import CONTROL, NAME, Entry
from baselines.sweeps.results import INDEX, Sweep, run_entry, sweep_entries

_DEPTH = 3
"""How far below a folder runs and sweeps are looked for."""


class Sources:
    """The runs in whatever a user gives."""

    def __init__(self, sources: Iterable[Any]) -> None:
        self.entries: list[Entry] = []
        self.cautions: list[str] = []
        self.folders: list[str] = []
        """Those of the runs and sweeps that were read."""
        for source in sources:
            self._add(source, {})

    def _add(self, source: Any, name: dict[str, str]) -> None:
        if isinstance(source, Run):
            self.entries.append(
                Entry(
                    source.config,
                    source,
                    _shown(source.folder, source.folder) if source.folder else str(source),
                    dict(name),
                )
            )
        elif isinstance(source, Sweep):
            self._add(source.folder, name)
        elif isinstance(source, str | os.PathLike):
            if not Path(source).is_dir():
                raise FileNotFoundError(
                    f"{source} is not a folder: give the folder of a run, of a sweep, or of several"
                )
            if not self._add_folder(Path(source), name, Path(source)):
                raise ValueError(
                    f"{source} holds no run and no sweep: it has no {CONFIG} or {INDEX}, nor have its folders"
                )
        elif isinstance(source, Mapping):
            for key, part in source.items():
                self._add(part, {NAME: ", ".join([*name.values(), str(key)])})
        elif isinstance(source, Iterable) and not isinstance(source, bytes) and not hasattr(source, "columns"):
            for part in source:
                self._add(part, name)
        else:
            raise ValueError(f"compare takes runs, sweeps and their folders, not a {type(source).__name__}")

    def _add_folder(self, folder: Path, name: dict[str, str], top: Path) -> bool:
        """Add what is in `folder`, which is `top` or below it, and return whether there was anything."""
        if (folder / INDEX).exists():
            entries, absent = sweep_entries(folder)
            for entry in entries:
                entry.tags = name | entry.tags
            if absent:
                some = f"{len(absent):,} runs of {_shown(folder, top)}"
                self.cautions.append(f"{some} have not begun, or left no record, and are left out.")
        elif (folder / CONFIG).exists():
            entries = [run_entry(folder, name)]
            if (folder / layout.CONTROL / CONFIG).exists():
                entries.append(run_entry(folder / layout.CONTROL, name | {CONTROL: "muted"}))
        else:
            depth = _DEPTH - len(folder.relative_to(top).parts)
            below = sorted(path for path in folder.iterdir() if depth and path.is_dir() and path.name[0] != ".")
            return any([self._add_folder(path, name, top) for path in below])  # noqa: C419
        for entry in entries:
            entry.origin = _shown(Path(entry.origin), top)
        self.entries += entries
        self.folders.append(_shown(folder, top))
        return True


def _shown(folder: Path, top: Path) -> str:
    """Return a folder as a comparison's files name it: from the one that was given, if that was an absolute path."""
    return str(folder.relative_to(top.parent) if top.is_absolute() else folder)
