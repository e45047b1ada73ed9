import runpy
from pathlib import Path

import pytest

from baselines.torch_tools import isolated

EXAMPLES = Path(__file__).parent.parent / "examples"
LEAST_REWARD = {
    "own_algorithm": 0.55,
    "sb3_gymnasium": 0.85,
    "supersuit_ppo": 0.55,
    "vector_view": 0.55,
    "karate_club": 0.55,
    "language_model": 0.25,
}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py") if path.stem != "signalling"))
def test_each_example_learns(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with isolated():
        assert runpy.run_path(str(EXAMPLES / f"{name}.py"))["reward"] >= LEAST_REWARD[name]
