import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from baselines.folders.tables import log_as_csv
from pattern_env import make, make_gym
from pattern_env.wrappers import RecordMetrics


@pytest.fixture(scope="module")
def env():
    return RecordMetrics(make("compositional-v0", channel="text", n_patterns=2))


def heard(env, message):
    env.reset(seed=0)
    env.step(message)
    words = env.observe("drawer_0")
    assert env.observation_space("drawer_0").contains(words)
    return words


@pytest.mark.parametrize("mark", ["•", "≈", "📈", "растёт", "三つの山", "é→…", "\x00"])
def test_any_character_arrives(env, mark):
    message = f"rises steadily, {mark} three hills"
    assert heard(env, message) == message


@given(st.text(st.characters(), max_size=50))
def test_any_message_is_heard_and_can_be_logged(env, message):
    words = heard(env, message)
    env.step(np.full(21, 0.5))
    assert len(words.split()) == len(message.split())
    assert log_as_csv(env.log).decode()


def test_half_an_emoji_becomes_a_question_mark(env):
    assert heard(env, "rises \ud83d") == "rises ?"


def test_a_flattened_message_keeps_its_other_characters(env):
    space = env.observation_space("drawer_0")
    flat = spaces.flatten(space, heard(env, "≈ three hills"))
    assert spaces.flatten_space(space).contains(flat)
    assert spaces.unflatten(space, flat) == "? three hills"


def test_the_space_still_has_a_longest_message(env):
    space = env.action_space("describer_0")
    assert space.contains("山" * 1040) and not space.contains("山" * 1041) and not space.contains(3)
    with pytest.raises(ValueError, match="limit is 1,040"):
        heard(env, "山" * 1041)


def test_the_scripted_drawer_reads_past_marks():
    game = make_gym("compositional-v0", role="describer", channel="text", n_patterns=2)
    rewards = []
    for message in ("rises steadily, with three hills", "• rises steadily, with ≈ three hills 📈", "falls"):
        game.reset(seed=0)
        rewards.append(game.step(message)[1])
    assert rewards[0] == rewards[1] != rewards[2]
