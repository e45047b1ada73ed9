"""Files that are written whole or not at all, and folders that one command uses at a time."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import networkx as nx
import numpy as np
import safetensors
import safetensors.numpy

from baselines.folders.encoding import to_json
from baselines.folders.outlines import ARRAYS, Outline, drawn_outline, from_stored_arrays, outlines_in
from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import is_large

LOCK = ".lock"
SEAL = ":checksum"
"""The array that holds the SHA-256 of its own file, as that was with `_BLANK` in its place."""
_BLANK = b"the checksum of this file here.."
_PARTIAL = ".partial"
_TEXT = ":json"
_OUTLINED_FILE = re.compile(r"(graph|arrays)-[0-9a-f]{16}\.safetensors")


class DamagedFile(ValueError):
    """A file is cut off, or is not what its name says."""


def write_whole(path: Path, content: bytes) -> None:
    """Write `content` so that a kill or a full disk leaves the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{_PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    """Write `value` as JSON, whole or not at all. Of a large graph it writes an outline, and any arrays beside it."""
    if isinstance(value, nx.Graph) and is_large(value):
        write_outlined(path.parent, value := drawn_outline(value) or Outline.of(value))
    write_whole(path, to_json(value))


def write_outlined(folder: Path, record: Any) -> None:
    """Write the arrays of all that is outlined in `record`."""
    for outline in outlines_in(record):
        write_arrays(_outlined_file(folder, outline), outline.arrays())


def with_outlined(folder: Path, record: Any) -> Any:
    """Return a JSON value with each graph or array that is kept in `folder` in place of its outline."""
    if isinstance(record, list):
        return [with_outlined(folder, part) for part in record]
    if not isinstance(record, dict):
        return record
    if ARRAYS not in record:
        return {key: with_outlined(folder, part) for key, part in record.items()}
    if isinstance(record, Outline):
        return from_stored_arrays(record, record.arrays())
    if not (path := _outlined_file(folder, record)).exists():
        what = path.name.partition("-")[0]
        raise DamagedFile(
            f"{path} is missing, and held the run's {what}: copy the whole folder, or give the {what} again"
        )
    arrays = read_arrays(path)
    try:
        return from_stored_arrays(record, arrays)
    except (KeyError, ValueError) as error:
        raise DamagedFile(f"{path} is damaged: {error}") from error


def _outlined_file(folder: Path, outline: Mapping[str, Any]) -> Path:
    what = "arrays" if "n_numbers" in outline else "graph"
    if not _OUTLINED_FILE.fullmatch(name := f"{what}-{str(outline[ARRAYS])[:16]}.safetensors"):
        raise DamagedFile(f"a record in {folder} is damaged: an outline in it has no checksum")
    return folder / name


def read_json(path: Path) -> dict[str, Any]:
    """Return the object in a JSON file."""
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedFile(f"{path} is damaged: {error}") from error
    if not isinstance(value, dict):
        raise DamagedFile(f"{path} is damaged: it holds no JSON object")
    return value


def write_arrays(path: Path, arrays: Mapping[str, Array], *, sealed: bool = False) -> None:
    """Write named arrays as safetensors, whole or not at all. A `sealed` file is refused once any byte changes."""
    stored: dict[str, Array] = {SEAL: np.frombuffer(_BLANK, np.uint8)} if sealed else {}
    for name, array in arrays.items():
        if np.asarray(array).dtype == object:  # A column of text.
            stored[name + _TEXT] = np.frombuffer(json.dumps(array.tolist()).encode(), np.uint8)
        else:  # safetensors ignores strides, so a view would be stored scrambled.
            stored[name] = np.asarray(array, order="C")
    content = safetensors.numpy.save(stored)
    write_whole(path, content.replace(_BLANK, hashlib.sha256(content).digest(), 1) if sealed else content)


def read_arrays(path: Path) -> dict[str, Array]:
    """Return the named arrays in a safetensors file."""
    content = path.read_bytes()
    try:
        arrays = dict(safetensors.numpy.load(content))
        for name in [name for name in arrays if name.endswith(_TEXT)]:
            arrays[name.removesuffix(_TEXT)] = np.array(json.loads(arrays.pop(name).tobytes()), object)
    except (safetensors.SafetensorError, KeyError, ValueError) as error:  # The KeyError is a type that NumPy lacks.
        raise DamagedFile(f"{path} is damaged: {error}") from error
    if SEAL in arrays:
        seal = arrays[SEAL].tobytes()
        if hashlib.sha256(content.replace(seal, _BLANK, 1)).digest() != seal:
            raise DamagedFile(f"{path} is damaged: it does not match its checksum")
    return arrays


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def contents(folder: Path) -> list[Path]:
    """Return what is in `folder`, less what a killed command may have left before its first file."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise ValueError(f"{folder} is a file: choose a new or empty folder")
    paths = (path for path in folder.iterdir() if path.name != LOCK and path.suffix != _PARTIAL)
    return [path for path in paths if not _OUTLINED_FILE.fullmatch(path.name)]


@contextmanager
def locked(folder: Path, patience: float = 0) -> Iterator[None]:
    """Create `folder` and hold it, waiting `patience` seconds at most. A kill frees the lock too."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(timeout=patience)
    except filelock.Timeout:
        raise ValueError(f"{folder} is in use by another command: wait for it, or choose another") from None
    with lock:
        yield


def new_folder(name: str) -> Path:
    """Return `runs/<name>`, with a number if that is taken."""
    name = re.sub(r"[^\w.-]", "-", name)
    candidates = (Path("runs", name + (f"-{number}" if number > 1 else "")) for number in itertools.count(1))
    return next(folder for folder in candidates if not folder.exists())
