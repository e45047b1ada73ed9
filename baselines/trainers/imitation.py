"""Imitation: rounds on the side, in which a newcomer's right answers are its predecessor's messages."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from baselines.algorithm import Algorithm
from baselines.trainers.playing import Stage
from baselines.trainers.replay import Table
from netcomm_env import Rounds
from netcomm_env.core.arrays import Array
from netcomm_env.core.spaces import MESSAGE
from netcomm_env.simulation import Simulation


class _InTurn(NamedTuple):
    """Pairs each of some speakers in turn with the next node, in every population."""

    speakers: Array
    n_nodes: int
    n_games: int

    def pairs(self, start: int, count: int) -> Array:
        firsts = self.speakers[np.arange(start, start + count) % len(self.speakers)]
        return np.column_stack([firsts, (firsts + 1) % self.n_nodes])[:, None].repeat(self.n_games, axis=1)


def lessons(
    simulation: Simulation, stage: Stage, teacher: Stage, pupils: Sequence[int], examples: int, algorithm: Algorithm
) -> Iterator[tuple[Table, list[Rounds]]]:
    """Yield the rounds of each step, with `batch_size` of the `examples` for each pupil. Only their messages count."""
    game, lesson = simulation.game, simulation.fork()
    lesson.society.pairer = _InTurn(np.array(pupils), simulation.config.n_agents, simulation.n_games)  # type: ignore[assignment]
    lesson.samples, lesson.committed = 1, np.zeros_like(lesson.committed)
    spoken = [turn for turn in sorted(game.messages) if not game.sides[turn]] or [0]

    def answers(lesson: Simulation) -> Any:
        if lesson.side or lesson.turn > spoken[-1]:
            return stage.answers_of(lesson.turn, lesson.rounds)
        said = teacher.act(lesson.rounds.seats[:, 0], lesson.turn, lesson.observations(), lesson.rounds.active)
        parts = game.action_batches[0].unpacked(said)
        return {MESSAGE: parts[MESSAGE]} if isinstance(parts, dict) and MESSAGE in parts else parts

    for done in range(0, examples if pupils else 0, algorithm.batch_size):
        each = -(-min(algorithm.batch_size, examples - done) // algorithm.samples) * algorithm.samples
        stage.weights = [weights.detach().requires_grad_() for weights in stage.weights]
        with torch.no_grad():
            table, batches = stage.explore(lesson, each * len(pupils), answers)
        for turn in set(range(len(game.turns))).difference(spoken):
            table[f"{turn}/learns"].zero_()
        yield table, batches
