"""An LSTM's cell for many agents, with a row for each input.

`plain_cell` is the definition, and runs on any device. `fused_cell` gives the same on the CPU, where the plain
one's forty passes over memory would be half of all training.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled

_ONE, _TWO = np.float32(1), np.float32(2)


def plain_cell(entering: Tensor, picks: Tensor, carried: Tensor, kept: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Return the next output and the next cell state, each of shape (agents, n, units).

    Args:
        entering: The gates' sums from each distinct input, shape (agents, inputs, 4 * units), in PyTorch's order.
        picks: Each row's input, shape (agents, n).
        carried: The gates' sums from each distinct past, shape (agents, pasts, 4 * units).
        kept: The cell state of each past, shape (agents, pasts, units).
        places: Each row's past, shape (agents, n).
    """
    agents = torch.arange(len(picks), device=picks.device)[:, None]
    admit, keep, new, show = (entering[agents, picks] + carried[agents, places]).chunk(4, dim=2)
    state = admit.sigmoid() * new.tanh() + keep.sigmoid() * kept[agents, places]
    return show.sigmoid() * state.tanh(), state


def fused_cell(entering: Tensor, picks: Tensor, carried: Tensor, kept: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Return what `plain_cell` does, for tensors on the CPU."""
    inputs = (part.contiguous() for part in (entering, picks, carried, kept, places))
    output, state = _Fused.apply(*inputs)  # type: ignore[no-untyped-call]
    return output, state


class _Fused(torch.autograd.Function):
    """Every tanh is taken as 2 sigmoid(2x) - 1, so that one call of PyTorch's quick sigmoid serves all four gates."""

    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        entering, picks, carried, kept, places = (part.detach().numpy() for part in inputs)
        gates = torch.empty(*picks.shape, carried.shape[2])
        state, squashed, output = (torch.empty(*picks.shape, kept.shape[2]) for _ in range(3))
        _sum_gates(gates.numpy(), entering, picks, carried, places)
        _next_state(state.numpy(), squashed.numpy(), gates.sigmoid_().numpy(), kept, places)
        _next_output(output.numpy(), gates.numpy(), squashed.sigmoid_().numpy())
        context.saved = gates.numpy(), squashed.numpy(), picks, kept, places
        context.shapes = entering.shape, carried.shape, kept.shape
        return output, state

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        entering, carried, kept = (torch.zeros(shape) for shape in context.shapes)
        output, state = (slope.contiguous().numpy() for slope in slopes)
        scratch = np.empty(5 * kept.shape[2], np.float32)
        _slopes(entering.numpy(), carried.numpy(), kept.numpy(), scratch, output, state, *context.saved)
        return entering, None, carried, kept, None


# Each inner loop below touches few arrays, or the compiler would not turn it into vector instructions.


@compiled
def _sum_gates(gates: Array, entering: Array, picks: Array, carried: Array, places: Array) -> None:
    units = gates.shape[2] // 4
    for agent in range(gates.shape[0]):
        for row in range(gates.shape[1]):
            sums, first, second = (
                gates[agent, row],
                entering[agent, picks[agent, row]],
                carried[agent, places[agent, row]],
            )
            for unit in range(4 * units):
                sums[unit] = first[unit] + second[unit]
            new = sums[2 * units :]
            for unit in range(units):
                new[unit] *= _TWO


@compiled
def _next_state(state: Array, doubled: Array, gates: Array, kept: Array, places: Array) -> None:
    units = state.shape[2]
    for agent in range(state.shape[0]):
        for row in range(state.shape[1]):
            admit, before = gates[agent, row], kept[agent, places[agent, row]]
            keep, new, after, twice = admit[units:], admit[2 * units :], state[agent, row], doubled[agent, row]
            for unit in range(units):
                after[unit] = admit[unit] * (_TWO * new[unit] - _ONE) + keep[unit] * before[unit]
            for unit in range(units):
                twice[unit] = _TWO * after[unit]


@compiled
def _next_output(output: Array, gates: Array, squashed: Array) -> None:
    """Also turns `squashed` from the sigmoid of twice the state into its tanh."""
    units = output.shape[2]
    for agent in range(output.shape[0]):
        for row in range(output.shape[1]):
            shown, show, tanh = output[agent, row], gates[agent, row, 3 * units :], squashed[agent, row]
            for unit in range(units):
                tanh[unit] = _TWO * tanh[unit] - _ONE
                shown[unit] = show[unit] * tanh[unit]


@compiled
def _slopes(
    of_entering: Array,
    of_carried: Array,
    of_kept: Array,
    of_gates: Array,
    of_output: Array,
    of_state: Array,
    gates: Array,
    squashed: Array,
    picks: Array,
    kept: Array,
    places: Array,
) -> None:
    """Add to the slopes of the three inputs, given those of the output and the state. `of_gates` is scratch space."""
    units = kept.shape[2]
    of_admit, of_keep, of_new, of_show = of_gates, of_gates[units:], of_gates[2 * units :], of_gates[3 * units :]
    total = of_gates[4 * units :]
    for agent in range(gates.shape[0]):
        for row in range(gates.shape[1]):
            admit, tanh, place = gates[agent, row], squashed[agent, row], places[agent, row]
            keep, new, show = admit[units:], admit[2 * units :], admit[3 * units :]
            of_shown, of_after = of_output[agent, row], of_state[agent, row]
            before, of_before = kept[agent, place], of_kept[agent, place]
            for unit in range(units):
                total[unit] = of_after[unit] + of_shown[unit] * show[unit] * (_ONE - tanh[unit] * tanh[unit])
            for unit in range(units):
                of_show[unit] = of_shown[unit] * tanh[unit] * show[unit] * (_ONE - show[unit])
            for unit in range(units):
                value, admitted = _TWO * new[unit] - _ONE, total[unit] * admit[unit]
                of_admit[unit] = admitted * value * (_ONE - admit[unit])
                of_new[unit] = admitted * (_ONE - value * value)
            for unit in range(units):
                of_keep[unit] = total[unit] * before[unit] * keep[unit] * (_ONE - keep[unit])
            for unit in range(units):
                of_before[unit] += total[unit] * keep[unit]
            first, second = of_entering[agent, picks[agent, row]], of_carried[agent, place]
            for unit in range(4 * units):
                first[unit] += of_gates[unit]
                second[unit] += of_gates[unit]
