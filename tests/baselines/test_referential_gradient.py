"""The stacked networks and their gradients, against plain PyTorch."""

import copy

import numpy as np
import pytest
import torch
from baselines.learners.referential.options import NETWORKS, NetworkOptions
from baselines.learners.referential.players import new_network
from torch import nn
from torch.distributions import Categorical
from torch.nn.functional import one_hot

from baselines.learners.referential import LI_AND_BOWLING, Sizes
from baselines.learners.referential.columns import Shown
from baselines.learners.referential.lstm_cell import fused_cell, plain_cell
from baselines.learners.referential.readers import GRU, LSTM
from baselines.planning import make_plan
from baselines.runs.loop import new_trainer
from netcomm_env.games.referential import Referential


def plain_agent(role, state, units=100):
    """Return an agent of PyTorch's own layers with these weights, and views of its parameters by their names there."""
    cell = nn.LSTMCell(8, units)
    if role == "speaker":
        layers = {"see": nn.Linear(12, units), "say": nn.Linear(units, 8)}
    else:
        layers = {"look": nn.Linear(12, units), "answer": nn.Linear(units, units)}
    named = {name: parameter for name, parameter in nn.ModuleDict(layers).named_parameters() if name != "look.bias"}
    named |= {"input_0.weight": cell.weight_ih, "hidden_0.weight": cell.weight_hh}
    named |= {"input_0.bias": cell.bias_ih, "hidden_0.bias": cell.bias_hh}
    assert named.keys() == state.keys()
    for name, parameter in named.items():
        parameter.data = laid_out(name, torch.tensor(state[name])).contiguous()
    return {**layers, "cell": cell}, named


def laid_out(name, array):
    return array.T if name.endswith("_0.weight") else array


def plain_loss(speaker, listener, shown, place, noises):
    """Li and Bowling's objective, one row for each meeting. Each choice is the largest logit under its noise."""
    count = len(shown)
    said = speaker["see"](shown[torch.arange(count), place]), torch.zeros(count, speaker["cell"].hidden_size)
    heard, symbol, policies, choices = None, torch.zeros(count, 8), [], []
    for noise in noises[:2]:
        said = speaker["cell"](symbol, said)
        policies.append(Categorical(logits=speaker["say"](said[0])))
        choices.append((policies[-1].logits + noise).argmax(1))
        symbol = one_hot(choices[-1], 8).float()
        heard = listener["cell"](symbol, heard)
    policies.append(Categorical(logits=(listener["look"](shown) @ listener["answer"](heard[0])[..., None])[..., 0]))
    choices.append((policies[-1].logits + noises[2]).argmax(1))
    reward = (choices[-1] == place).float()
    return -sum(reward * p.log_prob(c) + 0.1 * p.entropy() for p, c in zip(policies, choices, strict=True)).mean()


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("referential-v0", {}),
        ("referential-v0", {"batch_size": 20}),  # Too few meetings to compute once for each object and message.
        ("referential-ring-v0", {"n_agents": 4, "self_play": 0.3, "populations": 2}),
    ],
)
def test_with_li_and_bowlings_settings_the_gradient_is_that_of_a_plain_loop_on_the_same_draws(id, options):
    trainer = new_trainer(make_plan(id, "reinforce", 0, {**LI_AND_BOWLING, **options}))
    game, n_nodes, copies = trainer.game, trainer.config.n_agents, trainer.n_populations
    batch, warm_up = trainer.options.batch_size, 20
    trainer.advance(warm_up * n_nodes * batch)
    agents = {}
    for name, player in trainer.agents.items():
        for population in range(copies):
            state = {key: array[population] if copies > 1 else array for key, array in player.state().items()}
            agents[name, population] = plain_agent(name.split("_")[0], state)

    rng, pairs = copy.deepcopy(trainer.rng), trainer.simulation.society.pairer.pairs(warm_up * n_nodes, n_nodes)
    pairs = pairs.reshape(-1, 2)
    dealt = game.deal(rng, len(pairs) * batch)
    shown = torch.tensor(game.table.features[dealt["candidates"]]).view(len(pairs), batch, 5, 12)
    places = torch.tensor(dealt["answer"]).view(len(pairs), batch)
    noises = [-torch.tensor(rng.random((len(pairs), n, batch), np.float32)).log().neg().log().mT for n in (8, 8, 5)]
    for row, (speaker, listener) in enumerate(pairs):
        players = agents[f"speaker_{speaker}", row % copies][0], agents[f"listener_{listener}", row % copies][0]
        plain_loss(*players, shown[row], places[row], [noise[row] for noise in noises]).backward()

    for stack in trainer.stacks:
        stack.reset_adam(slice(None))
    trainer.advance(trainer.position + 1)
    for role, stack in zip(game.roles, trainer.stacks, strict=True):
        for key, gradients in stack.network.split(stack.means / 0.1).items():  # Adam's first mean is a tenth of it.
            assert gradients.abs().max() > 1e-5
            for row, gradient in enumerate(gradients):
                expected = agents[f"{role}_{row // copies}", row % copies][1][key].grad
                expected = torch.zeros_like(gradient) if expected is None else laid_out(key, expected)
                torch.testing.assert_close(gradient, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("units", [1, 37])
def test_the_fused_cell_has_the_plain_cells_values_and_slopes(units):
    rng = torch.Generator().manual_seed(0)
    entering, carried, kept = (
        3 * torch.randn(2, *shape, generator=rng) for shape in [(3, 4 * units), (5, 4 * units), (5, units)]
    )
    picks, places = (torch.randint(high, (2, 9), generator=rng) for high in (3, 5))
    slopes, results = torch.randn(2, 2, 9, units, generator=rng).unbind(), []
    inputs = [part.requires_grad_() for part in (entering, carried, kept)]
    for cell in (fused_cell, plain_cell):
        outputs = cell(entering, picks, carried, kept, places)
        results.append([*outputs, *torch.autograd.grad(outputs, inputs, slopes)])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)


def random_weights(network, count=2):
    rows = np.stack([network.first_weights(np.random.default_rng(seed)) for seed in range(count)])
    return network.split(torch.tensor(3 * rows))


@pytest.mark.parametrize(("reader", "module", "layout"), [(LSTM, nn.LSTM, torch.t), (GRU, nn.GRU, torch.clone)])
def test_two_recurrent_layers_read_as_pytorchs_do(reader, module, layout):
    options = NetworkOptions(network=reader.__name__.lower(), hidden_sizes=(6, 6))
    listener = new_network(Sizes.of(Referential(message_length=3), "listener", (6, 6)), options)
    weights, plain = random_weights(listener, 1), module(8, 6, num_layers=2, batch_first=True)
    for layer in range(2):
        for ours, theirs in {"input": "ih", "hidden": "hh"}.items():
            getattr(plain, f"weight_{theirs}_l{layer}").data = layout(weights[f"{ours}_{layer}.weight"][0]).contiguous()
            getattr(plain, f"bias_{theirs}_l{layer}").data = weights[f"{ours}_{layer}.bias"][0]
    messages = torch.tensor(np.random.default_rng(0).integers(8, size=(10, 3)))
    expected = plain(one_hot(messages, 8).float())[0][:, -1]
    torch.testing.assert_close(listener.encode(weights, messages.T[None])[0].T, expected)


def test_the_transformer_reads_as_pytorchs_causal_encoder_does():
    options = NetworkOptions(network="transformer", hidden_sizes=(8, 8))
    listener = new_network(Sizes.of(Referential(message_length=3), "listener", (8, 8)), options)
    weights = random_weights(listener, 1)
    own = {name: array[0] for name, array in weights.items()}
    messages = torch.tensor(np.random.default_rng(0).integers(8, size=(10, 3)))
    stream = own["token.weight"].T[messages] + own["token.bias"] + own["positions"]
    names = {"self_attn.in_proj_": "attend", "self_attn.out_proj.": "mix", "linear1.": "widen", "linear2.": "narrow"}
    for block in range(2):
        layer = nn.TransformerEncoderLayer(8, 4, 16, dropout=0, batch_first=True, norm_first=True)
        state = {
            key + part: own[f"{name}_{block}.{part}"] for key, name in names.items() for part in ("weight", "bias")
        }
        layer.load_state_dict(layer.state_dict() | state)
        stream = layer(stream, nn.Transformer.generate_square_subsequent_mask(3))
    expected = nn.functional.layer_norm(stream[:, -1], (8,))
    torch.testing.assert_close(listener.encode(weights, messages.T[None])[0].T, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("task", ["choose", "reconstruct"])
def test_computing_once_for_each_distinct_input_changes_no_logit(network, task):
    game, rng, count = Referential(task=task, vocab_size=3, message_length=3), np.random.default_rng(0), 60
    options = NetworkOptions(network=network, hidden_sizes=(8, 8))
    speaker, listener = (new_network(Sizes.of(game, role, (8, 8)), options) for role in game.roles)
    small = torch.tensor(game.table.features)
    large = small.repeat(10, 1)  # The same objects in a table too large for any shortcut.
    targets, candidates = (
        torch.tensor(rng.integers(32, size=shape)) for shape in [(2, count), (2, game.n_shown, count)]
    )
    message, results = torch.tensor(rng.integers(3, size=(2, 3, count))), []
    for table, tokens in [(small, message), (large, one_hot(message, 3).float().mT)]:
        logits = []

        def choose(values, logits=logits, tokens=tokens):
            logits.append(values)
            return tokens[:, len(logits) - 1]

        speaker.speak(random_weights(speaker), Shown(table, targets), choose)
        results.append([*logits, listener.listen(random_weights(listener), tokens, Shown(table, candidates))])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
