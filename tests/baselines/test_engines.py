import itertools
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch

import baselines
import netcomm_env
from baselines.learners.coordination.fused import learner
from baselines.learners.coordination.fused.trainer import FusedTrainer
from baselines.planning import make_plan
from baselines.runs.driver import Driver

ODD_SIZES = {"n_messages": 7, "n_actions": 18, "hidden_sizes": (16, 33), "memory": 5}
LEARNERS = pytest.mark.parametrize("algo", ["dqn", "dqn-two-head"])


def both_engines(algo, **options):
    plan = make_plan("ring-v0", algo, 0, options)
    return FusedTrainer(plan), Driver(plan)


def assert_same_weights(fused, readable, atol):
    theirs = readable.weights()
    for name, array in fused.weights().items():
        np.testing.assert_allclose(array, theirs[name], atol=atol, rtol=0, err_msg=name)


@LEARNERS
@pytest.mark.parametrize(
    "sizes", [{}, ODD_SIZES, {"n_messages": 1, "n_actions": 2, "hidden_sizes": (1, 2), "memory": 1}]
)
def test_the_same_experiences_give_the_same_choices_and_updates(algo, sizes):
    fused, readable = both_engines(algo, learning_rate=0.003, n_agents=2, **sizes)
    agent, rules, population = readable.agents["agent_0"], fused.rules, fused.population
    before, two_heads = fused.weights()["agent_0/network/4.bias"].copy(), fused.settings.two_heads
    steps = netcomm_env.play(readable.env, netcomm_env.policies.RandomPolicy(rules.n_messages, rules.n_actions))
    agent.explore = False
    for index, step in enumerate(itertools.islice(steps, 60)):
        choice = learner.best_choice(fused.space, population.parameters[0, 0], two_heads, rules, step.observation)
        assert choice == agent.act(step.observation)
        choices, supervised = (step.action, step.partner_action), index % 3 == 0
        learner.remember(population, 0, two_heads, rules, step.observation, choices, step.reward, supervised)
        agent.remember(step, supervised)
        if len(agent.memory) == agent.memory.maxlen:
            learner.update(fused.space, population, 0, fused.settings, rules, 1)
            agent.update()
    assert np.abs(fused.weights()["agent_0/network/4.bias"] - before).max() > 0.01
    assert_same_weights(fused, readable, atol=2e-6)


@LEARNERS
def test_without_the_learners_own_randomness_the_engines_play_the_same_run(algo):
    fused, readable = both_engines(algo, epsilon_start=0, supervision=1, message_noise=0.3, rounds=250)
    fused.advance(250)
    readable.advance(250)
    assert (fused.log == readable.log).all()
    assert_same_weights(fused, readable, atol=2e-6)


def test_the_engines_agree_while_the_population_changes():
    schedule = [{"round": 60, "commit": [0], "graph": "clique-v0"}, {"round": 120, "replace": [0, 1]}]
    single = {"frozen": {2: 100, 3: 0}, "learning_rates": {"agent_4": 0.001}}
    fused, readable = both_engines("dqn", epsilon_start=0, supervision=1, rounds=250, schedule=schedule, **single)
    untouched = fused.weights()["agent_3/network/2.weight"].copy()
    fused.advance(250)
    readable.advance(250)
    assert (fused.log == readable.log).all()
    assert_same_weights(fused, readable, atol=2e-6)
    assert (fused.weights()["agent_3/network/2.weight"] == untouched).all()
    moved = np.abs(fused.networks["4.bias"]).max(axis=1)
    assert moved[4] > 3 * moved[5:].max()
    assert fused.population.stored[1] == 2 * np.sum(
        (fused.log[120:]["speaker"] == 1) | (fused.log[120:]["listener"] == 1)
    )


def test_the_compiled_learner_explores_and_is_supervised_at_the_rates_asked():
    fused, _ = both_engines("dqn", supervision=0.3, epsilon_decay=0.99, epsilon_floor=0.2, rounds=5000)
    fused.advance(5000)
    assert fused.population.stored.sum() / 10_000 == pytest.approx(1.3, abs=0.02)
    assert fused.population.epsilon == pytest.approx(0.99**161)  # The first power that is not above 0.2.


@pytest.mark.parametrize("fresh", [False, True])
def test_fresh_noise_replaces_only_the_speakers_noise(fresh):
    options = {"n_agents": 2, "epsilon_start": 0, "rounds": 5}
    (plain, _), (fused, readable) = both_engines("dqn", **options), both_engines("dqn", fresh_noise=fresh, **options)
    for trainer in (plain, fused, readable):
        trainer.advance(5)
    seen = plain.population.inputs[0, :5, :9]
    expected = np.zeros((5, 9), bool)
    expected[seen[:, 0] == 1, 1:5] = fresh
    assert seen[:, 0].any()
    for stored in (fused.population.inputs[0, :5, :9], np.array(readable.agents["agent_0"].memory)[:, :9]):
        assert ((stored != seen) == expected).all()


def test_the_loss_is_the_mean_over_batch_and_outputs():
    agent = both_engines("dqn")[1].agents["agent_0"]
    for parameter in agent.network.parameters():
        parameter.data.zero_()
    loss = agent.loss(torch.zeros(2, 9), torch.tensor([0, 1]), torch.tensor([2, 3]), torch.tensor([1.0, 3.0]))
    assert loss.item() == (1 + 9) / (2 * 4)


def test_independent_agents_share_no_weights():
    weights = both_engines("dqn")[1].weights()
    assert len({weights[f"agent_{number}/network/0.weight"].tobytes() for number in range(10)}) == 10


@pytest.mark.slow
def test_an_edit_to_the_rules_reaches_the_cached_engine(tmp_path, python):
    baselines.train("ring-v0", rounds=10)
    root = Path(netcomm_env.__file__).parent.parent
    for package in ("netcomm_env", "pattern_env", "baselines"):
        shutil.copytree(root / package, tmp_path / package)
    code = (
        "import baselines; from baselines.learners.coordination.fused.rounds import play_rounds;"
        "reward = baselines.train('ring-v0', rounds=100).metrics['reward'];"
        "print(round(reward / 100), len(play_rounds.stats.cache_hits))"
    )
    assert python(code, cwd=tmp_path) == "0 1"
    rules = tmp_path / "netcomm_env" / "games" / "coordination" / "rules.py"
    rules.write_text(rules.read_text().replace("return rules.coordination", "return 100 + rules.coordination"))
    assert python(code, cwd=tmp_path) == "1 0"


@LEARNERS
def test_the_engines_agree_under_payoffs_and_with_the_partner_in_view(algo):
    game = {"n_actions": 3, "payoffs": [[4, 0, -1], [3, 2, 0.5], [1, 1.5, 1]], "see_partner": True}
    fused, readable = both_engines(algo, epsilon_start=0, supervision=1, rounds=250, **game)
    fused.advance(250)
    readable.advance(250)
    assert (fused.log == readable.log).all()
    assert_same_weights(fused, readable, atol=4 * 2e-6)  # Rounding grows with the rewards, here up to 4.


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "options"), [("dqn", {"learning_rate": 0.003}), ("tabular-q", {})])
def test_only_an_agent_that_sees_its_partner_learns_a_code_for_each(algo, options):
    codes = [{"round": 0, "commit": [1], "code": [0, 1]}, {"round": 0, "commit": [2], "code": [1, 0]}]
    game = {"graph": nx.star_graph(2), "n_messages": 2, "n_actions": 2, "schedule": codes, "rounds": 6000}

    def understood(**more):
        callback = lambda progress: {"heard": matches_as_listener(progress.log)}  # noqa: E731
        return baselines.train("graph-v0", algo, curve_points=1, callback=callback, **game, **options, **more)

    def matches_as_listener(log):
        return (log["speaker_action"] == log["listener_action"])[log["listener"] == 0][-1000:].mean()

    assert understood(see_partner=True).metrics["heard"] > 0.85
    assert understood().metrics["heard"] < 0.6
    assert understood(see_partner=True, message_noise=1).metrics["heard"] < 0.6


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["batched-dqn", "sb3-ppo", "sb3-dqn"])
def test_the_other_learners_take_payoffs_and_partners(tmp_path, algo):
    game = {"n_agents": 3, "n_actions": 2, "payoffs": [[9, 8], [8, 9]], "see_partner": True}
    run = baselines.train("ring-v0", algo, rounds=60, curve_points=1, out=tmp_path, keep=[], test_points=0, **game)
    assert 7.5 < run.metrics["greedy_reward"] <= 9
    assert baselines.load(tmp_path)["agent_0"].act(np.zeros(10, np.float32)) in range(8)
