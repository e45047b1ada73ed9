"""The two DQNs, compiled. `../dqn.py` is the readable twin, and tests hold them equal."""

import math
from typing import NamedTuple

from baselines.learners.coordination.fused.mlp import LAYERS, Workspace, descend, forward
from baselines.learners.lanes import LANES, load, splat, store
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled, jitable, prefetch
from netcomm_env.games.coordination.rules import Rules, payoff


class Settings(NamedTuple):
    """The learner's options, in a form that compiled code can take."""

    two_heads: bool
    fresh_noise: bool
    supervision: float
    beta1: float
    beta2: float
    adam_epsilon: float
    epsilon_decay: float
    epsilon_floor: float


class Population(NamedTuple):
    """All learners' state. The first axis is the agent."""

    parameters: Array
    """Weights and Adam's two moments: shape (agents, 3, length)."""
    inputs: Array
    """The memory, as a ring of network inputs: shape (agents, memory, padded input size)."""
    outcomes: Array
    """Beside `inputs`: message, action and reward, shape (agents, memory, 3)."""
    stored: Array
    updates: Array
    epsilon: Array
    learning_rate: Array
    frozen_from: Array
    loss: Array
    """That of each agent's last update."""


@compiled
def best_choice(space: Workspace, weights: Array, two_heads: bool, rules: Rules, observation: Array) -> int:
    """Return the greedy `message * n_actions + action` of the network with these weights."""
    inputs, values = space.activations[0], space.activations[LAYERS]
    rows = 1 if two_heads else rules.n_messages
    for message in range(rows):
        _fill_input(inputs[message], observation, message, two_heads, rules)
    forward(space, weights, rows)
    best_message, best_action, best_value = 0, 0, values[0, 0]
    for message in range(rows):
        for action in range(rules.n_actions):
            if values[message, action] > best_value:
                best_message, best_action, best_value = message, action, values[message, action]
    if two_heads:
        for message in range(rules.n_messages):
            if values[0, rules.n_actions + message] > values[0, rules.n_actions + best_message]:
                best_message = message
    return best_message * rules.n_actions + best_action


@compiled
def best_choices(
    space: Workspace, parameters: Array, agents: Array, two_heads: bool, rules: Rules, observations: Array, out: Array
) -> None:
    """Write the `best_choice` of each of `agents`, on its row of `observations`, to `out`."""
    for row in range(len(out)):
        out[row] = best_choice(space, parameters[agents[row], 0], two_heads, rules, observations[row])


@compiled
def remember(
    population: Population,
    agent: int,
    two_heads: bool,
    rules: Rules,
    observation: Array,
    choices: tuple[int, int],
    reward: float,
    supervised: bool,
) -> None:
    """Store one round. `choices` is the agent's own and its partner's."""
    message, action = divmod(choices[0], rules.n_actions)
    partner_message, partner_action = divmod(choices[1], rules.n_actions)
    matched = payoff(rules, partner_action, partner_action)
    if two_heads and supervised and action != partner_action:
        action, reward = partner_action, matched
    for _ in range(2 if supervised and not two_heads else 1):
        slot = population.stored[agent] % population.inputs.shape[1]
        population.stored[agent] += 1
        _fill_input(population.inputs[agent, slot], observation, message, two_heads, rules)
        outcome = population.outcomes[agent, slot]
        outcome[0], outcome[1], outcome[2] = message, action, reward
        message, action, reward = partner_message, partner_action, matched


@compiled
def update(
    space: Workspace, population: Population, agent: int, settings: Settings, rules: Rules, following: int
) -> None:
    """Take one step on an agent's whole memory, while fetching the state of the agent `following`."""
    memory, outcomes = population.inputs[agent], population.outcomes[agent]
    inputs, values, errors = space.activations[0], space.activations[LAYERS], space.errors[LAYERS]
    rows, width = len(memory), inputs.shape[1]
    for row in range(rows):
        for column in range(0, memory.shape[1], LANES):
            store(inputs, row * width + column, load(memory, row * memory.shape[1] + column))
            prefetch(population.inputs[following], row * memory.shape[1] + column)
        prefetch(population.outcomes[following], 3 * row)
    forward(space, population.parameters[agent, 0], rows)

    action_scale, message_scale = 2 / (rows * rules.n_actions), 2 / (rows * rules.n_messages)
    loss = 0.0
    for row in range(rows):
        for column in range(0, space.columns[LAYERS - 1], LANES):
            store(errors, row * width + column, splat(0.0))
        action, reward = int(outcomes[row, 1]), outcomes[row, 2]
        errors[row, action] = (values[row, action] - reward) * action_scale
        loss += errors[row, action] * (values[row, action] - reward)
        if settings.two_heads and memory[row, 0] == 1:
            output = rules.n_actions + int(outcomes[row, 0])
            errors[row, output] = (values[row, output] - reward) * message_scale
            loss += errors[row, output] * (values[row, output] - reward)

    population.loss[agent] = loss / 2
    population.updates[agent] += 1
    first = _bias_correction(settings.beta1, population.updates[agent])
    second = math.sqrt(_bias_correction(settings.beta2, population.updates[agent]))
    step_size = population.learning_rate[agent] * second / first
    adam = settings.beta1, settings.beta2, step_size, settings.adam_epsilon * second
    descend(space, population.parameters[agent], rows, adam, population.parameters[following])
    if population.epsilon[agent] > settings.epsilon_floor:
        population.epsilon[agent] *= settings.epsilon_decay


@jitable
def _bias_correction(beta: float, updates: int) -> float:
    # Past this point the power is below exp(-40), which is lost beside 1, and slow to compute.
    return 1.0 if updates * (1 - beta) > 40 else 1 - math.pow(beta, float(updates))


@jitable
def _fill_input(out: Array, observation: Array, message: int, two_heads: bool, rules: Rules) -> None:
    for index in range(len(observation)):
        out[index] = observation[index]
    if not two_heads:
        for candidate in range(rules.n_messages):
            out[len(observation) + candidate] = candidate == message
