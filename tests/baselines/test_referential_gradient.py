"""The stacked networks and their gradients, against plain PyTorch."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Categorical
from torch.nn.functional import one_hot

from baselines.learners.referential import LI_AND_BOWLING
from baselines.learners.referential.lstm_cell import fused_cell, plain_cell
from baselines.learners.referential.readers import GRU, LSTM
from baselines.planning import make_plan
from baselines.runs.loop import new_trainer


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


def plain_loss(speaker, listener, shown, place, message, choice):
    """Li and Bowling's objective, summed over the meetings of one pair."""
    count = len(shown)
    said = speaker["see"](shown[torch.arange(count), place]), torch.zeros(count, speaker["cell"].hidden_size)
    heard, symbol, policies = None, torch.zeros(count, 8), []
    for token in message.T:
        said = speaker["cell"](symbol, said)
        policies.append(Categorical(logits=speaker["say"](said[0])))
        symbol = one_hot(token, 8).float()
        heard = listener["cell"](symbol, heard)
    policies.append(Categorical(logits=(listener["look"](shown) @ listener["answer"](heard[0])[..., None])[..., 0]))
    reward, choices = (choice == place).float(), [*message.T, choice]
    return -sum(reward * p.log_prob(c) + 0.1 * p.entropy() for p, c in zip(policies, choices, strict=True)).sum()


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
    game, n_nodes, copies = trainer.config.game, trainer.config.n_agents, trainer.algorithm.populations
    batch, batches = trainer.algorithm.batch_size, []
    trainer.advance(10 * n_nodes * batch)
    agents = {}
    for name, player in trainer.agents.items():
        for population in range(copies):
            state = {key: array[population] if copies > 1 else array for key, array in player.state().items()}
            agents[name, population] = plain_agent(name.split("_")[0], state)

    for stack in trainer.stacks:
        stack.reset_adam(slice(None))
    trainer.simulation.recorders.append(SimpleNamespace(record=batches.append))
    trainer.advance(trainer.position + 1)
    (rounds,) = batches
    columns = game.table.features[rounds["candidates"]], rounds["answer"], *rounds.actions
    meetings = np.column_stack([rounds.players, rounds.copy])
    for meeting in np.unique(meetings, axis=0):
        (speaker, listener, population), rows = meeting, (meetings == meeting).all(axis=1)
        players = agents[f"speaker_{speaker}", population][0], agents[f"listener_{listener}", population][0]
        (plain_loss(*players, *(torch.tensor(column[rows]) for column in columns)) / batch).backward()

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


def networks_of(network, hidden_sizes, **game):
    """Return a preset's speaker and listener."""
    plan = make_plan("referential-v0", "reinforce", 0, {"network": network, "hidden_sizes": hidden_sizes, **game})
    return [plan.options.make_actor(seat) for seat in plan.seats({})]


def random_weights(network, count=2):
    rows = np.stack([network.first_weights(np.random.default_rng(seed)) for seed in range(count)])
    return network.split(torch.tensor(3 * rows))


@pytest.mark.parametrize(("reader", "module", "layout"), [(LSTM, nn.LSTM, torch.t), (GRU, nn.GRU, torch.clone)])
def test_two_recurrent_layers_read_as_pytorchs_do(reader, module, layout):
    _, listener = networks_of(reader.__name__.lower(), (6, 6), message_length=3)
    weights, plain = random_weights(listener, 1), module(8, 6, num_layers=2, batch_first=True)
    for layer in range(2):
        for ours, theirs in {"input": "ih", "hidden": "hh"}.items():
            getattr(plain, f"weight_{theirs}_l{layer}").data = layout(weights[f"{ours}_{layer}.weight"][0]).contiguous()
            getattr(plain, f"bias_{theirs}_l{layer}").data = weights[f"{ours}_{layer}.bias"][0]
    messages = torch.tensor(np.random.default_rng(0).integers(8, size=(10, 3)))
    expected = plain(one_hot(messages, 8).float())[0][:, -1]
    torch.testing.assert_close(listener.encode(weights, messages.T[None])[0].T, expected)


def test_the_transformer_reads_as_pytorchs_causal_encoder_does():
    _, listener = networks_of("transformer", (8, 8), message_length=3)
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


@pytest.mark.parametrize("network", ["lstm", "gru", "transformer", "mlp"])
@pytest.mark.parametrize("task", ["choose", "reconstruct"])
def test_computing_once_for_each_distinct_input_changes_no_logit(network, task):
    speaker, listener = networks_of(network, (8, 8), task=task, vocab_size=3, message_length=3)
    rng = torch.Generator().manual_seed(0)
    objects, noise = torch.randn(32, 12, generator=rng), torch.randn(2, 60, 9, generator=rng)
    targets, *candidates = objects[torch.randint(32, (1 + listener.sizes.n_candidates, 2, 60), generator=rng)]
    seen = torch.cat([one_hot(torch.randint(3, (2, 60, 3), generator=rng), 3).flatten(2).float(), *candidates], dim=2)
    for role, inputs in [(speaker, (targets, noise)), (listener, (seen,))]:
        weights, few = random_weights(role), zip(*(each.split(10, dim=1) for each in inputs), strict=True)
        apart = torch.cat([role(weights, *part) for part in few], dim=1)  # Ten rows are too few for any shortcut.
        torch.testing.assert_close(role(weights, *inputs), apart, rtol=1e-4, atol=1e-4)
