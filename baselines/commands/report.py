"""`netcomm report`."""

from collections.abc import Sequence
from pathlib import Path

from baselines.cli import Parser
from baselines.commands.compare import add_choice_flags, choices
from baselines.commands.flags import parse


def main(arguments: Sequence[str]) -> None:
    """Write a sweep's report again, from the runs that have finished."""
    parser = Parser("report", epilog="For PDF figures and LaTeX tables, use netcomm compare.")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="The folder of a sweep or a study.")
    add_choice_flags(parser)
    given = parse(parser, arguments)

    from baselines.folders.files import locked
    from baselines.reports.page import REPORT
    from baselines.reports.sections import SHARED
    from baselines.studies.study import stored_study
    from baselines.sweeps.report import write_report
    from baselines.sweeps.results import STUDY, read_sweep

    folder, chosen = given.folder, choices(given)
    sweep, page = read_sweep(folder), folder / REPORT
    with locked(folder):
        study, options = stored_study(folder) if (folder / STUDY).exists() and not chosen else (None, None)
        if study and study.report and sweep.rows:
            study.report(sweep, options).write(folder)
        elif page.exists() and b"<img" in (old := page.read_bytes()) and SHARED.encode() not in old:
            raise ValueError(
                f"{page} is a study's own report, and would be lost: draw it again by repeating its netcomm reproduce "
                "command, which trains nothing that has finished, or choose what to show with netcomm compare"
            )
        else:
            write_report(sweep, **chosen)
    print(f"See {page}")
