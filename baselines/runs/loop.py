"""The one loop that every learner runs in: slices of training, curves, checkpoints and the final files."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from baselines.folders import layout
from baselines.folders.layout import Run
from baselines.runs.divergence import Diverged
from baselines.runs.driver import Driver
from baselines.runs.memory import check_room
from baselines.runs.plan import Plan, as_found
from baselines.runs.recording import OnDisk, Recording
from baselines.runs.trainer import Trainer
from baselines.runs.warm_start import check_shapes

KEEPABLE = tuple(layout.KEPT)
CHECKPOINT_SECONDS = 3.0
_SLICE_SECONDS = 0.2

Watcher = Callable[[int, dict[str, float]], None]
"""Told the position, and the latest point of the curves, after each slice."""


def execute(plan: Plan, folder: Path | None, keep: Collection[str], watcher: Watcher | None = None) -> Run:
    """Carry out `plan`, going on from a checkpoint in `folder` if there is one. The caller holds the folder."""
    check_room(plan)  # A sweep's run may have been planned on another machine.
    config = {"format_version": layout.FORMAT_VERSION, **plan.record, "versions": layout.versions()}
    _check_code(plan)
    with isolation(plan), plan.running():
        started = time.perf_counter()
        trainer = new_trainer(plan)
        recording = Recording(trainer, started) if folder is None else OnDisk(trainer, started, folder, config, keep)
        with _deferred_interrupts() as interrupted:
            _train(trainer, recording, watcher, interrupted)
        summary = recording.finish()
    return Run(folder, config if folder is None else layout.read_config(folder), summary, recording.curves)


def _check_code(plan: Plan) -> None:
    """Refuse to run other code than the plan has recorded, as a worker would that imports a file after an edit."""
    recorded = plan.record["code"]
    if recorded and not plan.accepts_changes:
        for name, mark in as_found(plan.describe(objects=False), ())["code"].items():
            if recorded.get(name, mark) != mark and _is_imported(name.partition(":")[0]):
                raise ValueError(
                    f"{name} is not the same in this worker as in the program that planned the run. If you have edited "
                    "its file, start the program again. If the program sets it, make it an option of the learner"
                )


def _is_imported(module: str) -> bool:
    return module != "__main__" and module in sys.modules  # A script's own code is sent to the worker as it is.


def isolation(plan: Plan) -> AbstractContextManager[Any]:
    """Return the context for a whole run, which keeps PyTorch's global settings apart from the caller's."""
    uses_torch = any(learner.uses_torch for learner in plan.learners)
    return resolve_name("baselines.torch_tools:isolated")() if uses_torch else nullcontext()


def new_trainer(plan: Plan) -> Trainer:
    """Return the plan's trainer at round 0, with the agents of `start_from` if there are any."""
    trainer: Trainer = (resolve_name(own) if (own := plan.main.learner.trainer) else Driver)(plan)
    if start := plan.start:
        seats = enumerate(plan.config.roster.names)
        choices = {name: plan.choice_at(number) for number, name in seats}
        states = {name: start.states[name] for name, choice in choices.items() if start.algos[name] == choice.name}
        fixed = {name: state for name, state in states.items() if choices[name].learner.has_fixed_shapes}
        check_shapes(start, fixed, trainer.weights() or {})
        trainer.start_from(states)
    return trainer


def _train(trainer: Trainer, recording: Recording, watcher: Watcher | None, interrupted: list[int]) -> None:
    rounds, points = trainer.plan.rounds, trainer.plan.curve_points
    stride = 1
    latest: dict[str, float] = {}
    if watcher:
        watcher(trainer.position, latest)
    while trainer.position < rounds and not (recording.measurer.is_stopped or trainer.has_ended):
        next_point = -(-(trainer.position * points // rounds + 1) * rounds // points)
        before, start = time.perf_counter(), trainer.position
        try:
            trainer.advance(min(next_point, start + stride))
        except Diverged:
            raise
        except (ValueError, RuntimeError):
            trainer.check_finite()  # A NaN may trip some other check first, and this is the better account.
            raise
        pace = (trainer.position - start) / max(time.perf_counter() - before, 1e-6)
        stride = max(1, min(int(pace * _SLICE_SECONDS), 16 * stride))
        if trainer.position >= next_point or trainer.has_ended:
            latest = recording.add_point()
        if watcher:
            watcher(trainer.position, latest)
        # What follows the last round can be slow too, so a checkpoint is due sooner then.
        due = CHECKPOINT_SECONDS if trainer.position < rounds else CHECKPOINT_SECONDS / 3
        recording.checkpoint(0 if interrupted else due)
        if interrupted:
            raise KeyboardInterrupt


@contextmanager
def _deferred_interrupts() -> Iterator[list[int]]:
    """Note Ctrl-C or a scheduler's SIGTERM in the list, to be acted on between slices. A second one is not deferred."""
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise KeyboardInterrupt
