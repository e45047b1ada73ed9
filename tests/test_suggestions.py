"""An unknown name gets the nearest ones, and never a list of dozens."""

import pytest

import baselines
import netcomm_env
from netcomm_env import registry
from netcomm_env.core.options import unknown


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("train ring", "did you mean 'ring-v0'? `netcomm list` shows"),
        ("train Ring-v1", "did you mean 'ring-v0'?"),
        ("train ring-naming-v0", "did you mean 'naming-ring-v0'?"),
        ("list refrential", "did you mean 'referential-v0'?"),
        ("train zzz", "'zzz': `netcomm list` shows them all"),
        ("train ring-v0 --noise 1", "did you mean '--message-noise', '--fresh-noise' or"),
        ("train ring-v0 --n_agents 4", "did you mean '--n-agents'?"),
        ("train ring-v0 --algo random --zzz", "'--zzz': `netcomm train ring-v0 --algo random --help`"),
        ("train ring-v0 --algo sb3ppo", "did you mean 'sb3-ppo'"),
        ("train ring-v0 --keep picture", "did you mean 'pictures'? choose from log,"),
        ("train naming-v0 --form match", "did you mean 'matching'?"),
        ("sweeps", "unknown command 'sweeps': did you mean 'sweep'?"),
    ],
)
def test_the_command_suggests(refusal, words, hint):
    line = refusal(*words.split())
    assert hint in line
    assert len(line) < 200


def test_python_suggests():
    with pytest.raises(TypeError, match=r"'agents': did you mean 'n_agents'\?$"):
        baselines.train("ring-v0", agents=3)
    with pytest.raises(ValueError, match="not 'Matching': did you mean 'matching'"):
        netcomm_env.make("naming-v0", form="Matching")


def test_few_names_are_listed_and_many_are_not():
    assert unknown("key", "z", ["a", "b"]) == "unknown key 'z': choose from a, b"
    assert unknown("key", "z", map(str, range(100))).endswith("there are 100, such as 0, 1, 2, 3, 4, 5, 6, 7")
    rates = [f"{kind}_rate" for kind in ("aa", "bb", "cc", "dd")] + list("uvwxyz")
    assert unknown("key", "rate", rates) == "unknown key 'rate': did you mean 'aa_rate', 'bb_rate' or 'cc_rate'?"


def test_the_list_is_brief_and_every_id_is_a_flag_away(command):
    assert command("list", "--ids")[1].split() == list(registry.entries())
    brief = command("list")[1]
    assert all(words in brief for words in ("naming-GRAPH-v0", "scale-free", "minimal*"))
    assert "naming-ring-v0" not in brief
    assert "Keeps every name" in command("list", "naming-ring-v0")[1]


def test_an_escape_code_in_a_path_stays_text(refusal, tmp_path):
    (tmp_path / "\x1b[2J").write_text("")
    assert r"\x1b[2J is a file" in refusal("train", "ring-v0", "--out", tmp_path / "\x1b[2J")
