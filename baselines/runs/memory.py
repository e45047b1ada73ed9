"""Whether a run fits in memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from baselines.runs.learner import LearnerOptions
from baselines.runs.plan import Plan
from netcomm_env.recording import log_dtype

SEAT_BYTES = 4000
"""What the driver keeps for a seat before its agent has learned anything: spaces, a generator and infos."""


def check_room(plan: Plan, limit: int | None = None) -> None:
    """Refuse a run whose learners and log would take more than `limit` bytes, or than this machine has."""
    config, room = plan.config, machine_memory() if limit is None else limit
    log = plan.rounds * log_dtype(config.game).itemsize if not config.game.tests() else 0
    seats = SEAT_BYTES * len(config.roster) if plan.main.learner.takes_one_seat else 0
    # Each learner gives the size of a whole population of its kind, of which it has a share.
    shares = [(choice, 1 / len(config.roster)) for choice in plan.others.values()]
    shares.append((plan.main, 1 - len(shares) / len(config.roster)))
    agents = sum(
        share * each.options.size(config) for each, share in shares if isinstance(each.options, LearnerOptions)
    )
    if (size := log + seats + agents) <= room:
        return
    bound = f"{'this machine has' if room == machine_memory() else 'the limit is'} {room / 1e9:,.1f} GB"
    if log > size / 2:
        raise ValueError(
            f"the log would take {log / 1e9:,.1f} GB of the run's {size / 1e9:,.1f}, and {bound}: use fewer rounds"
        )
    smaller = "" if seats > agents else ", messages or populations, or smaller layers, memories or batches"
    raise ValueError(f"{plan.algo} would take about {size / 1e9:,.1f} GB, and {bound}: use fewer agents{smaller}")


def machine_memory() -> int:
    """Return the bytes of memory that this machine has or, if that is less, that its container may use."""
    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # The file is Linux's, and holds "max" where there is no limit.
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total
