"""What the referential game's studies share: several seeds are the populations of one run, which is much quicker."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from baselines.folders.encoding import with_nan
from baselines.folders.files import write_whole
from baselines.folders.tables import rows_as_csv
from baselines.reports.intervals import FEWEST_SEEDS, Estimate, verdict
from baselines.reports.page import Report, Verdict
from baselines.sweeps.report import begin_report
from baselines.sweeps.results import Sweep

POPULATIONS = "populations.csv"
CHANCE = dict.fromkeys(["success", "cross_play", "cross_play_self"], 0.2)
"""What a listener scores that picks one of the five candidates at random."""
_MOST_TOGETHER = 8


def stacked_sweep(name: str, seeds: int, settings: dict[str, Any], conditions: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a sweep of `reinforce` with `seeds` populations for each condition, in runs of equal size."""
    together = max(count for count in range(1, _MOST_TOGETHER + 1) if seeds % count == 0)
    settings = {**settings, "populations": together}
    return {
        "name": name,
        "algo": "reinforce",
        "seeds": seeds // together,
        "settings": settings,
        "conditions": conditions,
    }


def populations_table(sweep: Sweep) -> pd.DataFrame:
    """Return a row for each population of each run: its factors, `seed`, `population`, `run` and final metrics."""
    rows = []
    for row in sweep.rows:
        summary = sweep.read_run(row["run"]).summary
        place = {name: row[name] for name in (*sweep.factors, "seed", "run")}
        for number, metrics in enumerate(summary.get("populations", [summary["metrics"]])):
            rows.append({**place, "population": number, **with_nan(metrics)})
    return pd.DataFrame(rows)


def add_claims(report: Report, claims: Mapping[str, Estimate], caution: str = "") -> None:
    """Add a verdict on each claim that its effect is above 0. These are no paper's results, so none "replicates"."""
    level, words = 0.05 / max(len(claims), 1), {"replicates": "supported"}
    verdicts = {claim: verdict(effect, 1, level) for claim, effect in claims.items()}
    rows = [[claim, Verdict(words.get(word, word), claims[claim].with_p())] for claim, word in verdicts.items()]
    report.table(
        ["claim", "verdict"], rows, f"With {len(claims)} claims, each needs p < {level:.3g}. {caution}".strip()
    )


def begin_on_populations(title: str, sweep: Sweep, table: pd.DataFrame) -> Report:
    """Write `table` to the sweep's folder, and return a report that opens with what its intervals are over."""
    write_whole(sweep.folder / POPULATIONS, rows_as_csv(table.to_dict("records")))
    report = begin_report(title, sweep)
    report.blocks[0]["text"] = (
        f"{len(table):,} independent populations, trained in {len(sweep.rows):,} runs. Brackets and bars are 95% "
        f"intervals over populations, and a mean of fewer than {FEWEST_SEEDS} has none. {POPULATIONS} has every value."
    )
    return report
