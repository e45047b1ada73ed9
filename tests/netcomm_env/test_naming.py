import math

import networkx as nx
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo

from netcomm_env import check_game, make, make_gym, make_parallel, make_vec, play
from netcomm_env.games.naming import Naming
from netcomm_env.society.topology import TOPOLOGIES
from netcomm_env.wrappers import RecordMetrics


def scripted(pairs, **options):
    """Return a game of three in which these pairs meet, over and over."""
    order = np.array(pairs)

    def pairing(graph, rng, count):
        return tuple(order[np.arange(count) % len(order)].T)

    env = RecordMetrics(make("naming-clique-v0", n_agents=3, pairing=pairing, **options))
    env.reset(seed=0)
    return env


def steps(env, actions):
    """Play `actions`, and return what each was an answer to."""
    seen = []
    for action in actions:
        seen.append(env.last()[0].tolist())
        env.step(action)
    return seen


@pytest.mark.parametrize("options", [{}, {"message_noise": 0.3, "n_names": 5}, {"form": "matching", "history": 3}])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_platform_and_the_libraries_accept_both_forms(options):
    check_game(Naming, **options)
    zoo.api_test(make("naming-ring-v0", max_cycles=30, **options))
    zoo.parallel_api_test(make_parallel("naming-ring-v0", simultaneous=True, **options))
    check_env(make_gym("naming-ring-v0", **options), skip_render_check=True)


@pytest.mark.parametrize("id", ["naming-v0", *(f"naming-{network}" for network in TOPOLOGIES)])
def test_each_id_plays_as_recorded(id, playthrough):
    options, rows = {"graph": nx.petersen_graph()} if "graph" in id else {}, []
    for form in ({"message_noise": 0.5, "n_names": 3}, {"form": "matching", "n_names": 3, "history": 2}):
        env = RecordMetrics(make(id, max_cycles=12, **form, **options))
        list(play(env, lambda seen: (np.sum(seen) + 1) % 3, seed=4))
        rows += [column for _, column in sorted(env.log.items())]
    playthrough(id, rows)


def test_the_speaker_form_by_hand():
    env = scripted([(0, 1), (2, 1), (1, 0), (1, 2)], success_payoff=100, failure_payoff=-50)
    # 1 learns name 0, then name 2. Then 0 and 1 settle on name 0, which 2 lacks.
    assert steps(env, [0, 0, 2, 2, 0, 1, 0, 0]) == [0, 1, 0, 3, 0, 1, 0, 1]
    assert env.log["speaker_reward"].tolist() == env.log["listener_reward"].tolist() == [-50, -50, 100, -50]
    assert math.isnan(env.summary()["consensus_round"])
    steps(env, [0, 1, 0, 1, 0, 1])
    assert env.metrics() == pytest.approx({"reward": 250 / 7, "success": 4 / 7, "top_name_share": 6 / 7, "n_names": 2})
    assert env.summary()["consensus_round"] == 6


def test_the_matching_form_by_hand():
    env = scripted([(0, 1), (1, 2), (0, 1)], form="matching", history=2)
    seen = steps(env, [4, 7, 4, 4, 4, 4])
    # The second player sees nothing of this round, and each sees its own name first.
    assert seen == [[0] * 4, [0] * 4, [8, 5, 0, 0], [0] * 4, [5, 8, 0, 0], [5, 5, 8, 5]]
    assert env.metrics() == pytest.approx({"reward": 2 / 3, "success": 2 / 3, "top_name_share": 5 / 6, "n_names": 2})
    assert env.summary()["consensus_round"] == 2


def test_the_number_of_names_follows_the_form():
    assert make("naming-ring-v0", n_agents=30).action_space("agent_0").n == 30
    assert make("naming-ring-v0", n_agents=30, form="matching").action_space("agent_0").n == 10


@pytest.mark.parametrize("form", ["speaker", "matching"])
def test_a_committed_agent_keeps_to_its_name(form):
    env = scripted([(0, 1), (1, 0), (1, 0)], form=form, schedule=[{"commit": 0, "code": 2}])
    steps(env, [1, 0, 1, 1, 2, 0])
    assert env.log["action_0"][0] == 2
    assert env.log["action_1"][1:].tolist() == ([2, 2] if form == "matching" else [0, 1])


def test_each_game_of_a_vector_has_its_own_consensus():
    env = RecordMetrics(make_vec("naming-v0", 2, form="matching"))
    env.reset(seed=0)
    for actions in ([3, 3], [3, 4], [3, 4], [3, 4]):
        env.step(np.array(actions))
    assert [env.summary(game=game)["consensus_round"] for game in range(2)] == [1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"history": 3}, "no effect in the speaker form"),
        ({"form": "matching", "message_noise": 1}, "no channel"),
        ({"n_names": 1}, "at least 2"),
        ({"n_names": 10**8}, "at most"),
        ({"schedule": [{"commit": 0, "code": 10}]}, "at most 9"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make("naming-ring-v0", **options)
