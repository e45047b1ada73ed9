"""The options that a run's folder gives back. It never gives code to import, a key, or a server to send one to."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines.catalog import find_learner
from baselines.folders import migrations
from baselines.folders.exact import Named, decode, holds
from baselines.folders.files import with_outlined
from baselines.folders.outlines import ARRAYS
from baselines.folders.private import CODE
from baselines.runs.learner import Algo
from baselines.runs.plan import CODE_OPTIONS, as_recorded, defaults_of
from netcomm_env import registry
from netcomm_env.core.options import Options


def stored_options(folder: Path, stored: Mapping[str, Any], algo: Algo, given: Collection[str] = ()) -> dict[str, Any]:
    """Return the options that a run's record gives back, other than the `given` ones."""
    game = registry.find(stored["env"])[1].game
    learner = find_learner(game, algo)[1]
    own, options = defaults_of([learner.options]), {}
    for name, shown in stored["settings"].items():
        form = {**stored["exact"], **stored.get("withheld", {})}.get(name, shown)
        is_users = learner.is_users and name in own
        if (
            isinstance(form, dict)
            and form.get(CODE) == "numpy:ndarray"
            and name not in given
            and isinstance(shown, list)
        ):
            options[name] = np.array(shown, object)  # Words and numbers, such as the attributes in a file.
            continue
        # A game makes the same of a subclass, such as a StrEnum, as of its plain value.
        if holds(CODE, form) and not is_users and not holds(CODE, shown):
            form = shown
        if name in given or holds(CODE, form):
            continue
        value = with_outlined(folder, form) if holds(ARRAYS, form) else form
        value = value if form is shown else decode(value)
        if name in CODE_OPTIONS and not is_users and _names_a_module(value):
            continue
        options[name] = migrations.typed(stored, name, value, own[name]) if is_users else value
    if "rewire" in stored["settings"] and "rewire" not in {*options, *given}:
        options.pop("rewire_every", None)  # Its rule was code, which a folder cannot hold.
    if isinstance(start := options.get("start_from"), dict) and not Path(start["folder"]).exists():
        options["start_from"] = start | {"folder": folder.parent / Path(start["folder"]).name}
    # A record that was written by hand may hold in plain form what a run would have marked.
    seats = options.get("algos")
    tables: list[Any] = (
        [entry for entry in seats.values() if isinstance(entry, dict)] if isinstance(seats, dict) else []
    )
    if any(_marked(find_learner(game, table.get("algo", ""))[1].options, table) for table in tables):
        del options["algos"]
    marked = _marked(learner.options, options)
    return {name: value for name, value in options.items() if name not in marked}


def _marked(options: type[Options], values: Mapping[str, Any]) -> list[str]:
    """Return the names of the values that a learner takes only from the user, never from a folder."""
    kept = as_recorded(options, values)
    return [name for name in values if name not in kept or isinstance(kept[name], Named)]


def _names_a_module(value: Any) -> bool:
    """Return whether a callback, a wrapper or an entry of `algos` is a "module:name", which would be imported."""
    entries = value.values() if isinstance(value, dict) else [value]
    names = (entry.get("algo") if isinstance(entry, dict) else entry for entry in entries)
    return any(isinstance(name, str) and ":" in name for name in names)
