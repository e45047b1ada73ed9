"""The muted control: the same run with every message replaced by noise, and what the two say together."""

import math
import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from baselines.feasibility import check_plan
from baselines.folders import layout
from baselines.folders.layout import Run
from baselines.runs.calls import after_calls
from baselines.runs.learner import Algo
from baselines.runs.measuring import key_numbers
from baselines.runs.plan import Plan
from baselines.training import DEFAULT_KEEP, carry_out, check_free, checked_keep, plan_of

MUTED = {"message_noise": 1.0}
"""The settings of the control."""
_LEAST_SHARE = 0.05
"""A lead or a gain must be this share of the way from chance to the ceiling or, without them, of the score."""
_LAST_POINTS = 4
"""A lead also needs that the two curves do not overlap in this many last points, which noise seldom brings about."""
_GAIN = "channel_gain"


class Controlled(NamedTuple):
    """A run and its muted control. Both have the same seed, so together they are one sample."""

    run: Run
    muted: Run
    metric: str
    """What the two are compared on: the first of the game's key numbers."""
    is_clear: bool | None
    """Whether the lead stands out from the noise within these two runs; None if they were measured too seldom."""
    is_used: bool | None
    """Whether the run's agents do clearly worse when their messages are scrambled; None if that was not measured."""

    @property
    def lead(self) -> float:
        """The run's `metric`, less the muted run's."""
        return self.run.metrics[self.metric] - self.muted.metrics[self.metric]

    @property
    def verdict(self) -> str:
        """A sentence on whether the channel helped. That takes a lead, and agents that use their messages."""
        ours, theirs = (run.metrics[self.metric] for run in (self.run, self.muted))
        scores = f"{self.metric} is {ours:.3f} with messages, and {theirs:.3f} when trained muted"
        if self.is_clear is None:
            return f"{scores}: measured too seldom to tell from noise. Raise rounds, test_points or curve_points."
        if self.is_clear and self.lead > 0 and self.is_used:
            return f"The channel helped with this seed: {scores}, and scrambling the messages lowers the score."
        use = {
            True: "The agents do use their messages.",
            False: "The agents gain little or nothing from their messages.",
            None: "Whether the agents use their messages was not measured.",
        }[self.is_used]
        if not self.is_clear:
            return f"There is no clear difference with this seed: {scores}. {use}"
        return f"With this seed, {scores}. {use} Two runs can differ this much by luck, so compare several seeds."


def train_with_control(
    id: str,
    algo: Algo | None = None,
    *,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    keep: Collection[str] = DEFAULT_KEEP,
    progress: bool = False,
    **options: Any,
) -> Controlled:
    """Do what `train` does, then train again with `message_noise=1`, in the folder `control` inside `out`.

    With `resume`, either run goes on from where it stands, and a finished run that has no control gets one.
    """
    keep, folder = checked_keep(keep), None if out is None else Path(out)
    plan = plan_of(folder, resume, id, algo, seed, options)
    muted_plan, muted_folder = _muted(plan), folder and folder / layout.CONTROL
    homes = [(folder, plan), (muted_folder, muted_plan)] if folder and muted_folder else []
    for home, its_plan in homes:
        check_free(home, its_plan, resume)
    run = carry_out(plan, folder, resume, keep, progress)
    if progress:
        print("The muted control:", file=sys.stderr)
    has_begun = muted_folder is not None and (muted_folder / layout.CONFIG).exists()
    with after_calls(int(run.metrics.get("model_calls", 0))):
        muted = carry_out(muted_plan, muted_folder, has_begun, keep, progress)
    return _compared(plan, run, muted)


def _compared(plan: Plan, run: Run, muted: Run) -> Controlled:
    numbers = run.summary.get("key_numbers") or key_numbers(plan, run.metrics)
    metric, frame = next(iter(numbers.items()))
    if None in (frame["chance"], frame["ceiling"]):
        scale = max(abs(each.metrics[metric]) for each in (run, muted))
    else:
        scale = frame["ceiling"] - frame["chance"]
    lead, is_used = run.metrics[metric] - muted.metrics[metric], _is_used(run, metric, numbers, scale)
    ours, theirs = (_last_values(each, metric) for each in (run, muted))
    if math.isnan(lead) or min(len(ours), len(theirs)) <= _LAST_POINTS:
        return Controlled(run, muted, metric, None, is_used)
    are_apart = min(ours) > max(theirs) or max(ours) < min(theirs)
    are_poor = frame["chance"] is not None and max(ours[-1], theirs[-1]) <= frame["chance"]  # Neither has learned.
    return Controlled(run, muted, metric, are_apart and not are_poor and abs(lead) > _LEAST_SHARE * scale, is_used)


def _is_used(run: Run, metric: str, numbers: Mapping[str, Any], scale: float) -> bool | None:
    """Judge by a test within the run, in which the same agents play with their messages and without."""
    if _GAIN in run.metrics:
        gain, scale = run.metrics[_GAIN], numbers.get(_GAIN, {}).get("ceiling") or scale
    else:
        gain = run.metrics[metric] - run.metrics.get(f"muted_{metric}", math.nan)
    return None if math.isnan(gain) else gain > _LEAST_SHARE * scale


def _muted(plan: Plan) -> Plan:
    """Return the plan of the control, or refuse a run that cannot be muted."""
    game = plan.config.game
    if not game.messages:
        raise ValueError(f"{plan.env} has no channel with these options, so there is nothing to mute: drop the control")
    if game.message_noise == 1:
        raise ValueError("this run is muted already, since message_noise is 1: drop that, or the control")
    muted = replace(plan, config=plan.config.changed(**MUTED))
    check_plan(muted)
    return muted.with_seed(plan.seed)  # This makes its record now, before the first run can change a user's objects.


def _last_values(run: Run, metric: str) -> list[float]:
    """Return the last points of a metric's curve, and its final value."""
    curve = [value for value in run.curves.get(metric, []) if not math.isnan(value)]
    return [*curve[-_LAST_POINTS:], run.metrics[metric]]
