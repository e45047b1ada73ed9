"""What a study is, the list of them, and `reproduce`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from baselines.folders.encoding import plain
from baselines.folders.files import read_json, write_json
from baselines.folders.layout import check_fields
from baselines.folders.private import CODE, shareable
from baselines.sweeps.results import STUDY, Sweep
from baselines.sweeps.running import sweep
from netcomm_env import registry
from netcomm_env.core.options import Options, option, refuse_unknown, unknown

if TYPE_CHECKING:
    from baselines.reports.page import Report

HUMANS = "humans"
"""The one study that is no sweep: it analyses people's data."""
STUDIES: dict[str, "Study | str"] = {
    "exp1": "networks:EXP1",
    "exp2": "networks:EXP2",
    "exp3": "networks:EXP3",
    "networks": "networks:NETWORKS",
    "patterns": "patterns:PATTERNS",
    "structure": "populations:STRUCTURE",
    "contact": "populations:CONTACT",
    "tipping": "populations:TIPPING",
    "scale": "populations:SCALE",
    "teaching": "referential_teaching:TEACHING",
    "societies": "referential_societies:SOCIETIES",
    "colours": "colours:COLOURS",
    "generations": "generations:GENERATIONS",
    "naming": "naming:NAMING",
    "rewiring": "rewiring:REWIRING",
}


@dataclass(frozen=True)
class SizeOptions(Options):
    """Options that make a study smaller, or larger."""

    seeds: int | None = option(None, "Runs of each setting, in place of the study's own number.", low=1)
    rounds: int | None = option(
        None, "Rounds in a run; in a population study, for each ten agents and each half.", low=10
    )


class Study(NamedTuple):
    """Settings as data, and the report on their results."""

    definition: Callable[[Any], dict[str, Any]]
    """From the study's options to a sweep definition."""
    report: Callable[[Sweep, Any], "Report"] | None = None
    """From the results and the options to a page. Without it the study gets the report of any sweep."""
    options: type[Options] = SizeOptions
    code_options: tuple[str, ...] = ()
    """The options that may name a user's code, which a folder must never cause to be imported."""


def find_study(name: str) -> Study:
    """Return the study called `name`. `module:name` imports the module that registers it first."""
    name = registry.imported(name, "study")
    registry.load_plugins("netcomm.studies")
    if name not in STUDIES:
        raise ValueError(unknown("study", name, [*STUDIES, HUMANS]))
    study = STUDIES[name]
    return resolve_name(f"baselines.studies.{study}") if isinstance(study, str) else study


def stored_study(folder: Path) -> tuple[Study, Options]:
    """Return the study that was run in `folder`, and its options. It imports nothing that the folder names."""
    record = read_json(folder / STUDY)
    check_fields(record, folder / STUDY, study=str, options=dict)
    study, options = find_study(record["study"].rpartition(":")[2]), record["options"]
    refuse_unknown(options, study.options.names(), record["study"])
    is_withheld = any(isinstance(value, dict) and CODE in value for value in options.values())
    if is_withheld or any(options.get(name) for name in study.code_options):
        raise ValueError(
            f"the study in {folder} used your own code or data: draw its report again by repeating the "
            "netcomm reproduce command, which trains nothing that has finished"
        )
    return study, study.options(**options)


def register_study(name: str, study: Study) -> None:
    """Make `name` a study that `reproduce` can run."""
    if not isinstance(study, Study):
        raise ValueError(f"register_study takes a baselines.Study, not {study!r}")
    old = STUDIES.get(name)
    if (
        name == HUMANS
        or isinstance(old, str)
        or (old and not registry.same_definition(old.definition, study.definition))
    ):
        raise ValueError(f"the study's name {name!r} is taken: choose another")
    STUDIES[name] = study


def reproduce(
    study: str,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    accept_changes: bool = False,
    **options: Any,
) -> Any:
    """Run a study as `sweep` does, and write its own figures and `report.html`.

    `options` are `seeds` and `rounds`, and for the first paper's experiments `as_written`. Returns the
    `Sweep`. The study "humans" takes only `data`, the folder of the authors' data, and returns its summary.
    """
    if study == HUMANS:
        from baselines.studies.humans import reproduce_humans

        refuse_unknown(options, ["data"], study)
        if options.get("data") is None:
            raise ValueError("humans needs data, a clone of github.com/ericschulz/function_communication")
        return reproduce_humans(options["data"], out, progress=progress)
    found = find_study(study)
    refuse_unknown(options, found.options.names(), study)
    chosen = found.options(**options)
    where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": progress}
    result = sweep(found.definition(chosen), out, report=found.report is None, accept_changes=accept_changes, **where)
    write_json(Path(out) / STUDY, {"study": study, "options": shareable(plain(chosen.as_dict(), as_setting=True))})
    if result.rows and found.report:
        found.report(result, chosen).write(Path(out))
    return result
