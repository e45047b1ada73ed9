"""A ReLU network with Adam, on flat padded arrays.

A layer is a matrix of (inputs + 1) rows, the last being the biases, and of outputs padded to whole
`LANES`. Each row of activations ends in a 1 to meet the biases. Padding is zero and stays zero. No size
is compiled in, so one compilation serves all.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from baselines.network.fused.lanes import (
    LANES,
    aligned_zeros,
    broadcast,
    flush,
    load,
    multiply_add,
    padded,
    splat,
    sqrt,
    store,
    where_positive,
)
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import jitable

LAYERS = 3
TILE = 4
"""Rows multiplied at once, so that four sums are in flight."""


class Workspace(NamedTuple):
    """The layout of a network, and the scratch arrays that all agents share."""

    sizes: Array
    """Units in the input and in each layer."""
    columns: Array
    """Each layer's outputs, padded."""
    starts: Array
    """Where each layer begins among an agent's weights. The last entry is their length."""
    activations: Array
    """Shape (LAYERS + 1, rows, width); the caller fills the first."""
    errors: Array
    """Like `activations`: the loss's gradient at each layer's output. The caller fills the last."""
    transposed: Array
    gradient: Array


def new_workspace(sizes: Sequence[int], rows: int) -> Workspace:
    """Return a workspace for batches of up to `rows`."""
    columns = [padded(size) for size in sizes[1:]]
    starts = np.cumsum([0, *((inputs + 1) * outputs for inputs, outputs in zip(sizes, columns, strict=False))])
    width = padded(max(sizes) + 1)
    batch = (LAYERS + 1, padded(rows, TILE), width)
    scratch = aligned_zeros(*batch), aligned_zeros(*batch), aligned_zeros(LAYERS, width, width)
    return Workspace(np.array(sizes), np.array(columns), starts, *scratch, aligned_zeros(width * width))


def named_views(space: Workspace, weights: Array) -> Mapping[str, Array]:
    """Return views of flat `weights`, shape (..., length), under PyTorch's names and in its shapes."""
    views = {}
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(space.sizes.tolist())):
        flat = weights[..., space.starts[layer] : space.starts[layer + 1]]
        matrix = flat.reshape(*weights.shape[:-1], inputs + 1, -1)
        views[f"{2 * layer}.weight"] = matrix[..., :inputs, :outputs].swapaxes(-1, -2)
        views[f"{2 * layer}.bias"] = matrix[..., inputs, :outputs]
    return views


@jitable
def _multiply(
    out: Array,
    out_stride: int,
    left: Array,
    left_strides: tuple[int, int],
    right: Array,
    right_stride: int,
    shape: tuple[int, int, int],
) -> None:
    """Set out = left @ right. `shape` is (rows, depth, columns); `left` may have any two strides."""
    rows, depth, columns = shape
    down, across = left_strides
    for column in range(0, columns, LANES):
        for row in range(0, rows, TILE):
            sum0 = sum1 = sum2 = sum3 = splat(0.0)
            for step in range(depth):
                factor, at = load(right, step * right_stride + column), row * down + step * across
                sum0 = multiply_add(broadcast(left, at), factor, sum0)
                sum1 = multiply_add(broadcast(left, at + down), factor, sum1)
                sum2 = multiply_add(broadcast(left, at + 2 * down), factor, sum2)
                sum3 = multiply_add(broadcast(left, at + 3 * down), factor, sum3)
            at = row * out_stride + column
            store(out, at, sum0)
            store(out, at + out_stride, sum1)
            store(out, at + 2 * out_stride, sum2)
            store(out, at + 3 * out_stride, sum3)


@jitable
def _gate(values: Array, gates: Array, rows: int, columns: int) -> None:
    """Zero `values` where `gates` is not positive: a ReLU, or its derivative."""
    for row in range(rows):
        for column in range(0, columns, LANES):
            at = row * values.shape[1] + column
            store(values, at, where_positive(load(gates, at), load(values, at)))


@jitable
def forward(space: Workspace, weights: Array, rows: int) -> None:
    """Fill the activations from the first `rows` inputs."""
    width = space.activations.shape[2]
    for layer in range(LAYERS):
        inputs, outputs = space.activations[layer], space.activations[layer + 1]
        size, columns = space.sizes[layer], space.columns[layer]
        for row in range(rows):
            inputs[row, size] = 1
        _multiply(
            outputs, width, inputs, (width, 1), weights[space.starts[layer] :], columns, (rows, size + 1, columns)
        )
        if layer < LAYERS - 1:
            _gate(outputs, outputs, rows, columns)


@jitable
def descend(space: Workspace, parameters: Array, rows: int, adam: tuple[float, float, float, float]) -> None:
    """Pass the last layer's errors back, and take one step.

    `parameters` holds the weights and Adam's two moments, shape (3, length). `adam` is the two decay
    rates, then the step size and ε with the bias corrections folded in.
    """
    width = space.activations.shape[2]
    for layer in range(LAYERS - 1, -1, -1):
        inputs, errors = space.activations[layer], space.errors[layer + 1]
        size, columns, start = space.sizes[layer], space.columns[layer], space.starts[layer]
        if layer > 0:
            transposed, outputs = space.transposed[layer], space.sizes[layer + 1]
            for output in range(outputs):
                for unit in range(size):
                    transposed[output, unit] = parameters[0, np.uintp(start + unit * columns + output)]
            earlier, shape = space.errors[layer], (rows, outputs, space.columns[layer - 1])
            _multiply(earlier, width, errors, (width, 1), transposed, width, shape)
            _gate(earlier, inputs, rows, space.columns[layer - 1])
        _multiply(space.gradient, columns, inputs, (1, width), errors, width, (size + 1, rows, columns))
        _adam(parameters, start, space.gradient, (size + 1) * columns, adam)


@jitable
def _adam(parameters: Array, start: int, gradient: Array, count: int, adam: tuple[float, float, float, float]) -> None:
    beta1, beta2, step_size, epsilon = adam
    length = parameters.shape[1]
    for index in range(0, count, LANES):
        at, slope = start + index, load(gradient, index)
        # A dead unit's moments decay for ever, so they are flushed.
        mean = flush(multiply_add(splat(beta1), load(parameters, at + length), splat(1 - beta1) * slope))
        square = splat(1 - beta2) * slope * slope
        square = flush(multiply_add(splat(beta2), load(parameters, at + 2 * length), square))
        store(parameters, at + length, mean)
        store(parameters, at + 2 * length, square)
        store(parameters, at, load(parameters, at) - splat(step_size) * mean / (sqrt(square) + splat(epsilon)))
