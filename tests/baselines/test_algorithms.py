"""`baselines.Algorithm`: a user's own, and the bundled ones on a user's game."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import own_games  # noqa: F401
import pytest
import signalling
import torch
from gymnasium.spaces import Box, Dict, Discrete
from safetensors.numpy import load_file
from torch import nn
from torch.distributions import Categorical

import baselines
import netcomm_env
from baselines import catalog, train
from baselines.agent import grouped
from baselines.folders.files import contents
from baselines.planning import make_plan
from baselines.runs.loop import new_trainer
from baselines.trainers.stacked import StackedTrainer
from netcomm_env.games.referential import Referential

MANUAL = (Path(__file__).parents[2] / "docs" / "own-algorithm.md").read_text()
PROGRAM = re.search(r"```python\n(# actor_critic.py\n.*?)```", MANUAL, re.S)[1]
exec("\n" + PROGRAM, NAMES := {"__name__": __name__})  # The blank line tells it from the file that some tests save.
ActorCritic = NAMES["ActorCritic"]
QUICK = {"curve_points": 1, "test_points": 0, "window": 50, "keep": ["checkpoint", "log"]}
RING = "signalling-ring-v0"


class Shown(signalling.Signalling):
    """The receiver sees a Dict with a coin in it, and the message only if that fell heads or `hides` is off."""

    hides: bool = False

    def observation_space(self, role):
        return Dict(coin=Discrete(2), heard=Discrete(3)) if role == "receiver" else Discrete(3)

    def deal(self, rng, count):
        return {"state": rng.integers(3, size=count), "coin": rng.integers(2, size=count)}

    def observe(self, turn, rounds):
        if not turn:
            return rounds["state"]
        return {"coin": rounds["coin"], "heard": rounds.heard[0] * (rounds["coin"] if self.hides else 1)}


class Counting(netcomm_env.Game):
    """A has three turns, and skips the second on heads. What it sees is one array, which the game changes in place."""

    turns = ("a", "b", "a", "a")
    one_agent_per_node = True

    def observation_space(self, role):
        return Box(0, 9, (1,))

    def action_space(self, role):
        return Discrete(4)

    def deal(self, rng, count):
        return {"first": rng.integers(4, size=(count, 1)), "coin": rng.integers(2, size=count)}

    def start(self, rounds):
        rounds["count"] = rounds["first"].astype(np.float32)

    def after_turn(self, turn, rounds):
        rounds["count"] += 1

    def active(self, turn, rounds):
        return rounds["coin"] == 0 if turn == 2 else None

    def observe(self, turn, rounds):
        return rounds["count"]

    def rewards(self, rounds):
        return rounds.actions[3] == rounds["first"][:, 0], rounds.actions[1] == 0


class Aiming(signalling.Signalling):
    """The receiver's action is continuous."""

    def action_space(self, role):
        return Box(0, 2, (1,)) if role == "receiver" else Discrete(3)

    def rewards(self, rounds):
        return [1 - np.abs(rounds.actions[1][:, 0] - rounds["state"])] * 2

    def metrics(self, rounds):
        return {"success": np.mean(rounds.actions[1][:, 0].round() == rounds["state"])}


class Generous(Referential):
    def rewards(self, rounds):
        return 3 * np.asarray(super().rewards(rounds), float) - 1


for name, game in {"shown": Shown, "aiming": Aiming, "counting": Counting, "generous": Generous}.items():
    netcomm_env.register(name, game)


class Cell(nn.Module):
    def __init__(self, seat):
        super().__init__()
        self.cell, self.out = nn.RNNCell(seat.n_features, 8), nn.Linear(8, int(seat.action_space.n))

    def forward(self, features, state):
        state = self.cell(features, state)
        return self.out(state), state


class Recurrent(baselines.Algorithm):
    def make_network(self, seat):
        return Cell(seat)

    def step(self, turn):
        state = turn.earlier[-1].kept["state"] if turn.earlier else torch.zeros(len(turn), 8)
        logits, turn.kept["state"] = turn.network(turn.features, state)
        return logits

    def act(self, turn):
        logits = turn.kept["logits"] = self.step(turn)
        noise = torch.tensor(np.random.gumbel(size=logits.shape))  # noqa: NPY002
        return (logits + turn.explore * noise).argmax(1)

    def loss(self, turns):
        for turn in turns:
            logits = self.step(turn)
            turn.report(drift=(logits - turn.kept["logits"]).abs(), number=turn.number)
            yield nn.functional.cross_entropy(logits, turn.actions, reduction="none") * turn.returns


def trainer_of(id, algo=ActorCritic, **options):
    return new_trainer(make_plan(id, algo, 0, {"rounds": 10_000, **options}))


def changed(before, after):
    """Return the agents whose weights differ."""
    return {key.split("/")[0] for key in before if not np.array_equal(before[key], after[key])}


def turns_of(id, **options):
    """Return the turns that `loss` is given in the first update, and its rounds."""
    seen = []

    class Spy(ActorCritic):
        def loss(self, turns):
            seen[:] = turns
            return super().loss(turns)

    trainer = trainer_of(id, Spy, **options)
    trainer.advance(1)
    return seen, trainer.log[: trainer.position]


@pytest.mark.parametrize(
    ("id", "algo", "options"),
    [
        ("signalling-v0", ActorCritic, {}),
        ("signalling-v0", "ppo", {"critic": "central"}),
        ("signalling-v0", "reinforce", {"samples": 5}),
        ("signalling-v0", "batched-dqn", {"batch_size": 40, "replay_size": 64, "learning_rate": 0.01}),
        ("shown-v0", "gumbel", {}),
        ("aiming-v0", "ppo", {}),
        (RING, "ppo", {"share_weights": True, "batch_size": 5}),
    ],
)
def test_it_learns_and_does_not_when_muted(id, algo, options):
    def success(**more):
        return train(id, algo, curve_points=1, **options, **more).metrics["greedy_success"]

    assert success(rounds=8000) > 0.6  # Two states of three.
    assert success(rounds=2000, message_noise=1.0) < 0.4


@pytest.mark.parametrize("algo", ["ppo", "reinforce", "gumbel"])
def test_a_subclass_of_a_bundled_game_gets_its_presets_and_its_own_reward(algo):
    options = {"attributes": (3,), "n_candidates": 3, "network": "mlp", "learning_rate": 0.02, "curve_points": 1}
    metrics = train("generous-v0", algo, rounds=4000, **options).metrics
    assert metrics["success"] > 0.75 and metrics["muted_success"] < 0.4
    assert metrics["reward"] == pytest.approx(3 * metrics["success"] - 1)


@pytest.mark.parametrize("options", [{"n_agents": 30, "batch_size": 8}, {"n_agents": 30, "batch_size": 1}])
def test_training_equals_a_plain_loop_with_an_adam_for_each_agent(options):
    trainer = trainer_of("signalling-scale-free-v0", learning_rates={"sender_3": 0.05}, **options)
    networks, optimizers, idle = {}, {}, 0
    for name, state in grouped(trainer.weights()).items():
        networks[name] = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 4))
        networks[name].load_state_dict({key: torch.tensor(array) for key, array in state.items()})
        optimizers[name] = torch.optim.Adam(networks[name].parameters(), 0.05 if name == "sender_3" else 0.01)
    for _ in range(3):
        start = trainer.position
        trainer.advance(start + 1)
        log = trainer.log[start : trainer.position]
        for turn, (role, seen) in enumerate({"sender": "state", "receiver": "heard_0"}.items()):
            idle += 30 - len(set(log[role]))
            for node in set(log[role]):
                rows, name = log[log[role] == node], f"{role}_{node}"
                out = networks[name](torch.eye(3)[rows[seen].tolist()])
                policy, advantage = (
                    Categorical(logits=out[:, 1:]),
                    torch.tensor(rows[f"{role}_reward"].tolist()) - out[:, 0],
                )
                log_prob = policy.log_prob(torch.tensor(rows[f"action_{turn}"].tolist()))
                optimizers[name].zero_grad()
                losses = advantage**2 - log_prob * advantage.detach() - 0.05 * policy.entropy()
                (losses.sum() / options["batch_size"]).backward()
                optimizers[name].step()
    assert idle or options["batch_size"] > 1
    for name, state in grouped(trainer.weights()).items():
        for key, expected in networks[name].state_dict().items():
            np.testing.assert_allclose(state[key], expected, atol=2e-4)


@pytest.mark.parametrize("algo", ["ppo", "reinforce", "gumbel", "batched-dqn"])
def test_a_pair_owes_nothing_to_pairs_that_it_never_meets(algo):
    trainers = [trainer_of(RING, algo, n_agents=3, self_play=1, **more) for more in ({}, {"learning_rates": {1: 0.5}})]
    for trainer in trainers:
        trainer.advance(600)
    assert changed(*(trainer.weights() for trainer in trainers)) == {"sender_1", "receiver_1"}


def test_frozen_and_committed_agents_keep_their_weights_and_their_choices():
    schedule = [{"round": 0, "commit": [0], "code": [2, 2, 2, 2]}]
    trainer = trainer_of("ring-v0", n_agents=3, batch_size=10, schedule=schedule, frozen=[1])
    first = trainer.weights()
    trainer.advance(60)
    assert changed(first, trainer.weights()) == {"agent_2"}

    trainer = trainer_of("signalling-v0", frozen=["sender_0"])
    trainer.advance(200)
    log = trainer.log[:200]
    assert log["action_0"].tolist() == trainer.copy_of_agents()["sender_0"].act_batch(log["state"]).tolist()
    assert len(set(log["action_1"][:50])) == 3


EVENTS = [{"round": 53, "replace": [1]}, {"round": 130, "graph": "ring-v0", "replace": [2]}]


@pytest.mark.parametrize(
    ("id", "algo", "options"),
    [
        ("signalling-scale-free-v0", ActorCritic, {"schedule": EVENTS, "frozen": {"sender_0": 77}, "samples": 2}),
        ("ring-v0", ActorCritic, {"schedule": EVENTS, "populations": 2, "epochs": 2}),
        (
            RING,
            "batched-dqn",
            {"schedule": EVENTS, "memory": 8, "populations": 2, "rewire": "drop-failed", "rewire_every": 50},
        ),
        ("counting-ring-v0", Recurrent, {}),
    ],
)
def test_a_run_that_is_interrupted_or_extended_ends_as_an_unbroken_one(id, algo, options, tmp_path, monkeypatch):
    options = QUICK | {"n_agents": 6, "batch_size": 4, **options}
    whole = train(id, algo, rounds=250, out=tmp_path / "whole", **options)
    train(id, algo, rounds=141, out=tmp_path / "parts", **options)  # It ends within an update.

    def advance(self, until, real=StackedTrainer.advance):
        if self.position > 170:
            raise KeyboardInterrupt
        real(self, self.position + 1)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("baselines.runs.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr(StackedTrainer, "advance", advance)
        train(id, algo, rounds=250, out=tmp_path / "parts", resume=True)
    parts = train(id, algo, out=tmp_path / "parts", resume=True, keep=["log"])
    assert not changed(*(load_file(run.folder / "weights.safetensors") for run in (whole, parts)))
    np.testing.assert_equal(parts.log(), whole.log())
    np.testing.assert_equal(parts.metrics, whole.metrics)


def test_a_callback_gets_the_agents_and_stops_the_run_with_them(tmp_path):
    seen = {}

    def stop(progress):
        seen.update(progress.agents["sender_0"].state())
        progress.stop()

    run = train("signalling-v0", ActorCritic, rounds=400, callback=stop, out=tmp_path, **QUICK | {"curve_points": 4})
    assert run.summary["rounds"] == len(run.log()["state"]) == 100
    np.testing.assert_equal(baselines.load(tmp_path, ActorCritic)["sender_0"].state(), seen)


def test_a_test_has_a_deal_for_each_round_whatever_the_samples():
    trainer = trainer_of("signalling-v0", samples=10)
    trainer.advance(50)
    with trainer.frozen(final=True) as (simulation, team):
        tested = team.play_on(simulation.fork(), 50)["state"]
    assert not np.ptp(trainer.log["state"][:50].reshape(5, 10), axis=1).any()
    assert np.ptp(tested.reshape(5, 10), axis=1).all()


def test_a_recurrent_state_is_the_same_in_training_in_tests_and_in_loaded_agents(tmp_path):
    society = {"n_agents": 3}
    run = train("counting-ring-v0", Recurrent, rounds=150, learning_rate=0.2, out=tmp_path, **society, **QUICK)
    assert run.curves["learner/drift"][-1] < 1e-5 and run.curves["learner/number"][-1] == 1.5

    states = []

    class Noting(Recurrent):
        def act(self, turn):
            actions = super().act(turn)
            states.extend(turn.kept["state"] if turn.number == 3 else ())
            return actions

    trainer = trainer_of("counting-ring-v0", Noting, **society)
    trainer.start_from(grouped(load_file(tmp_path / "weights.safetensors")))
    states.clear()
    with trainer.frozen(final=True) as (simulation, team):
        team.play(simulation.fork(), 40)
    list(
        netcomm_env.play(
            netcomm_env.make("counting-ring-v0", max_cycles=40, **society), trainer.copy_of_agents(), seed=0
        )
    )
    torch.testing.assert_close(states[:40], states[40:])


def test_turns_show_what_was_seen_then_and_skipped_ones_are_blank():
    turns, log = turns_of("counting-ring-v0", n_agents=2)
    first, plays = log["first"][:, 0], log["coin"] == 0
    assert [turn.features[:, 0].tolist() for turn in turns] == np.array(
        [first, first + 1, (first + 2) * plays, first + 3]
    ).tolist()
    assert turns[2].active.tolist() == plays.tolist()
    assert [[each.number for each in turn.earlier] for turn in turns] == [[], [], [0], [0, 2]]
    assert turns[1].agents.tolist() == log["b"].tolist() and turns[3].returns.tolist() == log["a_reward"].tolist()


def test_the_loss_of_a_skipped_turn_is_dropped():
    class OnlySkipped(ActorCritic):
        def loss(self, turns):
            return [loss * ~turn.active for turn, loss in zip(turns, super().loss(turns), strict=True)]

    trainer = trainer_of("counting-ring-v0", OnlySkipped, n_agents=2)
    first = trainer.weights()
    trainer.advance(200)
    assert not changed(first, trainer.weights())


@pytest.mark.parametrize("hides", [False, True])
def test_a_gradient_passes_only_through_tokens_that_arrive_and_are_shown(hides):
    (said, heard), log = turns_of("shown-v0", hides=hides, message_noise=0.5, batch_size=200)
    assert heard.observations["coin"].tolist() == log["coin"].tolist()
    chances = torch.rand(200, 3, requires_grad=True)
    features = heard.hearing(said, chances)
    assert torch.equal(features, heard.features)
    (features * torch.arange(5)).sum().backward()
    passes = log["heard_0"] == log["action_0"]
    if hides:  # A 0 that is shown looks like one that is not.
        passes &= (log["coin"] == 1) & (log["heard_0"] != 0)
    assert chances.grad.tolist() == (passes[:, None] * [2, 3, 4]).tolist()


def test_gumbel_refuses_a_game_in_which_it_cannot_find_the_message():
    with pytest.raises(ValueError, match='under "heard"'):
        train("asking-v0", "gumbel")


def test_shared_weights_are_one_network_for_each_role():
    trainer = trainer_of(RING, share_weights=True, n_agents=3, frozen=[f"sender_{node}" for node in range(3)])
    first = trainer.weights()
    trainer.advance(150)
    assert changed(first, weights := trainer.weights()) == {f"receiver_{node}" for node in range(3)}
    assert np.array_equal(weights["receiver_0/0.weight"], weights["receiver_2/0.weight"])


class Scaled(nn.Linear):
    def forward(self, features):
        return self.scale * super().forward(features)


def scaled_by_seat(self, seat):
    layer = Scaled(3, 4)
    layer.scale = 1 + seat.number
    return layer


def ending_in(*layers):
    return lambda self, seat: nn.Sequential(nn.Linear(3, 4), *layers)


@pytest.mark.parametrize(
    ("methods", "options", "cause"),
    [
        ({"act": baselines.Algorithm.act}, {}, "Faulty has no method act"),
        ({"act": lambda self, turn: torch.zeros(len(turn), 1).long()}, {}, r"act gave no action .* shape \(8, 1\)"),
        ({"act": lambda self, turn: torch.full([len(turn)], 2 if turn.explore else 3)}, {}, "3 .*out of range"),
        ({"act": lambda self, turn: turn.kept.update(state=(1, 2))}, {}, r"kept\['state'\] must be one tensor"),
        ({"loss": lambda self, turns: turns[0].returns.mean()}, {}, r"each of the 2 turns a tensor of shape \(8,\)"),
        ({"loss": lambda self, turns: None}, {}, "each of the 2 turns"),
        ({"loss": lambda self, turns: [t.network(t.features) for t in turns]}, {}, r"not \[\(8, 4\)"),
        ({"loss": lambda self, turns: [turn.returns for turn in turns]}, {}, "no gradient for the senders"),
        ({"make_network": ending_in(nn.Softmax(0))}, {}, "mixes its rows"),
        ({"make_network": ending_in(nn.Dropout())}, {}, "set dropout to 0"),
        ({"make_network": lambda self, seat: nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))}, {}, "for BatchNorm"),
        ({"make_network": lambda self, seat: nn.Linear(5, 4)}, {}, r"shapes \(8, 3\), and it failed"),
        ({"make_network": lambda self, seat: nn.Linear(3, 4 + seat.number)}, {}, "other layers"),
        ({"make_network": scaled_by_seat}, {}, "sender_1 differs from the others"),
        ({}, {"share_weights": True, "frozen": ["sender_1"]}, "frozen must treat all its agents alike"),
        ({}, {"share_weights": True, "learning_rates": {0: 0.1}}, "learning_rates must treat"),
        ({}, {"share_weights": True, "schedule": [{"round": 9, "replace": [0]}]}, "newcomer needs weights"),
        ({}, {"samples": 25, "rewire": "drop-failed", "rewire_every": 20}, "multiple of that"),
    ],
)
def test_a_fault_is_named_before_training(methods, options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(RING, type("Faulty", (ActorCritic,), methods), n_agents=3, out=tmp_path / "run", **options)
    assert not contents(tmp_path / "run")


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(catalog, "_learners", dict(catalog._learners))
    (path := tmp_path / "actor_critic.py").write_text(PROGRAM)
    yield path
    sys.modules.pop("actor_critic", None)


def test_the_command_trains_it_with_a_control_and_notices_an_edit(program, command, refusal):
    flags = ["train", "signalling-v0", "--algo", "actor_critic:ActorCritic", "--hidden", 4, "--curve-points", 1]
    flags += ["--keep", "checkpoint", "--out", "run"]
    status, _, errors = command(*flags, "--rounds", 100, "--control")
    assert status == 0, errors
    assert json.loads(Path("run/control/config.json").read_text())["settings"]["hidden"] == 4
    program.write_text(PROGRAM.replace("advantage**2", "advantage**2 * int('two')"))
    del sys.modules["actor_critic"]
    assert "ActorCritic.loss has changed" in refusal(*flags, "--rounds", 200, "--resume")
    with pytest.raises(ValueError, match="invalid literal"):  # An error in a user's code keeps its traceback.
        command(*flags[:-1], "other")


@pytest.mark.slow
def test_it_has_a_name_and_sweeps_and_starts_from_a_run(program):
    baselines.register_learner("mine", import_module("actor_critic").ActorCritic, rounds=100)
    Path("sweep.toml").write_text(
        'env = "signalling-v0"\nalgo = "mine"\nseeds = 1\n[settings]\ncurve_points = 1\n[grid]\nhidden = [2, 3]\n'
    )
    first = baselines.sweep("sweep.toml", "sweep", workers=1, report=False)
    folder = first.read_run(first.rows[1]["run"]).folder
    train("signalling-v0", "mine", hidden=3, seed=5, learning_rate=0, start_from=folder, out="again", **QUICK)
    states = [baselines.load(each)["sender_0"].state() for each in (folder, "again")]
    assert states[0]["0.weight"].shape == (3, 3)
    np.testing.assert_equal(*states)


@pytest.mark.parametrize("id", ["signalling-v0", "pointing-v0", "shown-v0"])
def test_a_users_game_trains_with_ppo_by_default(id):
    run = train(id, rounds=50, **QUICK)
    assert run.config["algo"] == "ppo" and np.isfinite(run.curves["learner/loss"]).all()


@pytest.mark.slow
def test_listing_and_the_default_run_import_no_pytorch(python):
    code = "import sys, baselines.cli; baselines.cli.main(['list']); baselines.train('ring-v0', rounds=100)"
    assert python(f"{code}; print('torch' in sys.modules)").endswith("False")
