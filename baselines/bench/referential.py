"""Benchmarks of the stacked trainer on the referential game."""

import tempfile
from collections.abc import Iterator
from typing import Any

from baselines.bench.referential_yardstick import microseconds_per_update
from baselines.bench.timing import Row, alternating, in_own_process, micro, timer
from baselines.learners.referential import LI_AND_BOWLING
from baselines.planning import make_plan
from baselines.runs.loop import isolation, new_trainer
from baselines.training import train

_BATCH, _UPDATES, _REPEATS = LI_AND_BOWLING["batch_size"], 50, 9


def stacked() -> Iterator[Row]:
    """Time training against the plain loop of the same size and recipe, and find a large population's memory."""
    yield _speed("8 pairs of 100 units", 4, "referential-v0", 100, populations=8)
    yield _speed("16 agents of 32 units", 7, "referential-ring-v0", 32, n_agents=16)
    gigabytes = in_own_process(_large_run)[1]
    yield Row("referential, memory of 100 agents", f"{gigabytes:.2f} GB", "1 GB", gigabytes, 2, True)


def _speed(what: str, target: float, id: str, units: int, **options: Any) -> Row:
    """Both sides are timed on their updates alone, after a few to warm up."""
    plan = make_plan(id, "reinforce", 0, {**LI_AND_BOWLING, "hidden_sizes": (units,), **options})
    rounds = _UPDATES * _BATCH * plan.config.n_agents
    with isolation(plan):
        trainer = new_trainer(plan)
        trainer.advance(rounds)
        ours, peer = alternating(
            timer(lambda: trainer.advance(trainer.position + rounds), rounds * plan.options.populations),
            lambda: microseconds_per_update(units, _UPDATES) / 1e6 / _BATCH,
            repeats=_REPEATS,
        )
    return Row(
        f"referential, {what}", micro(ours, "meeting"), f"yardstick, {micro(peer, 'meeting')}", peer / ours, target
    )


def _large_run() -> None:
    """Do a whole run on a clique, with its tests and files."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"n_agents": 100, "rounds": 20 * 100 * _BATCH, "curve_points": 2, **LI_AND_BOWLING}
        train("referential-clique-v0", "reinforce", out=folder, **options)
