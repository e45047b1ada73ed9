"""`netcomm analyze`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from baselines.analysis import Findings, analyze_csv, analyze_run
from baselines.cli import Parser
from baselines.commands.flags import add_flags, flag, parse
from baselines.commands.train import print_metrics
from baselines.folders import layout
from baselines.folders.encoding import to_json
from baselines.folders.files import new_folder, write_whole
from netcomm_env.core.events import png
from netcomm_env.files.graph_files import Reading
from netcomm_env.files.mending import Mends


def main(arguments: Sequence[str]) -> None:
    """Print the metrics of a run folder or a CSV of rounds, and save its pictures."""
    given = vars(parse(_parser(), arguments))
    path, out, as_json = given.pop("path"), given.pop("out", None), given.pop("json", False)
    if out and out.resolve().name == layout.PICTURES and (out.resolve().parent / layout.CONFIG).exists():
        raise ValueError(f"{out} holds a run's own pictures: choose another --out")
    if not path.is_dir():
        findings = analyze_csv(path, **given)
    elif for_csv := [name for name in given if name != "window"]:
        raise ValueError(f"{flag(for_csv[0])} is for a CSV, and a run folder has its own: leave it out")
    else:
        findings = analyze_run(path, **given)

    if out and not findings.pictures:
        own = path / layout.PICTURES
        where = f"its own are in {own}" if own.is_dir() else "`netcomm train` draws them while it has the agents"
        raise ValueError(
            f"there is nothing to write to {out}: new pictures need a run of the coordination game that "
            f"kept its log and graph, and {where}. Leave --out out to see the stored summary"
        )
    out = out or new_folder(f"{path.resolve().name.partition('.')[0]}-analysis")
    saved = [out / f"{name}.png" for name in findings.pictures]
    for file, figure in zip(saved, findings.pictures.values(), strict=True):
        write_whole(file, png(figure))
    if as_json:
        record = {"metrics": findings.metrics, "settings": findings.settings, "notes": findings.notes}
        print(to_json({**record, "pictures": saved}).decode(), end="")
    else:
        _print(findings, out)


def _print(findings: Findings, out: Path) -> None:
    if findings.settings:
        sizes = "{rounds:,} rounds of {n_agents:,} agents, with {n_messages} messages and {n_actions} actions."
        print(f"{sizes} Each agent is judged on its last {{window:,}}.".format(**findings.settings))
    print_metrics(findings.metrics, findings.notes, findings.variants)
    if findings.pictures:
        print(f"The pictures are in {out}")


def _parser() -> Parser:
    parser = Parser("analyze", argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="A run folder, or a CSV of rounds, which may be gzipped.")
    add("--out", type=Path, metavar="DIR", help="The folder for the pictures. Default: a new one under runs/.")
    add("--window", type=int, metavar="N", help="Each agent is judged on its last rounds. Default: the run's, or 2000.")
    add("--n-messages", type=int, metavar="N", help="Number of messages in a CSV's game. A CSV needs it.")
    add("--n-actions", type=int, metavar="N", help="Number of actions in a CSV's game. A CSV needs it.")
    add("--columns", nargs="+", metavar="ROLE=NAME", help="A CSV's columns, if it calls them otherwise.")
    add("--header", action=argparse.BooleanOptionalAction, help="Whether a CSV's first row is a header.")
    add("--graph", type=Path, metavar="FILE", help="The graph of a CSV's game. Default: the pairs that met.")
    add("--json", action="store_true", help="Print JSON instead of a table.")
    add_flags(group := parser.add_argument_group("how --graph is read"), Reading)
    add_flags(group, Mends)
    return parser
