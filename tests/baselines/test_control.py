"""What the control's verdict may claim."""

import pytest

import baselines
from baselines.control import _compared
from baselines.folders.layout import Run
from baselines.planning import make_plan

NUMBERS = {"success": {"chance": 0.25, "ceiling": 1}, "channel_gain": {"chance": 0, "ceiling": 0.75}}


def run(success, **more):
    summary = {"metrics": {"success": success, **more}, "key_numbers": NUMBERS}
    return Run(None, {}, summary, {"round": [1, 2, 3, 4], "success": [success] * 4})


@pytest.mark.parametrize(
    ("ours", "words"),
    [
        (run(0.9, channel_gain=0.4), "The channel helped"),
        (run(0.9, muted_success=0.5), "The channel helped"),
        (run(0.9, channel_gain=0.01), "gain little or nothing"),
        (run(0.9, muted_success=0.9), "gain little or nothing"),
        (run(0.9), "was not measured"),
        (run(0.3, channel_gain=0.05), "by luck"),
        (run(0.51, channel_gain=0.2), "no clear difference"),
    ],
)
def test_only_a_lead_with_messages_in_use_is_credited_to_the_channel(ours, words):
    verdict = _compared(make_plan("ring-v0", "random", 0, {}), ours, run(0.5)).verdict
    assert words in verdict
    assert ("The channel" in verdict) == (words == "The channel helped")


@pytest.mark.slow
def test_a_learner_that_ignores_messages_gets_no_credit_for_them():
    both = baselines.train_with_control("ring-v0", "dqn-two-head", seed=0, keep=[])
    assert both.run.metrics["channel_gain"] < 0.02
    assert both.is_used is False and "helped" not in both.verdict
