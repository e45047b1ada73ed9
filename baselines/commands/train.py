"""`netcomm train`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from baselines.cli import Parser
from baselines.commands.flags import add_flags, parse
from baselines.runs import folder as layout
from baselines.runs.files import new_folder
from baselines.runs.loop import KEEPABLE
from baselines.runs.plan import default_algo_of, option_groups
from baselines.runs.progress import print_table
from baselines.training import DEFAULT_KEEP, train
from netcomm_env import registry


def main(arguments: Sequence[str]) -> None:
    """Train, then print the metrics."""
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
    parser = _base_parser()
    for heading, classes in option_groups(id, algo or default_algo_of(id)).items():
        # A factory's parameter takes the place of a run's option of the same name.
        group = parser.add_argument_group(f"{heading} options", conflict_handler="resolve")
        for options in classes:
            add_flags(group, options)
    given = vars(parse(parser, arguments))

    if given["out"] is None and not given["resume"]:
        given["out"] = new_folder(f"{id}-{algo or default_algo_of(id)}-seed{first.seed or 0}")
    given["keep"] = [*given["keep"], *(extra for extra in ("csv", "animation") if given.pop(extra))]
    try:
        run = train(given.pop("id"), **given, progress=True)
    except KeyboardInterrupt:
        print(f"To go on, run the same command with --resume --out {shlex.quote(str(given['out']))}", file=sys.stderr)
        raise
    print_metrics(run.metrics, run.summary.get("notes", []), run.summary.get("variants", []))
    print(f"{run.summary['rounds']:,} rounds in {run.summary['timing']['seconds']:.1f} s. To see the curves:")
    print(f"tensorboard --logdir {shlex.quote(str(run.folder))}")


def print_metrics(metrics: Mapping[str, float], notes: Sequence[str], prefixes: Sequence[str]) -> None:
    """Print a row for each metric. Its values under each of `prefixes` stand beside it."""
    variants = [variant for variant in prefixes if any(name.startswith(f"{variant}_") for name in metrics)]
    rows = [
        [name, value, *(metrics.get(f"{variant}_{name}") for variant in variants)]
        for name, value in metrics.items()
        if name.partition("_")[0] not in variants or name.partition("_")[2] not in metrics
    ]
    print_table(["metric", "value", *variants], rows)
    for note in notes:
        print(note)


def _base_parser(add_help: bool = True) -> Parser:
    parser = Parser("train", add_help=add_help, epilog="The options shown are those of the ID and --algo given.")
    parser.add_argument("id", metavar="ID", help="The environment, such as ring-v0, or module:ID for your own.")
    parser.add_argument("--algo", help="A baseline, or module:factory for your own. Default: dqn, or the game's own.")
    parser.add_argument("--seed", type=int, help="The source of all randomness. Default: 0.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="The run folder. Default: a new one under runs/.")
    parser.add_argument("--resume", action="store_true", help="Go on with the run in --out.")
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
