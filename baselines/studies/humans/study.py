"""Runs every analysis of the human data, and writes the figures, the summary and the report."""

import os
from collections import Counter
from collections.abc import Callable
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
from baselines.studies.humans.claims import EVIDENCE, UNCONVERGED, VARIANTS, Claim, Claims
from baselines.studies.humans.tables import Tables, make_tables, with_fits
from pattern_env import language
from pattern_env.humans import SOURCE, HumanData, read_human_data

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
    tests: list[Callable[[Tables], Claims]] = [
        classes.class_claims,
        classes.rating_claims,
        lambda tables: words.word_claims(tables.descriptions),
        lambda tables: models.table_2_claims(tables.drawings),
        lambda tables: models.rival_claims(tables.drawings),
        lambda tables: models.control_claims(tables.drawings),
    ]
    fits, texts, claims = [], [], Claims()
    with progress_bar("Fitting the stimuli", len(data.series), progress) as watcher:
        for done, series in enumerate(data.series, 1):
            fits.append(refits.fit_models(series))
            texts.append(language.describe(series))
            if watcher:
                watcher(done, {})
    tables = with_fits(make_tables(data), data, fits)
    with progress_bar("Testing the claims", len(tests), progress) as watcher:
        for done, test in enumerate(tests, 1):
            claims |= test(tables)
            if watcher:
                watcher(done, {})
    rewards, players = agreement.reward_scores(data, fits), english.player_scores(data, texts)
    summary: dict[str, Any] = {
        "format_version": 1,  # Its layout is its own, and does not follow that of runs.
        "study": STUDY,
        "versions": versions() | {"statsmodels": metadata.version("statsmodels")},
        "data": _counts(data, tables),
        "claims": {key: claim.summary() for key, claim in claims.items()},
        "cautions": cautions.measure_cautions(tables),
        "marking_words": words.marking_words(tables.descriptions),
        "rewards": agreement.measure_agreement(rewards, tables.drawings, data.ratings),
        "english": english.measure_english(players, texts),
    }

    report = Report("Communicating compositional patterns")
    _add_overview(report, summary["data"], claims)
    cautions.add_cautions(report, tables, summary["cautions"], claims)
    classes.add_classes(report, tables, claims)
    words.add_words(report, summary["marking_words"], claims)
    models.add_models(report, tables.drawings, claims)
    agreement.add_agreement(report, rewards, tables.drawings, summary["rewards"])
    english.add_english(report, players, summary["english"])
    _add_methods(report, claims)
    return plain(summary), report


def _counts(data: HumanData, tables: Tables) -> dict[str, Any]:
    drawings = tables.drawings
    gaps = [drawings.absolute_error - drawings.ae, drawings.wavelet_distance - drawings.dw]
    return {
        "descriptions": len(tables.descriptions),
        "drawings": len(drawings),
        "memory_drawings": len(data.memory_drawings.x),
        "ratings": len(tables.ratings),
        "largest_gap_from_stored_errors": max(gap.abs().max() for gap in gaps),
    }


def _add_overview(report: Report, counts: dict[str, Any], claims: Claims) -> None:
    report.text(
        f"The analyses of Schulz, Quiroga and Gershman, repeated on the data that they published at {SOURCE}: "
        f"{counts['descriptions']:,} descriptions, {counts['drawings']:,} drawings, {counts['ratings']:,} ratings and "
        f"{counts['memory_drawings']:,} drawings from memory, all the work of their participants. The errors are "
        "computed afresh from the dots, and differ from the authors' by at most "
        f"{counts['largest_gap_from_stored_errors']:.0e}. The paper's non-compositional patterns are called spectral."
    )
    central = (f"{outcome.name} ({_verdicts(claims[key])})" for key, outcome in models.OUTCOMES.items())
    report.text(
        "The central claim is that people communicate compositional patterns better. Over people, it is tested by "
        f"{', '.join(central)}. The cautions below limit what follows from that."
    )
    report.heading("What does not replicate")
    rows = [[claim.text, found] for claim in claims.values() if (found := _verdicts(claim)) != "replicates"]
    report.text(
        f"Of {len(claims)} claims, {len(claims) - len(rows)} replicate in every way that they are tested here. The "
        f"{len(rows)} below fail at least one test, or cannot be tested. It is the authors' open data that makes such "
        "a check possible. Our fits and our Bayes factors are not theirs, and an effect that is not found is not "
        "thereby absent."
    )
    report.table(["the paper's claim", "what was found"], rows)


def _verdicts(claim: Claim) -> str:
    """Return the one verdict of all a claim's tests, or else each of them."""
    tests = {VARIANTS[name]: found.verdict for name, found in claim.findings.items()}
    if len(verdicts := set(tests.values())) == 1:
        return verdicts.pop()
    return "; ".join(f"{variant}: {word}" for variant, word in tests.items())


def _add_methods(report: Report, claims: Claims) -> None:
    verdicts = Counter(found.verdict for claim in claims.values() for found in claim.findings.values())
    report.heading("Methods")
    report.text(
        "An effect replicates if it has the paper's sign at p < 0.05, with no correction for the number of tests. A "
        "claim of no effect counts as replicated when no effect is found, which is weaker evidence. One model beats "
        f"another at a Bayes factor of {EVIDENCE:g}. Brackets are 95% intervals."
    )
    report.text(
        "JZS BF is the Jeffreys-Zellner-Siow Bayes factor of a two-sided t-test, with the paper's prior scale of √2/2, "
        "by numerical integration. BIC BF is an approximation from the Bayesian information criteria of two mixed "
        "models, fitted by maximum likelihood. The paper uses bridge sampling instead, and BIC tends to charge more "
        "for an added predictor, so the two need not agree."
    )
    report.text(
        "The mixed models are statsmodels', fitted by Powell's method, with Wald intervals that take the variances as "
        "known. Where a random slope has next to no variance, the fit is near singular and is kept. The number of "
        f'tests marked "{UNCONVERGED}" is {verdicts[UNCONVERGED]}. The judges\' ratings of the descriptions and the '
        "distance between additive models are not repeated."
    )
