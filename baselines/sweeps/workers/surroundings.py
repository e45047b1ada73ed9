"""Keeping a worker process true to the program that uses it: its paths, its variables and the user's own modules."""

import functools
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import joblib

_NETCOMM = ("baselines", "netcomm_env", "pattern_env")
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Surroundings(NamedTuple):
    """What decides which modules and files a process finds."""

    path: list[str]
    folder: Path
    variables: dict[str, str]

    def enter(self) -> None:
        """Make these the surroundings of this process."""
        sys.path[:] = self.path
        os.chdir(self.folder)
        os.environ.clear()
        os.environ.update(self.variables)

    def stamp(self, module: str) -> object:
        """Return a value that changes whenever importing the loaded `module` again might give something else."""
        try:
            status = Path(vars(sys.modules[module])["__file__"]).stat()
        except (KeyError, OSError):
            return self.path, self.folder
        return self.path, self.folder, status.st_mtime_ns, status.st_size


def own_modules() -> set[str]:
    """Return the names of the loaded modules that are the user's own, and not installed libraries."""
    # Not `getattr`, which would set off the imports of lazy modules.
    return {
        name
        for name, module in list(sys.modules.items())
        if issubclass(type(module), type(sys))
        and isinstance(file := object.__getattribute__(module, "__dict__").get("__file__"), str)
        and _is_own(name, file)
    }


@functools.cache
def _is_own(name: str, file: str) -> bool:
    path = Path(file)
    installed = path.is_relative_to(_STANDARD_LIBRARY) or {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and name.partition(".")[0] not in (*_NETCOMM, "__main__") and path.is_absolute()


def digests(module: str) -> dict[str, str]:
    """Return a digest, by dotted name, of each value in a loaded module and in its classes. Empty if not loaded."""
    if module not in sys.modules:
        return {}
    return {name: _digest(value) for name, value in _values(sys.modules[module], module, module)}


def first_difference(theirs: Mapping[str, Mapping[str, str]]) -> str | None:
    """Given a worker's `digests` by module, say which value differs from that in this process, if any does."""
    for module, values in theirs.items():
        for name, digest in digests(module).items():
            if values.get(name) != digest:
                return f"{name} is different in a worker"
    return None


def _values(owner: Any, prefix: str, module: str) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(owner).items()):
        if name == "__file__":
            yield f"{prefix}.{name}", Path(value).resolve()
        # Python's own entries, and submodules, depend on what the process has happened to do so far.
        elif inspect.isfunction(value) or not (name.startswith("__") or inspect.ismodule(value)):
            yield f"{prefix}.{name}", value
            if inspect.ismodule(owner) and isinstance(value, type) and value.__module__ == module:
                yield from _values(value, f"{prefix}.{name}", module)


def _digest(value: Any) -> str:
    if inspect.isroutine(value) and hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', '')}:{value.__qualname__}"
    try:
        return str(joblib.hash(value))
    except Exception:  # Such as a lock or an open file.
        return type(value).__qualname__
