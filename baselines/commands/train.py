"""`netcomm train`."""

import math
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines.cli import Parser
from baselines.commands.flags import add_accept_flag, add_flags, parse
from baselines.control import Controlled, train_with_control
from baselines.folders import layout
from baselines.folders.files import new_folder
from baselines.folders.layout import Run
from baselines.planning import default_algo_of, option_groups
from baselines.runs.loop import KEEPABLE
from baselines.runs.measuring import LEGEND, key_numbers
from baselines.runs.progress import print_table
from baselines.training import DEFAULT_KEEP, stored_plan, train
from netcomm_env import registry
from netcomm_env.core.compiling import on_compiling
from netcomm_env.core.words import printable

_COMPILING = "Compiling to machine code, which can take half a minute. Later runs reuse it."


def main(arguments: Sequence[str]) -> None:
    """Train, then print the numbers that matter, and what they mean."""
    # The ID and the algorithm decide which other flags there are, so they are read first.
    has_id = bool(arguments) and not arguments[0].startswith("-")
    any_id = [] if has_id else [next(iter(registry.entries()))]  # For --help alone.
    first, _ = _base_parser(add_help=False).parse_known_args([*any_id, *arguments])
    if not has_id and not {"-h", "--help"} & set(arguments):
        raise ValueError("name the environment first, as in `netcomm train ring-v0`; `netcomm list` shows them all")
    algo, id = first.algo, registry.find(first.id)[0]
    if algo is None and first.resume and first.out and (first.out / layout.CONFIG).exists():
        stored = layout.read_config(first.out)
        algo = stored["algo"] if stored["env"] == id and ":" not in stored["algo"] else None
    parser, groups = _base_parser(), option_groups(id, algo or default_algo_of(id))
    taken = {name for classes in groups.values() for options in classes for name in options.names()}
    for heading, classes in groups.items():
        # A clash of names is left to the plan, which says whose option it is.
        group = parser.add_argument_group(f"{heading} options", conflict_handler="resolve")
        for options in classes:
            add_flags(group, options)
    named = [first.id, *(["--algo", algo] if algo else [])]
    given = vars(parse(parser, arguments, shlex.join(["netcomm", "train", *named, "--help"])))

    if given["out"] is None and not given["resume"]:
        given["out"] = new_folder(f"{id}-{algo or default_algo_of(id)}-seed{first.seed or 0}")
    given["keep"] = [*given["keep"], *(extra for extra in ("csv", "animation") if given.pop(extra))]
    has_control, shows_all = given.pop("control"), given.pop("all_metrics")
    folder = printable(shlex.quote(str(given["out"])))
    try:
        with on_compiling(lambda: print(_COMPILING, file=sys.stderr)):
            controlled = train_with_control(**given, progress=True) if has_control else None
            run = controlled.run if controlled else train(**given, progress=True)
    except KeyboardInterrupt:
        print(f"To go on, run the same command with --resume --out {folder}", file=sys.stderr)
        raise

    if shows_all:
        print_metrics(run.metrics, [], [name for name in LEGEND if name != "value"])
    if not (numbers := run.summary.get("key_numbers")):  # The run is older than they are.
        again = {name: value for name, value in given.items() if name in taken}
        numbers = key_numbers(stored_plan(given["out"], id, given["algo"], None, again), run.metrics)
    _print_key_numbers(numbers, run, controlled)
    print(f"{run.summary['rounds']:,} rounds in {run.summary['timing']['seconds']:.1f} s. The run is in {folder}")
    if not shows_all:
        print(f"All {len(run.metrics)} metrics: netcomm analyze {folder}")
    if (given["out"] / layout.EXPLORER).exists():
        print(f"What they are saying: open {printable(str(given['out'] / layout.EXPLORER))} in a browser")
    print(f"The curves: tensorboard --logdir {folder}")


def print_metrics(metrics: Mapping[str, float], notes: Sequence[str], prefixes: Sequence[str]) -> None:
    """Print a row for each metric. Its values under each of `prefixes` stand beside it, with a legend below."""
    variants = [variant for variant in prefixes if any(name.startswith(f"{variant}_") for name in metrics)]
    rows = [
        [name, value, *(metrics.get(f"{variant}_{name}") for variant in variants)]
        for name, value in metrics.items()
        if name.partition("_")[0] not in variants or name.partition("_")[2] not in metrics
    ]
    print_table(["metric", "value", *variants], rows)
    if variants:
        keys = {"value": "<metric>"} | {variant: f"{variant}_<metric>" for variant in variants}
        print_table(["column", "stored as", "measured"], [(name, key, LEGEND.get(name)) for name, key in keys.items()])
    for note in notes:
        print(printable(note))


def _print_key_numbers(numbers: Mapping[str, Mapping[str, Any]], run: Run, controlled: Controlled | None) -> None:
    runs = {"value": run, **({"muted": controlled.muted} if controlled else {})}
    rows = []
    for name, about in numbers.items():
        values = [*(each.metrics.get(name) for each in runs.values()), about["chance"], about["ceiling"]]
        if values[-2:] == [None, None] and not any(value and value % 1 > 0 for value in values):  # A count.
            values = [value if value is None or math.isnan(value) else f"{value:,.0f}" for value in values]
        rows.append([name, *values, about["meaning"]])
    print_table(["metric", *runs, "chance", "ceiling", "meaning"], rows)
    for variant in (name for name in LEGEND if any(key.startswith(f"{name}_") for key in numbers)):
        print(f"{variant}_ means {LEGEND[variant]}.")
    for note in run.summary.get("notes", []):
        print(printable(note))
    if controlled:
        print(printable(controlled.verdict))
        print("One seed is one sample. Before you report it, sweep message_noise = [0, 1] over several seeds.\n")


def _base_parser(add_help: bool = True) -> Parser:
    parser = Parser("train", add_help=add_help, epilog="The options shown are those of the ID and --algo given.")
    parser.add_argument("id", metavar="ID", help="The environment, such as ring-v0, or module:ID for your own.")
    parser.add_argument("--algo", help="A baseline, or module:factory for your own. Default: the game's own, or ppo.")
    parser.add_argument("--seed", type=int, help="The source of all randomness. Default: 0.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="The run folder. Default: a new one under runs/.")
    parser.add_argument("--resume", action="store_true", help="Go on with the run in --out.")
    add_accept_flag(parser)
    text = "Also train with a muted channel, in the folder control inside --out, and say if the channel helped."
    parser.add_argument("--control", action="store_true", help=text)
    parser.add_argument("--all-metrics", action="store_true", help="Print every metric, not only the main ones.")
    parser.add_argument("--csv", action="store_true", help="Also write the log of rounds as CSV.")
    parser.add_argument("--animation", action="store_true", help="Also write the game's animations, if it has any.")
    parser.add_argument(
        "--keep",
        nargs="*",
        choices=KEEPABLE,
        default=DEFAULT_KEEP,
        help=f"Optional files. Default: {' '.join(DEFAULT_KEEP)}.",
    )
    return parser
