"""The rules of `dialogue-v0` and `negotiation-v0`, against cases that are worked by hand."""

import ast
import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from language_tools import first

import baselines
import netcomm_env
from netcomm_env import make, play
from netcomm_env.games import dialogue, negotiation
from netcomm_env.society.topology import TOPOLOGIES
from netcomm_env.wrappers import RecordMetrics

IDS = [f"{game}-{network}" for game in ("dialogue", "negotiation") for network in ("v0", *TOPOLOGIES)]


@pytest.mark.parametrize("module", [dialogue, negotiation])
def test_each_uses_the_public_interface_alone(module):
    nodes = [node for node in ast.parse(Path(module.__file__).read_text()).body if isinstance(node, ast.ImportFrom)]
    [own] = [node for node in nodes if "netcomm" in node.module]
    assert own.module == "netcomm_env" and {name.name for name in own.names} <= {*netcomm_env.__all__}


@pytest.mark.parametrize("id", IDS)
def test_each_id_plays_as_recorded(id, playthrough):
    options = {"graph": nx.petersen_graph()} if "graph" in id else {}
    env, count = RecordMetrics(make(id, max_cycles=4, message_noise=0.3, **options)), itertools.count()

    def policy(seen):
        number = next(count) + int(np.sum(seen["heard"]))
        if "action_mask" not in seen:
            return (number + seen["object"].sum()) % 16
        legal = {key: np.flatnonzero(mask) for key, mask in seen["action_mask"].items() if not isinstance(mask, tuple)}
        return {"message": [number % 10, 1, 2]} | {key: each[number % len(each)] for key, each in legal.items()}

    list(play(env, policy, seed=4))
    playthrough(id, [np.concatenate([np.ravel(column) for _, column in sorted(env.log.items())])])


@pytest.fixture
def brief_tests(monkeypatch):
    """Policies with several turns are tested one round at a time."""
    monkeypatch.setattr("netcomm_env.evaluation.base.PROBED_ROUNDS", 200)
    monkeypatch.setattr("netcomm_env.evaluation.base._TESTED_ROUNDS", 600)


class Asker:
    """Asks for each attribute by its number, and remembers the first answer."""

    def start_round(self):
        self.heard = []

    def act(self, seen):
        self.heard.append(seen["heard"])
        if seen["exchange"] < 2:
            return {"message": dialogue.TASKS[seen["task"]][seen["exchange"]], "first": 0, "second": 0}
        return {"message": 0, "first": self.heard[1], "second": self.heard[2]}


@pytest.mark.slow
def test_a_compositional_code_names_unseen_objects_and_is_at_chance_when_muted(brief_tests):
    agents = {"asker_0": Asker(), "keeper_0": lambda seen: seen["object"][seen["heard"]]}
    env = RecordMetrics(make("dialogue-v0", n_questions=3, n_answers=4))
    list(play(env, agents, seed=0))
    found = env.summary(agents)
    assert found["success"] == found["held_out_success"] == 1
    assert found["muted_success"] == pytest.approx(1 / 16, abs=0.03)  # Three standard errors.


def test_training_and_held_out_objects_are_apart():
    seen, unseen = ({*map(tuple, game.objects)} for game in dialogue.Dialogue().tests().values())
    assert (len(seen), len(unseen), len(seen | unseen)) == (51, 13, 64)
    assert list(dialogue.Dialogue(held_out=0).tests()) == [""]
    with pytest.raises(ValueError, match="none of the 64"):
        make("dialogue-v0", held_out=0, split="held_out")


class Fixed(negotiation.Negotiation):
    def deal(self, rng, count):
        dealt = {"pool": [3, 0, 2], "values": [[4, 9, 1], [2, 0, 5]], "deadline": 4}
        return {name: np.repeat([value], count, axis=0) for name, value in dealt.items()}


netcomm_env.register("fixed-negotiation", Fixed, on_graphs=False)


def move(books=0, balls=0, accept=0):
    return {"accept": accept, "books": books, "hats": 0, "balls": balls, "message": [1, 2, 3]}


@pytest.mark.parametrize(
    ("moves", "prosocial", "rewards", "turns"),
    [
        ([move(3, 0), move(accept=1)], True, [1, 1], 2),
        ([move(3, 0), move(1, 2), move(3, 2, accept=1)], True, [20 / 22, 20 / 22], 3),
        ([move(3, 0), move(1, 2), move(accept=1)], False, [8 / 14, 12 / 16], 3),
        ([move(3, 2), move(), move(3, 2), move(accept=1)], False, [1, 0], 4),
        ([move(3, 0)] * 4, True, [0, 0], 4),
    ],
)
def test_a_negotiation_pays_as_worked_by_hand(moves, prosocial, rewards, turns):
    env = RecordMetrics(make("fixed-negotiation-v0", prosocial=prosocial))
    env.reset(seed=0)
    for action in moves:
        env.step(action)
    assert all(env.terminations.values()) and [*env.rewards.values()] == pytest.approx(rewards)
    assert (env.metrics()["turns"], env.metrics()["agreed"]) == (turns, any(rewards))


@pytest.mark.parametrize("shows", [True, False])
def test_a_negotiator_sees_its_own_values_and_what_is_legal(shows):
    env = make("fixed-negotiation-v0", show_offers=shows)
    env.reset(seed=0)
    for action, cause in [(move(accept=1), "accept"), (move(4), "allows 0, 1, 2, 3$")]:
        with pytest.raises(ValueError, match=cause):
            env.step(action)
    env.step(move(2, 1))
    seen = env.last()[0]
    np.testing.assert_allclose(
        [seen["values"], seen["offer"], seen["heard"]], [[0.2, 0, 0.5], [2 * shows, 0, shows], [1, 2, 3]]
    )


@pytest.mark.slow
def test_negotiators_who_ignore_messages_gain_nothing_from_them(brief_tests):
    def policy(seen):
        wanted = seen["pool"] * (seen["values"] >= 0.5)
        agrees = seen["turn"] > 0 and (seen["offer"] * wanted).sum() <= 2 * seen["turn"]
        return {"accept": int(agrees), **dict(zip(negotiation.ITEMS, wanted, strict=True)), "message": wanted}

    env = RecordMetrics(make("negotiation-v0"))
    list(play(env, policy, seed=0))
    found = env.summary(policy)
    assert found["joint"] == found["muted_joint"] > 0.5
    assert found["channel_gain"] == found["causal_influence"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("id", ["dialogue-v0", "negotiation-v0"])
def test_random_agents_score_the_stated_chance(id):
    run = baselines.train(id, "random", rounds=1, curve_points=1, test_points=0)
    for name, shown in run.summary["key_numbers"].items():
        if shown["chance"]:
            assert run.metrics[name] == pytest.approx(shown["chance"], abs=0.008), name


@pytest.mark.parametrize("id", ["dialogue-v0", "negotiation-v0"])
def test_a_language_model_plays_and_is_reminded_of_the_round_so_far(id):
    prompts = []
    run = baselines.train(id, "language-model", model=lambda p: prompts.append(p) or first(p), rounds=6, recall=0)
    assert run.metrics["unusable_replies"] == 0
    assert "You answered" not in prompts[0] and any("You answered" in prompt for prompt in prompts)
    if id == "dialogue-v0":
        assert [prompt.count("You answered") for prompt in prompts[:7]] == [0, 0, 1, 1, 2, 2, 0]


def test_causal_influence_is_that_of_the_message_that_matters():
    class Greeting(netcomm_env.Game):
        """The receiver greets, which changes nothing. Then the sender tells it one of four states."""

        turns, messages = ("receiver", "sender", "receiver"), (0, 1)

        def observation_space(self, role):
            return Discrete(4)

        def action_space(self, role):
            return Discrete(4)

        def deal(self, rng, count):
            return {"state": rng.integers(4, size=count)}

        def observe(self, turn, rounds):
            return [0 * rounds["state"], rounds["state"], rounds.heard.get(1)][turn]

        def rewards(self, rounds):
            return [rounds.actions[2] == rounds["state"]] * 2

    netcomm_env.register("greeting", Greeting)
    env = netcomm_env.make("greeting-v0")
    found = netcomm_env.probe(env, dict.fromkeys(env.possible_agents, lambda observation: observation))
    assert found.metrics()["causal_influence"] == pytest.approx(2, abs=0.02)
