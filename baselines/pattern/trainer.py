"""What all trainers of the pattern game share: play on the test set, and the summary."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import override

from baselines.agent import Seat, agent_generator, greedily, population_state
from baselines.pattern.references import blind_drawing, copy_scores, scores_of, share_of_gap
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env.core.arrays import Array, mean_of_known
from pattern_env import forms, render
from pattern_env.batch import Batch
from pattern_env.config import Config
from pattern_env.metrics import evaluate
from pattern_env.recorder import as_columns
from pattern_env.rules import DESCRIBER, DRAWER
from pattern_env.supply import Supply
from pattern_env.table import agent_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CLASSES = {"compositional": 1, "spectral": 0}


def seats_of(plan: Plan, peers: Mapping[str, Any]) -> Iterator[Seat]:
    """Yield each describer's seat, then each drawer's."""
    config: Config = plan.config
    for number, name in enumerate(agent_names(config.n_agents)):
        role = number // config.n_agents
        spaces = forms.observation_space(config, role), forms.action_space(config.game, role)
        yield Seat(name, number, *spaces, agent_generator(plan.seed, number), plan.env_options, peers, config)


def play_through(config: Config, supply: Supply, describer: Any, drawer: Any) -> Array:
    """Play each pattern of a test supply once, by the environment's own rules, and return the rounds."""
    game = Batch(config.changed(max_cycles=1), len(supply.patterns), supply)
    recorder = game.new_recorder()
    game.recorders.append(recorder)
    game.reset(seed=0)
    while not game.over:
        player, observations = (describer, drawer)[game.role], game.observations(game.role)
        batched = hasattr(player, "act_batch")
        game.turn(player.act_batch(observations) if batched else [player.act(row) for row in observations])
    return np.asarray(recorder.rounds.rows[0])


class PatternTrainer(Trainer):
    """Subclasses train `agents`. All that is reported is frozen play on the test set."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.config: Config = plan.config
        self.rules = self.config.game
        self.training, self.testing = Supply(self.config, "train"), Supply(self.config, "test")
        self.agents: dict[str, Any] = {}
        self.seats = list(seats_of(plan, self.agents))
        for seat in self.seats:
            self.agents[seat.name] = plan.make_agent(seat)

    def test_rounds(self, **changes: Any) -> Array:
        """Return the rounds of frozen play on the test set, under changed rules if any are given."""
        with greedily(self.agents):
            players = list(self.agents.values())
            return play_through(self.config.changed(**changes), self.testing, players[DESCRIBER], players[DRAWER])

    @override
    def measure(self) -> dict[str, float]:
        columns = self.final_log()
        return evaluate(columns, vocab_size=self.rules.vocab_size, window=len(columns["score"]))

    @override
    def final_log(self) -> dict[str, Array]:
        return as_columns(self.test_rounds(), self.testing.patterns)

    @override
    def summarize(self) -> dict[str, Any]:
        log, kinds = self.final_log(), self.testing.patterns.kinds
        metrics = evaluate(log, vocab_size=self.rules.vocab_size, window=len(log["score"]))
        drawing = blind_drawing(self.rules, self.training)
        blind = scores_of(self.rules, self.testing, np.arange(len(kinds)), np.tile(drawing, (len(kinds), 1)))
        copy = copy_scores(self.rules, self.testing)
        metrics["muted_reward"] = float(self.test_rounds(message_noise=1.0)["reward"].mean())
        for suffix, kind in {"": None, **{f"_{name}": kind for name, kind in _CLASSES.items()}}.items():
            ours, floor, ceiling = (
                float(mean_of_known(values if kind is None else values[classes == kind]))
                for values, classes in [(log["reward"], log["kind"]), (blind, kinds), (copy, kinds)]
            )
            metrics[f"blind_reward{suffix}"], metrics[f"copy_reward{suffix}"] = floor, ceiling
            metrics[f"gap_closed{suffix}"] = share_of_gap(ours, floor, ceiling)
        return {"metrics": metrics, "notes": self.notes(), "blind_drawing": drawing}

    def notes(self) -> list[str]:
        """Return what a reader of the metrics should know."""
        if self.config.supply.patterns is not None and self.config.supply.test_patterns is None:
            return ["These scores are on the training series themselves: give test_patterns to hold some out."]
        return []

    @override
    def weights(self) -> dict[str, Array] | None:
        return population_state(self.agents)

    @override
    def pictures(self) -> dict[str, "Figure"]:
        return {"gallery": render.gallery(self.rules, self.final_log())}
