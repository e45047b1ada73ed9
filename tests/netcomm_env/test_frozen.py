"""Tests of frozen agents, on cases whose true values are known."""

import math

import networkx as nx
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary
from signalling import Signalling

import baselines
import netcomm_env
from baselines.planning import make_plan
from baselines.runs.loop import new_trainer
from netcomm_env.evaluation.teams import Team
from netcomm_env.games.referential import Referential
from pattern_env.metrics import topographic_similarity

QUICK = {"curve_points": 1, "test_points": 0}


def test_the_probed_sample_does_not_favour_the_first_community():
    """Four communities, each with a perfect code of its own. The exact cross-play follows from the graph."""

    class Player:
        def __init__(self, shift):
            self.shift = shift

        def code(self, objects):
            return np.stack([(objects[..., :8].argmax(-1) + self.shift) % 8, objects[..., 8:].argmax(-1)], axis=-1)

        def act_batch(self, seen):
            if seen.shape[1] == 12:  # A speaker.
                return self.code(seen)
            heard = seen[:, :16].reshape(-1, 1, 2, 8).argmax(-1)
            return (self.code(seen[:, 16:].reshape(-1, 5, 12)) == heard).all(-1).argmax(-1)

        def act(self, seen):
            return self.act_batch(seen[None])[0]

    options = {"n_agents": 100, "n_communities": 4, "within_probability": 0.3, "between_probability": 0.02}
    errors = []
    for seed in range(5):
        env = netcomm_env.make("referential-communities-v0", graph_seed=seed, **options)
        env.reset(seed=seed)
        graph = env.unwrapped.graph
        side = nx.get_node_attributes(graph, "community")
        policies = {f"{role}_{node}": Player(side[node]) for node in graph for role in ("speaker", "listener")}
        found = netcomm_env.probe(env, policies, rounds=10).metrics()
        together = np.mean([side[one] == side[other] for one, other in nx.non_edges(graph)])
        exact = together + (1 - together) * found["cross_play_between_communities"]
        errors.append(found["cross_play_strangers"] - exact)
    assert abs(np.mean(errors)) < 0.05, np.round(errors, 3)


def test_the_control_of_a_game_with_its_own_transmit_is_refused():
    class Lossy(Signalling):
        def transmit(self, turn, rounds):
            return np.where(rounds.draws("loss", 1)[:, 0] < 0.05, 0, rounds.actions[turn])

    netcomm_env.register("case-lossy", Lossy)
    with pytest.raises(ValueError, match="Lossy.transmit ignores message_noise"):
        baselines.train_with_control("case-lossy-v0", "tabular-q", rounds=4000, **QUICK)


@pytest.mark.parametrize(("algo", "n_agents", "truth"), [("random", 100, 0), ("fixed-code", 1000, 1)])
def test_greedy_consistency_is_right_or_withheld_in_a_large_population(algo, n_agents, truth):
    run = baselines.train("ring-v0", algo, n_agents=n_agents, rounds=3000, **QUICK)
    value = run.metrics["greedy_speaking_consistency"]
    assert math.isnan(value) or abs(value - truth) < 0.1


def test_metrics_and_log_do_not_overflow_with_narrow_action_types(tmp_path):
    class Gifts(Signalling):
        messages = ()

        def observe(self, turn, rounds):
            return rounds["state"]

        def action_space(self, role):
            return MultiBinary(1)

        def rewards(self, rounds):
            rounds["pot"] = pot = 100 * (rounds.actions[0] + rounds.actions[1])[:, 0]
            return pot, pot

        def metrics(self, rounds):
            return {"pot": np.mean(100 * (rounds.actions[0] + rounds.actions[1]))}

    netcomm_env.register("case-gifts", Gifts)
    run = baselines.train("case-gifts-v0", "random", rounds=300, out=tmp_path / "run", keep=["log"], **QUICK)
    assert (run.metrics["pot"], set(run.log()["pot"].tolist())) == (pytest.approx(run.metrics["reward"]), {0, 100, 200})


def test_cross_play_uses_the_rules_of_the_present_round():
    class Reversal(Signalling):
        def rewards(self, rounds):
            hit = rounds.actions[1] == (rounds["state"] + (rounds.number >= 3000)) % 3
            return hit, hit

    netcomm_env.register("case-reversal", Reversal)
    metrics = baselines.train("case-reversal-v0", "tabular-q", rounds=9000, **QUICK).metrics
    assert metrics["greedy_reward"] == 1
    assert metrics["cross_play"] > 0.9 and metrics["channel_gain"] > 0.5


@pytest.mark.slow
def test_a_constant_message_has_no_gain_when_some_rounds_end_early():
    class Sometimes(Signalling):
        turns = ("asker", "teller", "asker")
        metrics = netcomm_env.Game.metrics
        messages = (1,)

        def deal(self, rng, count):
            return {"goes_on": rng.random(count) < 0.5}

        def active(self, turn, rounds):
            return rounds["goes_on"] | (turn == 0)

        def observe(self, turn, rounds):
            return rounds.heard[1] if turn == 2 else np.zeros(len(rounds), int)

        def rewards(self, rounds):
            hit = rounds["goes_on"] & (rounds.actions[2] == 2)
            return hit, hit

    netcomm_env.register("case-sometimes", Sometimes)
    policies = {"teller_0": lambda seen: 2, "asker_0": int}
    found = netcomm_env.probe(netcomm_env.make("case-sometimes-v0"), policies).metrics()
    assert (found["channel_gain"], found["causal_influence"]) == pytest.approx((0, 0), abs=0.05)


def test_a_minority_that_has_won_before_its_release_has_a_new_consensus():
    schedule = [{"round": 3000, "commit": range(15), "code": 1}, {"round": 20_000, "release": range(15)}]
    run = baselines.train("naming-clique-v0", n_agents=50, rounds=30_000, first_name=0, schedule=schedule)
    assert (run.metrics["distinct_names"], run.metrics["only_first_name"]) == (1, 0)
    assert not math.isnan(run.metrics["new_consensus_round"])


def test_a_dealt_value_that_would_hide_the_actions_in_a_csv_is_refused():
    class Menu(Signalling):
        def deal(self, rng, count):
            return {"state": rng.integers(3, size=count), "action": rng.integers(100, 200, size=(count, 2))}

    netcomm_env.register("case-menu", Menu)
    with pytest.raises(ValueError, match="column action_0, which a CSV needs"):
        baselines.train("case-menu-v0", "random", rounds=5, **QUICK)


def test_a_message_may_be_a_box_of_bytes():
    class Bytes(Signalling):
        def action_space(self, role):
            return Box(0, 2, (1,), np.uint8) if role == "sender" else Discrete(3)

        def observe(self, turn, rounds):
            return rounds["state"] if turn == 0 else rounds.heard[0][:, 0]

    netcomm_env.check_game(Bytes)


class Agent:
    """Has only what the manual requires."""

    def __init__(self, seat):
        self.seat, self.held = seat, None

    def act(self, observation):
        return int(observation)

    def learn(self, transition):
        pass


def test_an_agent_with_only_act_and_learn_is_tested():
    netcomm_env.register("case-plain", Signalling)
    assert baselines.train("case-plain-v0", Agent, rounds=500, **QUICK).metrics.get("channel_gain", 0) > 0.6


@pytest.mark.slow
def test_deaf_agents_have_no_gain_after_a_short_run():
    class Deaf(Agent):
        explore = True

        def act(self, observation):
            return int(self.seat.rng.integers(3))

    netcomm_env.register("case-deaf", Signalling)
    for seed in range(2):
        assert (
            abs(baselines.train("case-deaf-ring-v0", Deaf, rounds=3000, seed=seed, **QUICK).metrics["channel_gain"])
            < 0.1
        )


@pytest.mark.slow
def test_an_agent_that_remembers_within_a_round_is_tested_as_it_played():
    class Delay(Signalling):
        turns = ("sender", "receiver", "receiver")

        def observe(self, turn, rounds):
            return super().observe(turn, rounds) * (turn < 2)

        def rewards(self, rounds):
            return [rounds.actions[2] == rounds["state"]] * 2

    class Remembering(Agent):
        explore = True

        def act(self, observation):
            self.held = int(observation) if self.held is None else self.held
            return self.held

        def start_round(self):
            self.held = None

    netcomm_env.register("case-delay", Delay)
    metrics = baselines.train("case-delay-v0", Remembering, rounds=3000, **QUICK).metrics
    assert (metrics["reward"], metrics["greedy_reward"]) == (1, 1)


def test_opposed_interests_do_not_cancel():
    class Opposed(Signalling):
        def rewards(self, rounds):
            hit = (rounds.actions[1] == rounds["state"]).astype(float)
            return -hit, hit

    netcomm_env.register("case-opposed", Opposed)
    metrics = baselines.train("case-opposed-v0", Agent, rounds=500, **QUICK).metrics
    assert (metrics.get("sender_reward"), metrics.get("receiver_reward")) == (-1, 1)
    assert metrics["receiver_channel_gain"] > 0.6


def test_a_bundled_game_may_be_given_other_rewards():
    class Doubled(Referential):
        def rewards(self, rounds):
            return [2 * reward for reward in super().rewards(rounds)]

    netcomm_env.register("case-doubled", Doubled)
    assert baselines.train("case-doubled-v0", "random", rounds=500, **QUICK).metrics["reward"] == pytest.approx(
        0.4, abs=0.1
    )


def test_a_fixed_pair_has_a_cross_play():
    found = netcomm_env.probe(netcomm_env.make("signalling-v0"), int).metrics()
    assert found == pytest.approx({"cross_play": 1, "channel_gain": 2 / 3, "causal_influence": np.log2(3)}, abs=0.018)


@pytest.mark.parametrize("period", [2, 3])
def test_a_message_that_follows_from_memory_alone_keeps_its_whole_gain(period):
    class Counted(Signalling):
        deal = netcomm_env.Game.deal

        def new_memory(self, count):
            return {"played": np.zeros(count, int)}

        def start(self, rounds):
            rounds["state"] = rounds.memory["played"][rounds.seats[:, 0]] % period

        def rewards(self, rounds):
            rounds.memory["played"][rounds.seats] += 1
            return super().rewards(rounds)

    netcomm_env.register(f"case-counted-{period}", Counted, on_graphs=False)
    env = netcomm_env.make(f"case-counted-{period}-v0")
    gains = [netcomm_env.probe(env, Echo(), rounds=192, seed=seed).metrics()["channel_gain"] for seed in range(20)]
    # A seed's standard deviation is about 0.025. A message from the same one of 32 moments would cost 1/32 of the gain.
    assert np.mean(gains) == pytest.approx(1 - 1 / period, abs=0.012)


class Echo:
    act, act_batch = staticmethod(int), staticmethod(np.asarray)


def test_the_fused_engine_plays_on_as_any_team_does():
    schedule = [{"round": 100, "commit": [2], "code": [1, 0, 3, 2]}]
    trainer = new_trainer(make_plan("ring-v0", "dqn", 0, {"rounds": 3000, "message_noise": 0.2, "schedule": schedule}))
    trainer.advance(3000)
    fused, plain = trainer.simulation.fork(), trainer.simulation.fork()
    fused.max_cycles = plain.max_cycles = 10_000
    assert np.array_equal(trainer.play_on(fused, 500), Team.play_on(trainer, plain, 500))
    np.testing.assert_equal(fused.snapshot(), plain.snapshot())


def test_messages_cut_before_their_end_token():
    messages, attributes = [[0], [0, 3], [1], [1, 3], [2, 2, 3]], [[0, 0], [0, 1], [1, 0], [1, 1], [2, 1]]
    egg = {"meaning_distance": "hamming", "message_distance": "relative_edit", "max_pairs": None}
    for size in (4, None):
        assert topographic_similarity(messages, attributes, vocab_size=size, **egg) == pytest.approx(0.863331695)
    with pytest.raises(ValueError, match="vocab_size=8 if it ends a message"):
        topographic_similarity([*messages[1:], [8]], attributes)
