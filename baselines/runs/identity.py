"""Whether a folder holds the run of a plan: the same options, the same code, and the same libraries."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from baselines.folders import layout, migrations
from baselines.folders.encoding import outward, plain, readable
from baselines.folders.exact import UNSEEN, digest, holds
from baselines.folders.outlines import ARRAYS
from baselines.folders.private import CODE, WITHHELD, shareable
from baselines.runs.plan import Plan

ACCEPT = "If that makes no difference to the run, give accept_changes=True or --accept-changes"
_TORCH = ("torch", "stable-baselines3", "supersuit")


def first_difference(stored: Mapping[str, Any], plan: Plan) -> str | None:
    """Describe the first option in which a stored run is plainly not the plan's, or return None."""
    names = ["env", "algo", "seed", *stored["settings"], *plan.record["settings"]]
    stored, record = migrations.comparable(stored, plan.record)
    return next(filter(None, (_difference(name, stored, record, plan) for name in dict.fromkeys(names))), None)


def difference(name: str, stored: Mapping[str, Any], record: Mapping[str, Any], plan: Plan) -> str | None:
    """Describe how one option of a stored run is not as in the `record` of a plan, or return None."""
    stored, record = migrations.comparable(stored, record)
    return _difference(name, stored, record, plan) or (None if plan.accepts_changes else _change(name, stored, record))


def first_change(stored: Mapping[str, Any], plan: Plan) -> str | None:
    """Describe what may have changed in the user's code or objects. Only they can tell whether it matters."""
    old, new = migrations.comparable(stored, plan.record)
    if changed := next(filter(None, (_change(name, old, new) for name in ("algo", *old["settings"]))), None):
        return changed
    if edited := [name for name in {**new["code"], **old["code"]} if new["code"].get(name) != old["code"].get(name)]:
        # What is only in one of them is there because of an edit to what is in both.
        name = next((name for name in edited if name in old["code"] and name in new["code"]), edited[0])
        return f"{name} has changed"
    hidden = [name for name, form in new["exact"].items() if holds(UNSEEN, form)]
    hidden += [name for name, mark in new["code"].items() if UNSEEN in mark]
    return f"part of {hidden[0]} is hidden, so that a change would not be seen" if hidden else None


def other_versions(folder: Path, stored: Mapping[str, Any], plan: Plan) -> str | None:
    """Name a library that has changed since the checkpoint from which this run would go on."""
    if not (folder / layout.CHECKPOINT).exists() or is_done(folder, plan):
        return None
    # Every release of netcomm goes on with an earlier one's runs.
    idle = ("netcomm", *(() if any(each.uses_torch or each.is_users for each in plan.learners) else _TORCH))
    then, now = stored.get("versions", {}), layout.versions()
    changed = (name for name in now if name not in idle and then.get(name, now[name]) != now[name])
    return next((f"it began under {name} {then[name]}, and this is {now[name]}" for name in changed), None)


def is_done(folder: Path, plan: Plan) -> bool:
    """Return whether the run in `folder` is finished, and no shorter than the plan's."""
    return (folder / layout.SUMMARY).exists() and layout.read_config(folder)["settings"]["rounds"] >= plan.rounds


def adopt(folder: Path, stored: Mapping[str, Any], plan: Plan) -> None:
    """Go on with a stored run as the plan's. Changes that the user accepts are recorded, beside what it began with."""
    record = plan.record
    has_own_code = bool(record["code"]) or holds(CODE, record["exact"].get("algo"))
    if plan.accepts_changes and (has_own_code or first_change(stored, plan)):
        objects = [name for name, setting in record["settings"].items() if holds(CODE, setting)]
        accepted = {
            "code": record["code"],
            "settings": {name: record["settings"][name] for name in objects if name in stored["settings"]},
            "exact": {name: form for name, form in record["exact"].items() if name in ("algo", *objects)},
        }
        layout.amend_config(folder, accepted=stored.get("accepted", {}) | accepted)
    elif has_own_code and not migrations.has_code(stored):
        warnings.warn(
            "an earlier release began these runs and did not record your code, so they are not pooled with newer "
            "ones: if it is unchanged, give accept_changes=True or --accept-changes",
            stacklevel=1,
        )
    elif migrations.has_first_trainer(stored):
        warnings.warn(f"{plan.algo} had another trainer when these runs began: keep newer ones apart", stacklevel=1)


def _difference(name: str, stored: Mapping[str, Any], record: Mapping[str, Any], plan: Plan) -> str | None:
    old, new = _shown(stored), _shown(record)
    if name not in new:
        return f"it has the option {name}, which this run lacks" if name in old else None
    if name not in old:  # The option is newer than the run, which therefore had its default.
        default = shareable(plain(plan.defaults.get(name), as_setting=True), name)
        is_default = name in plan.defaults and digest(default) in map(digest, [new[name], _shown(plan.record)[name]])
        return None if is_default else f"it began without {name}"
    if name == "start_from" and old[name] and new[name]:  # The weights count, wherever they lie.
        return None if old[name]["sha256"] == new[name]["sha256"] else "it started from other weights"
    forms = [_form(each, name) for each in (stored, record)]
    if digest(forms[0]) == digest(forms[1]) or all(
        digest(outward(was)) == digest(outward(now)) for was, now in (forms, (old[name], new[name]))
    ):
        return None
    if isinstance(new[name], dict) and ARRAYS in new[name]:
        return f"its {name} has other nodes, edges or weights" if "n_edges" in new[name] else f"its {name} are others"
    if f"'{WITHHELD}'" in str(old[name]) and not holds(CODE, new[name]):
        return f"its {name} holds a key or an absolute path, which a folder does not keep"
    was, now = (str(readable(each[name]))[:60] for each in (old, new))
    if was == now:
        return f"its {name} looks like this one, {was}, but has another type or other contents"
    return f"its {name} is {was}, not {now}"


def _change(name: str, stored: Mapping[str, Any], record: Mapping[str, Any]) -> str | None:
    is_in_both = name != "start_from" and name in _shown(stored) and name in _shown(record)
    forms = [_form(each, name) for each in (stored, record)] if is_in_both else []
    return f"its {name} has changed" if holds(CODE, forms) and digest(forms[0]) != digest(forms[1]) else None


def _shown(record: Mapping[str, Any]) -> dict[str, Any]:
    return {**record["settings"], **{key: record[key] for key in ("env", "algo", "seed")}}


def _form(record: Mapping[str, Any], name: str) -> Any:
    return record["exact"].get(name, _shown(record)[name])
