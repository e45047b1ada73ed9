"""`netcomm bench`."""

import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from baselines.bench.timing import Row
from baselines.cli import Parser
from baselines.commands.flags import parse
from baselines.runs.progress import print_table

BENCHMARKS = {
    "fused": "training:fused",
    "aec": "views:aec",
    "vector": "views:vector",
    "game": "views:users_game",
    "algorithm": "algorithm:users_algorithm",
    "scale": "training:scale",
    "sweeps": "sweeps:sweeps",
    "pattern": "views:pattern",
    "referential": "referential:stacked",
    "naming": "naming:minimal",
    "large": "naming:large_societies",
    "contacts": "reading:contacts",
    "fitting": "gp:fitting",
}


def main(arguments: Sequence[str]) -> None:
    """Run the benchmarks, and print a row for each ratio."""
    parser = Parser("bench")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS, help="Run just these.")
    rows: list[Row] = []
    for name in parse(parser, arguments).only:
        print(f"measuring {name} ...", file=sys.stderr)
        try:
            rows.extend(resolve_name(f"baselines.bench.{BENCHMARKS[name]}")())
        except ModuleNotFoundError as error:
            print(f"skipped {name}, since its peer is not installed: {error}", file=sys.stderr)
    print_table(["measure", "netcomm", "peer", "ratio", "target"], map(_cells, rows))


def _cells(row: Row) -> list[str]:
    ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.2f}"
    target = f"{'<=' if row.at_most else '>='} {row.target:,g}{'' if row.met else ' MISSED'}"
    return [row.what, row.ours, row.peer, ratio, target]
