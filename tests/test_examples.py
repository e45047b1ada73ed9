"""Each example learns, and the same code falls well short when it is trained with the channel muted."""

import runpy
from importlib import import_module
from pathlib import Path

import pytest

from baselines.torch_tools import isolated
from netcomm_env import Config

EXAMPLES = Path(__file__).parent.parent / "examples"
LEAST_REWARD = {
    "own_algorithm": 0.55,
    "sb3_gymnasium": 0.85,
    "supersuit_ppo": 0.55,
    "vector_view": 0.55,
    "karate_club": 0.55,
    "language_model": 0.25,
    "sb3_simultaneous": 0.65,
    "torchrl_ippo": 0.55,
    "benchmarl_ippo": 0.55,
}
MARGIN = 0.1
"""A muted run must miss by this much, so that it is no matter of luck."""
SHORTER = {
    "sb3_simultaneous": {"steps": 4000},
    "torchrl_ippo": {"steps": 9000, "n_agents": 3},
    "benchmarl_ippo": {"n_agents": 3},
}
"""The arguments for the examples that have a function `train`."""
NEEDS = {
    "torchrl_ippo": ("torchrl", "needs the interop extra"),
    "benchmarl_ippo": ("benchmarl", "needs BenchMARL's own environment: see docs/libraries.md"),
}


def reward_of(name):
    with isolated():
        if name in SHORTER:
            return import_module(name).train(**SHORTER[name]).mean()
        return runpy.run_path(str(EXAMPLES / f"{name}.py"))["reward"]


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py") if path.stem != "signalling"))
def test_each_example_learns_only_through_the_channel(name, tmp_path, monkeypatch):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name][0], reason=NEEDS[name][1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    assert reward_of(name) >= LEAST_REWARD[name]
    # Every environment gets its options here, so the example itself needs no switch.
    unmuted = Config.of
    monkeypatch.setattr(Config, "of", lambda id, /, **options: unmuted(id, **{**options, "message_noise": 1}))
    assert reward_of(name) < LEAST_REWARD[name] - MARGIN
