import itertools
import json
import re
from collections import Counter

import pytest

import baselines
import netcomm_env
from netcomm_env import FrozenAgents
from netcomm_env.evaluation.base import Evaluation
from netcomm_env.evaluation.teams import Policies
from netcomm_env.policies import FixedCode, RandomPolicy
from netcomm_env.recording import Recorder

# In order of time: Ann and Bo, Bo and Cy, Ann and Bo, Di and Ann, Cy and Bo.
ROWS = "time,source,target\n30,Ann,Bo\n10,Ann,Bo\n200,Cy,Bo\n20,Bo,Cy\n100,Di,Ann\n"
IN_ORDER = [("Ann", "Bo"), ("Bo", "Cy"), ("Ann", "Bo"), ("Di", "Ann"), ("Cy", "Bo")]


@pytest.fixture
def contacts(tmp_path):
    (path := tmp_path / "contacts.csv").write_text(ROWS)
    return path


def named(graph, pairs):
    return [tuple(graph.nodes[int(node)]["name"] for node in pair) for pair in pairs]


def played(env, count, seed=0):
    steps = itertools.islice(netcomm_env.play(env, RandomPolicy(), seed=seed), 0, 2 * count, 2)
    return named(env.graph, [(step.agent[6:], step.partner[6:]) for step in steps])


def test_meetings_come_in_order_of_time_and_then_again(contacts):
    env = netcomm_env.make("graph-v0", contacts=contacts)
    first, second = played(env, 40), played(env, 40, seed=1)
    assert [set(pair) for pair in first] == [set(pair) for pair in second] == [set(pair) for pair in IN_ORDER] * 8
    assert first != second and first == played(env, 40)


def test_a_clock_that_goes_back_is_refused_and_each_named_option_reads_it(contacts):
    contacts.write_text("time,source,target\n23:58,Ann,Bo\n23:59,Bo,Cy\n00:01,Cy,Ann\n")
    with pytest.raises(ValueError, match=r"line 4: .*midnight") as refusal:
        netcomm_env.make("graph-v0", contacts=contacts)
    speakers = []
    for columns in re.findall(r"graph_columns=(\[.*?\])", str(refusal.value)):
        env = netcomm_env.make("graph-v0", contacts=contacts, directed=True, graph_columns=json.loads(columns))
        speakers.append([pair[0] for pair in played(env, 3)])
    assert speakers == [["Ann", "Bo", "Cy"], ["Cy", "Ann", "Bo"]]


def test_each_of_the_two_speaks_half_the_time(contacts):
    env = netcomm_env.make("graph-v0", contacts=contacts)
    env.reset(seed=0)
    pairer = env.simulation.society.pairer
    pairs = pairer.pairs(0, 20_000)
    shares = {pair: count / 20_000 for pair, count in Counter(named(env.graph, pairs[:, 0])).items()}
    one_way = {("Ann", "Bo"): 0.2, ("Bo", "Cy"): 0.2, ("Ann", "Di"): 0.1}
    assert shares == pytest.approx(one_way | {pair[::-1]: share for pair, share in one_way.items()}, abs=0.008)
    assert (pairer.pairs(1237, 9) == pairs[1237:1246]).all()


def test_on_a_directed_graph_the_first_speaks(contacts):
    assert played(netcomm_env.make("graph-v0", contacts=contacts, directed=True), 10) == IN_ORDER * 2


def test_each_game_of_the_vector_view_is_the_game_of_its_seed(contacts):
    vector, found = netcomm_env.make_vec("graph-v0", 3, contacts=contacts), []
    _, info = vector.reset(seed=5)
    for _ in range(12):
        found.append((info["agent"][2], info["partner"][2]))
        vector.step([0] * 3)
        info = vector.step([0] * 3)[4]
    assert named(vector.graph, found) == played(netcomm_env.make("graph-v0", contacts=contacts), 12, seed=7)


def test_the_gymnasium_view_loses_none_of_the_learners_meetings_at_an_event(contacts):
    graph = netcomm_env.make("graph-v0", contacts=contacts).graph
    ann = next(node for node, name in graph.nodes(data="name") if name == "Ann")
    env = netcomm_env.make_gym("graph-v0", contacts=contacts, agent=ann, schedule=[{"round": 2, "replace": [ann]}])
    infos = [env.reset(seed=0)[1], *(env.step(0)[4] for _ in range(5))]
    assert named(graph, [[info["partner"] for info in infos]]) == [("Bo", "Bo", "Di") * 2]


def test_an_agent_that_never_has_the_role_is_refused(contacts):
    graph = netcomm_env.make("graph-v0", contacts=contacts).graph
    di = next(node for node, name in graph.nodes(data="name") if name == "Di")
    with pytest.raises(ValueError, match="never has a turn"):
        netcomm_env.make_gym("referential-graph-v0", contacts=contacts, directed=True, agent=di).reset(seed=0)


@pytest.mark.parametrize(
    "options",
    [
        {"weighted": True},
        {"pairing": print},
        {"self_play": 0.5},
        {"rewire": "drop-failed"},
        {"schedule": [{"round": 3, "graph": "ring-v0"}]},
    ],
)
def test_nothing_else_may_say_who_meets(contacts, options):
    with pytest.raises(ValueError, match=f"contacts already say who meets.*{next(iter(options))}"):
        netcomm_env.make("referential-graph-v0", contacts=contacts, **options)


def test_there_is_no_simultaneous_form_and_no_replay_in_a_schedule(contacts):
    with pytest.raises(ValueError, match="no simultaneous form"):
        netcomm_env.make_parallel("graph-v0", contacts=contacts, simultaneous=True)
    with pytest.raises(ValueError, match="no simultaneous form"):
        baselines.train("graph-v0", "sb3-ppo", contacts=contacts, simultaneous=True, rounds=5)
    with pytest.raises(ValueError, match="only be given for a whole run"):
        netcomm_env.make("ring-v0", schedule=[{"round": 3, "graph": {"id": "graph-v0", "contacts": contacts}}])


def test_a_run_on_the_fused_engine_replays_them_resumes_without_the_file_and_says_how_often(contacts, tmp_path):
    options, logs = {"out": tmp_path / "run", "keep": ["checkpoint"], "curve_points": 1}, []
    expected = played(env := netcomm_env.make("graph-v0", contacts=contacts), 12)
    callback = lambda progress: logs.append(progress.log)  # noqa: E731
    short = baselines.train("graph-v0", contacts=contacts, rounds=3, callback=callback, **options)
    contacts.unlink()
    longer = baselines.train("graph-v0", rounds=12, resume=True, callback=callback, **options)
    assert named(env.graph, zip(logs[-1]["speaker"], logs[-1]["listener"], strict=True)) == expected
    assert any("first 3 of the 5 contacts" in note for note in short.summary["notes"])
    assert any("5 contacts were replayed 2.40 times" in note for note in longer.summary["notes"])


@pytest.mark.slow
def test_the_samples_of_one_deal_count_as_one_contact(contacts):
    run = baselines.train(
        "referential-graph-v0", contacts=contacts, rounds=200, batch_size=10, samples=10, curve_points=1
    )
    assert any("replayed 4.00 times" in note for note in run.summary["notes"])


def test_agents_that_frozen_play_leaves_out_are_probed_with_the_history_that_they_have():
    def veteran(seen):
        """Keeps to the code once its history is full."""
        return FixedCode().act(seen) if seen[5:9].sum() > 0.99 else 0

    rows = [("Ann", "Bo")] * 150 + [("Bo", "Cy")] * 3000
    env = netcomm_env.make("graph-v0", contacts=rows, graph_columns=["source", "target"])
    recorder = Recorder(env.simulation)
    played(env, 300)
    agents, evaluation = FrozenAgents(env.simulation, Policies(env.config, veteran)), Evaluation(env.config)
    (found,) = evaluation.test(agents, [evaluation.history(env.simulation, recorder.log[:, 0], final=True)])
    assert 0 not in found.log["speaker"]
    assert found.cross_play.cross_play == pytest.approx(1)
