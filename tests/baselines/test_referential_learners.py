"""Runs of the referential game's learners, on the stacked trainer."""

import json

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

import netcomm_env
from baselines import load, train
from baselines.catalog import default_algo
from baselines.learners.referential import LI_AND_BOWLING, Sizes
from baselines.planning import make_plan
from baselines.runs.divergence import Diverged
from baselines.runs.loop import new_trainer
from netcomm_env import registry
from netcomm_env.games.referential import Referential

TINY = {"hidden_sizes": (8,), "batch_size": 10, "curve_points": 2, "keep": ["checkpoint"]}
EASY = {"attributes": (3, 3), "n_candidates": 3, "hidden_sizes": (32,), "batch_size": 50, "learning_rate": 0.005}


def trainer_of(id="referential-v0", algo="reinforce", seed=0, **options):
    return new_trainer(make_plan(id, algo, seed, {"hidden_sizes": (8,), "batch_size": 10, "rounds": 10_000, **options}))


def changed(before, after):
    """Return the agents whose weights differ."""
    return {key.split("/")[0] for key in before if not np.array_equal(before[key], after[key])}


def success(algo="reinforce", id="referential-v0", updates=200, **options):
    options = EASY | options
    rounds = updates * options["batch_size"] * options.get("n_agents", 1)
    return train(id, algo, rounds=rounds, curve_points=1, **options).metrics["success"]


class Own(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.speaks, units = sizes.role == "speaker", sizes.hidden_sizes[0]
        self.register_buffer("projection", torch.randn(sizes.n_features, units))
        self.read, self.out = (
            nn.Linear(sizes.n_symbols, units),
            nn.Linear(units, sizes.n_outputs if self.speaks else units),
        )

    def encode(self, tokens):
        return self.read(tokens).sum(1)

    def forward(self, first, second):
        if self.speaks:
            return self.out((first @ self.projection + self.encode(second)).tanh())
        return (second @ self.projection * self.out(self.encode(first).tanh())[:, None]).sum(2)


class OwnRecurrent(Own):
    """`torch.vmap` cannot batch this one."""

    def __init__(self, sizes):
        super().__init__(sizes)
        self.read = nn.LSTM(sizes.n_symbols, sizes.hidden_sizes[0], batch_first=True)

    def encode(self, tokens):
        return self.read(tokens)[0][:, -1]


def test_reinforce_is_this_games_default_alone():
    assert default_algo(Referential) == "reinforce"
    assert default_algo(registry.find("ring-v0")[1].game) == "dqn"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "network"),
    [("reinforce", "lstm"), ("reinforce", "transformer"), ("reinforce", Own), ("gumbel", "gru"), ("gumbel", "mlp")],
)
def test_a_pair_learns_and_does_not_when_muted(algo, network):
    assert success(algo, network=network, updates=400 if network == "lstm" else 200) > 0.8
    assert success(algo, network=network, message_noise=1.0, updates=100) < 0.4  # Chance is a third.


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["reinforce", "gumbel"])
def test_a_pair_learns_to_reconstruct_and_does_not_when_muted(algo):
    options = {"task": "reconstruct", "n_candidates": 5, "network": "mlp", "updates": 400}
    assert success(algo, **options) > 0.6
    assert success(algo, **options, message_noise=1.0) < 0.2  # Chance is a ninth.


@pytest.mark.slow
def test_a_clique_learns_and_does_not_when_muted():
    assert success(id="referential-clique-v0", n_agents=6, updates=400) > 0.8
    assert success(id="referential-clique-v0", n_agents=6, updates=100, message_noise=1.0) < 0.4


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["reinforce", "gumbel"])
def test_a_cost_shortens_messages(algo):
    options = EASY | {"network": "mlp", "message_length": 4, "length_cost": 0.1}
    metrics = train("referential-v0", algo, rounds=25_000, curve_points=1, **options).metrics
    assert metrics["message_length"] < 2.5 and metrics["success"] > 0.7


def test_agents_and_populations_share_no_first_weights_and_the_seed_decides_them():
    trainer = trainer_of("referential-ring-v0", n_agents=3, populations=2)
    assert all(len(stack.weights.unique(dim=0)) == 6 for stack in trainer.stacks)
    alone = trainer_of("referential-ring-v0", n_agents=3, seed=1).weights()
    assert not changed(alone, {key: array[1] for key, array in trainer.weights().items()})


def test_each_population_is_listed_and_loaded_agents_play_as_they_were_tested(tmp_path):
    run = train("referential-v0", "reinforce", rounds=4000, populations=3, curve_points=1, out=tmp_path, **EASY)
    listed = [each["success"] for each in run.summary["populations"]]
    assert len(set(listed)) == 3
    assert run.metrics["success"] == pytest.approx(np.mean(listed))
    game, agents = Referential(attributes=(3, 3), n_candidates=3), load(tmp_path)
    dealt = game.deal(np.random.default_rng(0), 20_000)
    for population, expected in enumerate(listed):
        speaker, listener = (agents[name].in_population(population) for name in ("speaker_0", "listener_0"))
        seen = game.listener_view(speaker.act_batch(game.table.features[dealt["target"]]), dealt["candidates"])
        assert (listener.act_batch(seen) == dealt["answer"]).mean() == pytest.approx(expected, abs=0.03)
    netcomm_env.play(netcomm_env.make("referential-v0", attributes=(3, 3), n_candidates=3), agents)


def test_only_agents_that_the_pairing_brings_together_learn():
    def pairing(graph, rng, count):
        return np.zeros(count, int), np.full(count, 2)

    trainer = trainer_of("referential-clique-v0", n_agents=4, pairing=pairing)
    before = trainer.weights()
    trainer.advance(200)
    assert changed(before, trainer.weights()) == {"speaker_0", "listener_2"}
    assert trainer.stacks[0].steps.tolist() == [5, 0, 0, 0]


def test_frozen_agents_and_those_with_no_rate_keep_their_weights():
    options = {"n_agents": 3, "frozen": {"speaker_0": 0, "listener_1": 305}, "learning_rates": {"listener_2": 0}}
    trainer = trainer_of("referential-ring-v0", **options)
    first = trainer.weights()
    trainer.advance(305)
    second, position = trainer.weights(), trainer.position
    trainer.advance(900)
    assert position == 305
    assert changed(first, second) == {"speaker_1", "speaker_2", "listener_0", "listener_1"}
    assert changed(second, trainer.weights()) == {"speaker_1", "speaker_2", "listener_0"}


@pytest.mark.parametrize(("resets", "speakers_steps"), [(False, 6), (True, 1)])
def test_a_newcomer_has_new_weights_and_a_new_optimizer(resets, speakers_steps):
    schedule = [{"round": 50, "replace": ["listener_0"]}]
    trainer = trainer_of(schedule=schedule, reset_optimizers=resets, learning_rate=1e-4)
    first = [stack.weights.clone() for stack in trainer.stacks]
    trainer.advance(60)
    moved = [float((stack.weights - old).abs().max()) for stack, old in zip(trainer.stacks, first, strict=True)]
    assert moved[0] < 1e-3 and moved[1] > 0.1
    assert [stack.steps.item() for stack in trainer.stacks] == [speakers_steps, 1]


@pytest.mark.slow
def test_a_frozen_speaker_teaches_a_new_listener(tmp_path):
    train("referential-v0", "reinforce", rounds=20_000, curve_points=1, out=tmp_path / "first", **EASY)
    teaching = {"frozen": ["speaker_0"], "schedule": [{"round": 0, "replace": ["listener_0"]}], "curve_points": 5}
    run = train(
        "referential-v0",
        "reinforce",
        rounds=5000,
        start_from=tmp_path / "first",
        out=tmp_path / "second",
        **EASY,
        **teaching,
    )
    assert changed(*(load_file(tmp_path / name / "weights.safetensors") for name in ("first", "second"))) == {
        "listener_0"
    }
    assert run.curves["success"][-1] > 0.8


def test_start_from_refuses_another_network(tmp_path):
    train("referential-v0", "reinforce", rounds=10, network="mlp", out=tmp_path, **TINY)
    with pytest.raises(ValueError, match="do not fit this network"):
        train("referential-v0", "reinforce", rounds=10, start_from=tmp_path, **TINY)


def test_weights_that_are_not_finite_stop_a_run_even_if_a_newcomer_would_hide_them():
    trainer = trainer_of(schedule=[{"round": 20, "replace": [0]}])
    trainer.stacks[1].weights[0, 0] = np.nan
    with pytest.raises(Diverged, match="_0 diverged"):
        trainer.advance(40)


@pytest.mark.parametrize("algo", ["reinforce", "gumbel"])
def test_own_modules_train_alike_in_one_call_and_one_by_one(algo):
    trainers = [trainer_of("referential-ring-v0", algo, n_agents=3, network=Own) for _ in range(2)]
    first = trainers[0].weights()
    for trainer, batches in zip(trainers, [True, False], strict=True):
        for stacked in (stack.network.named("")._stacked for stack in trainer.stacks):
            assert stacked._batches
            stacked._batches = batches
        trainer.advance(90)
    for key, array in trainers[0].weights().items():
        np.testing.assert_allclose(array, trainers[1].weights()[key], atol=1e-4)
        assert not key.endswith("projection") or np.array_equal(array, first[key])
    assert changed(first, trainers[0].weights())
    assert not np.array_equal(first["speaker_0/projection"], first["speaker_1/projection"])


def test_an_own_module_is_recorded_as_code_and_its_weights_fit_it(tmp_path):
    before = torch.get_rng_state()
    options = TINY | {"n_agents": 3, "rounds": 90, "network": OwnRecurrent}
    for name in ("first", "second"):
        train("referential-ring-v0", "reinforce", out=tmp_path / name, **options)
    assert torch.equal(before, torch.get_rng_state())
    first, second = (load_file(tmp_path / name / "weights.safetensors") for name in ("first", "second"))
    assert not changed(first, second)
    assert "$code" in json.loads((tmp_path / "first" / "config.json").read_text())["settings"]["network"]
    with pytest.raises(ValueError, match="pass `network` again"):
        load(tmp_path / "first")
    with pytest.raises(ValueError, match="pass the `network` that it was trained with"):
        load(tmp_path / "first", network=Own)
    loaded = load(tmp_path / "first", network=OwnRecurrent)["speaker_1"].state()
    assert loaded and all(np.array_equal(array, first[f"speaker_1/{name}"]) for name, array in loaded.items())
    state = {key.split("/")[1]: torch.tensor(array) for key, array in first.items() if key.startswith("speaker_1/")}
    OwnRecurrent(Sizes.of(Referential(), "speaker", (8,))).load_state_dict(state)


def altered(change):
    class Altered(Own):
        def forward(self, first, second):
            return change(super().forward(first, second))

    return Altered


class Unregistered(Own):
    def __init__(self, sizes):
        super().__init__(sizes)
        self.shift = torch.randn(sizes.n_outputs)

    def forward(self, first, second):
        return super().forward(first, second) + self.shift


SHARED = {role: Own(Sizes.of(Referential(), role, (8,))) for role in ("speaker", "listener")}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"network": altered(lambda logits: logits[:, :5])}, r"speaker.* shape \(40, 8\), not shape \(40, 5\)"),
        ({"network": altered(lambda logits: (logits, None))}, "not a tuple"),
        ({"network": altered(torch.detach)}, "no gradient"),
        ({"network": altered(nn.functional.dropout)}, "set dropout to 0"),
        ({"network": altered(lambda logits: logits - logits.mean(0))}, "BatchNorm"),
        ({"network": Own, "task": "reconstruct"}, r"listener.* shape \(40, 12\)"),
        ({"network": lambda sizes: nn.Linear(12, 8)}, "is given tensors of shapes"),
        ({"network": lambda sizes: nn.ReLU()}, "no parameters"),
        ({"network": lambda sizes: nn.LazyLinear(8)}, "lazy"),
        ({"network": lambda sizes: None}, "must be a torch.nn.Module"),
        ({"network": lambda: None}, "must take one argument"),
        ({"network": lambda sizes: SHARED[sizes.role]}, "same layers at each call"),
        ({"network": Unregistered}, "register_buffer"),
        ({"network": "lsmt"}, "did you mean 'lstm'"),
        ({"network": "transformer", "hidden_sizes": (30,)}, "multiples of 4"),
        ({"hidden_sizes": ()}, "at least one layer"),
        ({"batch_size": 32}, "multiple of the 5 samples"),
        ({"populations": 100_000, "hidden_sizes": (64,)}, "GB"),
        ({"device": "nowhere"}, "try cpu"),
    ],
)
def test_what_cannot_work_is_refused_before_training(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train("referential-v0", "reinforce", rounds=100, out=tmp_path, **({"hidden_sizes": (8,)} | options))
    assert not (tmp_path / "config.json").exists()


def test_the_published_recipe_can_be_given_as_flags(command, tmp_path):
    flags = []
    for name, value in LI_AND_BOWLING.items():
        flags += [f"--{name.replace('_', '-')}", *np.atleast_1d(value)]
    status, _, errors = command(
        "train", "referential-v0", "--algo", "reinforce", "--rounds", 200, "--out", tmp_path, *flags
    )
    assert status == 0, errors
    settings = json.loads((tmp_path / "config.json").read_text())["settings"]
    assert {name: settings[name] for name in LI_AND_BOWLING} == {**LI_AND_BOWLING, "hidden_sizes": [100]}
