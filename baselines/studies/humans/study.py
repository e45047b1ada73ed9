"""Runs every analysis of the human data, and writes the figures, the summary and the report."""

import os
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from baselines.folders.encoding import plain
from baselines.folders.files import DamagedFile, contents, locked, read_json, write_json
from baselines.folders.layout import SUMMARY, check_format, versions
from baselines.reports.page import FIGURES, REPORT, Report
from baselines.runs.progress import progress_bar
from baselines.studies.humans import agreement, cautions, classes, english, models, refits, words
from baselines.studies.humans.report import humans_report
from baselines.studies.humans.tables import make_tables, with_fits
from pattern_env import language
from pattern_env.humans import HumanData, read_human_data

STUDY = "humans"


def reproduce_humans(
    data: str | os.PathLike[str], out: str | os.PathLike[str], *, progress: bool = False
) -> dict[str, Any]:
    """Repeat the paper's analyses on the authors' `data` folder, and return what `summary.json` holds.

    `out` gets that file, `report.html` and `figures/`. It must be new, empty, or an earlier result of this study.
    """
    human, folder = read_human_data(data), Path(out)
    _refuse_occupied(folder)
    with locked(folder), threadpool_limits(1):
        _refuse_occupied(folder)  # Another command may have finished there before the lock was ours.
        summary, report = _analyse(human, progress)
        write_json(folder / SUMMARY, summary)  # First, so that an interrupted folder is known to be this study's.
        report.write(folder)
    return summary


def _refuse_occupied(folder: Path) -> None:
    names = {path.name for path in contents(folder)}
    if not names:
        return
    try:
        earlier = read_json(folder / SUMMARY) if (folder / SUMMARY).is_file() else {}
    except DamagedFile:
        earlier = {}
    if earlier.get("study") != STUDY or names - {SUMMARY, REPORT, FIGURES}:
        raise ValueError(f"{folder} holds something other than this study's results: choose a new or empty folder")
    check_format(earlier, folder / SUMMARY)


def _analyse(data: HumanData, progress: bool) -> tuple[dict[str, Any], Report]:
    fits = [refits.fit_models(series) for series in _shown("Fitting the stimuli", data.series, progress)]
    texts = [language.describe(series) for series in _shown("Describing them", data.series, progress)]
    tables = with_fits(make_tables(data), data, fits)
    tests = [classes.class_claims, classes.rating_claims, words.word_claims]
    tests += [models.table_2_claims, models.rival_claims, models.control_claims]
    claims = {key: claim for test in _shown("Testing claims", tests, progress) for key, claim in test(tables).items()}
    drawings = tables.drawings
    gaps = [drawings.absolute_error - drawings.ae, drawings.wavelet_distance - drawings.dw]
    summary: dict[str, Any] = {
        "format_version": 1,  # Its layout is its own, and does not follow that of runs.
        "study": STUDY,
        "versions": versions() | {"statsmodels": metadata.version("statsmodels")},
        "data": {name: len(table) for name, table in tables._asdict().items()}
        | {"largest_gap_from_stored_errors": max(gap.abs().max() for gap in gaps)},
        "claims": {key: claim.summary() for key, claim in claims.items()},
        "cautions": cautions.measure_cautions(tables),
        "rewards": agreement.measure_agreement(agreement.reward_scores(data, fits), drawings, data.ratings),
        "english": english.measure_english(data, texts),
    }
    return plain(summary), humans_report(summary, tables, claims)


def _shown(title: str, steps: Any, progress: bool) -> Iterator[Any]:
    """Yield each of `steps`, with a progress bar."""
    with progress_bar(title, len(steps), progress) as watcher:
        for done, step in enumerate(steps, 1):
            yield step
            if watcher:
                watcher(done, {})
