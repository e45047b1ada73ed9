import itertools

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test

import netcomm_env
from netcomm_env import Config
from netcomm_env.games.coordination import Coordination
from netcomm_env.policies import ConstantPolicy, FixedCode, RandomPolicy
from netcomm_env.wrappers import RecordMetrics

STAG_HUNT = {"n_actions": 2, "payoffs": [[4, 0], [3, 2]], "penalty_weight": 0}


def play(env, policies, count):
    return list(itertools.islice(netcomm_env.play(env, policies, seed=0), 2 * count))


@pytest.mark.parametrize(("actions", "paid"), [((0, 0), (4, 4)), ((0, 1), (0, 3)), ((1, 0), (3, 0)), ((1, 1), (2, 2))])
def test_each_agent_is_paid_its_own_row_in_either_role(actions, paid):
    env = RecordMetrics(netcomm_env.make("clique-v0", n_agents=2, **STAG_HUNT))
    steps = play(env, {f"agent_{number}": ConstantPolicy(action) for number, action in enumerate(actions)}, 12)
    assert {(step.agent, step.role, step.reward) for step in steps} == {
        (f"agent_{number}", role, paid[number]) for number in (0, 1) for role in ("speaker", "listener")
    }
    assert (env.metrics()["success"], env.metrics()["reward"]) == (actions[0] == actions[1], np.mean(paid))


def test_the_penalty_comes_on_top_and_a_diagonal_matrix_is_the_plain_game():
    plain, matrix = (
        [step.reward for step in play(netcomm_env.make("ring-v0", **options), RandomPolicy(), 100)]
        for options in ({"coordination_reward": 2.5}, {"payoffs": 2.5 * np.eye(4)})
    )
    assert plain == matrix and min(plain) < 0


def test_chance_is_where_it_was_under_payoffs():
    env = RecordMetrics(netcomm_env.make("ring-v0", n_agents=4, see_partner=True, **STAG_HUNT))
    play(env, policy := RandomPolicy(4, 2), 3000)
    found = env.summary(policy)
    assert found["reward"] == pytest.approx(9 / 4, abs=0.08)
    assert [found["success"], found["cross_play"]] == pytest.approx([0.5, 0.5], abs=0.03)
    for name in ("channel_gain", "causal_influence", "speaking_consistency_above_chance"):
        assert found[name] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"payoffs": [[4, 0], [3, 2]]}, "give n_actions=2"),
        ({"payoffs": [[4, 0], [3]]}, "must be square"),
        ({"payoffs": [4, 0, 3, 2]}, "each row of payoffs must be a list"),
        ({"payoffs": "stag hunt"}, "payoffs must be a list"),
        ({**STAG_HUNT, "payoffs": [[4, 0], [3, np.nan]]}, "finite"),
        ({**STAG_HUNT, "coordination_reward": 2}, "coordination_reward has no effect"),
        ({"see_partner": True, "n_agents": 10_001}, "10,000 agents apart at most"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        netcomm_env.make("ring-v0", **options)


def test_the_partner_is_added_to_the_end_of_the_plain_observation():
    envs = [netcomm_env.make("ring-v0", n_agents=5, see_partner=sees) for sees in (False, True)]
    for plain, step in zip(*(play(env, RandomPolicy(), 30) for env in envs), strict=True):
        assert step.observation.tolist() == [*plain.observation, *np.eye(5)[int(step.partner[6:])]]
    idle = next(name for name in envs[1].agents if name not in envs[1].simulation.pair)
    assert not envs[1].observe(idle)[9:].any()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_view_shows_the_partner():
    options = {"n_agents": 3, "see_partner": True, "max_cycles": 10, **STAG_HUNT}
    api_test(env := netcomm_env.make("ring-v0", **options), 30)
    env.reset(seed=0)
    assert env.state_space.contains(env.state())
    parallel_api_test(netcomm_env.make_parallel("ring-v0", **options), 30)
    seen, info = netcomm_env.make_vec("ring-v0", 6, **options).reset(seed=0)
    assert (seen[:, 7:] == np.eye(3)[info["partner"]]).all()
    seen, info = netcomm_env.make_gym("ring-v0", **options).reset(seed=0)
    assert (seen[7:] == np.eye(3)[info["partner"]]).all()


def test_cross_play_asks_each_agent_about_each_partner():
    def speaker_of(number):
        """Keeps a private code with each partner. But agent 0 gets agent 2's wrong, in both roles."""

        def act(seen):
            partner = int(seen[9:].argmax())
            shift = number + partner + ((number, partner) == (0, 2))
            return FixedCode(code=[(message + shift) % 4 for message in range(4)]).act(seen)

        return act

    env = netcomm_env.make("ring-v0", n_agents=4, see_partner=True)
    env.reset(seed=0)
    found = netcomm_env.probe(env, {f"agent_{number}": speaker_of(number) for number in range(4)})
    expected = np.ones((4, 4))
    expected[0, 2] = expected[2, 0] = 0
    np.testing.assert_allclose(found.cross_play, expected, atol=1e-9)
    assert found.metrics()["channel_gain"] == pytest.approx(0.75, abs=0.016)  # Three standard errors of 6,400 rounds.
    assert found.metrics()["causal_influence"] == pytest.approx(2, abs=0.02)


def test_a_subclass_may_give_the_payoffs_another_default():
    class StagHunt(Coordination):
        n_actions, payoffs = 2, ((4, 0), (3, 2))

    simulation = netcomm_env.simulation.Simulation(Config.for_pair(StagHunt()))
    simulation.reset(0)
    simulation.step(np.zeros(1, int))
    assert (simulation.step(np.zeros(1, int)) == 4).all()


def test_the_reward_with_no_channel_is_not_understated_where_agents_see_their_partner():
    def text(**options):
        env = netcomm_env.make("ring-v0", n_agents=4, **options)
        env.reset(seed=0)
        return " ".join(env.game.notes(netcomm_env.History(np.zeros(0, env.game.log_dtype), [env.graph])))

    assert "with no channel" in text()
    assert "with no channel" not in text(see_partner=True)  # An action for each partner and role earns nearly 1.
