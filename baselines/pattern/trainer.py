"""What all trainers of the pattern game share: play on the test set, and the summary."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from typing_extensions import override

from baselines.agent import Seat, agent_generator, greedily, population_state
from baselines.pattern.references import blind_drawing, copy_scores, scores_of, share_of_gap
from baselines.runs.folder import CROSS_PLAY, GRAPH
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env.core.arrays import Array, mean_of_known, means
from netcomm_env.metrics.probing import CrossPlay, probed_agents
from netcomm_env.metrics.structure import communities, graph_statistics, sampled_agents
from netcomm_env.pictures import cross_play_picture
from netcomm_env.society import Society
from pattern_env import forms, render
from pattern_env.batch import Batch
from pattern_env.config import Config
from pattern_env.metrics import evaluate
from pattern_env.recorder import as_columns
from pattern_env.rules import ROLES
from pattern_env.supply import Supply
from pattern_env.table import agent_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_PAIRS, _MAX_CROSS_PLAYERS = 24, 16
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
    game = Batch(config.for_one_pair(), len(supply.patterns), supply)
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
        self.graph: nx.Graph | None = None
        self.tested_pairs = [(0, 0)]
        if self.config.topology:
            self.society = Society(self.config.topology, self.config.meeting, 1)
            self.society.reset(plan.seed)
            self.graph = self.society.graphs[0]
            pairs = sorted(self.graph.to_directed(as_view=True).edges)
            self.tested_pairs = [pairs[index] for index in sampled_agents(len(pairs), _MAX_PAIRS)]
        self.agents: dict[str, Any] = {}
        self.seats = list(seats_of(plan, self.agents))
        for seat in self.seats:
            self.agents[seat.name] = plan.make_agent(seat)

    def test_rounds(self, pair: tuple[int, int], **changes: Any) -> Array:
        """Return the frozen play of a describer and a drawer on the test set, under changed rules if any are given."""
        names = [f"{role}_{node}" for role, node in zip(ROLES, pair, strict=True)]
        with greedily(players := {name: self.agents[name] for name in names}):
            rounds = play_through(self.config.changed(**changes), self.testing, *players.values())
        rounds["describer"], rounds["drawer"] = pair
        return rounds

    @override
    def measure(self) -> dict[str, float]:
        # Pair by pair, since the messages of different dialects do not make one language.
        logs = (as_columns(self.test_rounds(pair), self.testing.patterns) for pair in self.tested_pairs)
        return means([evaluate(log, vocab_size=self.rules.vocab_size, window=len(log["score"])) for log in logs])

    @override
    def final_log(self) -> dict[str, Array]:
        return as_columns(np.concatenate([self.test_rounds(pair) for pair in self.tested_pairs]), self.testing.patterns)

    @override
    def summarize(self) -> dict[str, Any]:
        log, kinds = self.final_log(), self.testing.patterns.kinds
        metrics = self.measure()
        drawing = blind_drawing(self.rules, self.training)
        blind = scores_of(self.rules, self.testing, np.arange(len(kinds)), np.tile(drawing, (len(kinds), 1)))
        copy = copy_scores(self.rules, self.testing)
        muted = [self.test_rounds(pair, message_noise=1.0)["reward"] for pair in self.tested_pairs]
        metrics["muted_reward"] = float(np.mean(muted))
        for suffix, kind in {"": None, **{f"_{name}": kind for name, kind in _CLASSES.items()}}.items():
            ours, floor, ceiling = (
                float(mean_of_known(values if kind is None else values[classes == kind]))
                for values, classes in [(log["reward"], log["kind"]), (blind, kinds), (copy, kinds)]
            )
            metrics[f"blind_reward{suffix}"], metrics[f"copy_reward{suffix}"] = floor, ceiling
            metrics[f"gap_closed{suffix}"] = share_of_gap(ours, floor, ceiling)
        if self.graph is not None:
            metrics |= self.cross_play.metrics() | graph_statistics(self.graph)
        return {"metrics": metrics, "notes": self.notes(), "blind_drawing": drawing}

    def notes(self) -> list[str]:
        """Return what a reader of the metrics should know."""
        notes = []
        if self.config.supply.patterns is not None and self.config.supply.test_patterns is None:
            notes.append("These scores are on the training series themselves: give test_patterns to hold some out.")
        if self.graph is not None and len(self.tested_pairs) < 2 * self.graph.number_of_edges():
            notes.append(f"Scores are those of a fixed sample of {_MAX_PAIRS} pairs of neighbours.")
        if self.config.n_agents > _MAX_CROSS_PLAYERS:
            notes.append(f"Cross-play uses a fixed sample of up to {_MAX_CROSS_PLAYERS} agents.")
        return notes

    @cached_property
    def cross_play(self) -> CrossPlay:
        """Each describer's mean test reward with each drawer, once training is over."""
        assert self.graph is not None
        agents = probed_agents(self.graph, _MAX_CROSS_PLAYERS)
        rewards = [[self.test_rounds((first, second))["reward"].mean() for second in agents] for first in agents]
        return CrossPlay.on(self.graph, communities(self.graph), agents, np.array(rewards))

    @override
    def records(self) -> dict[str, Any]:
        return {} if self.graph is None else {GRAPH: self.graph, CROSS_PLAY: self.cross_play.as_dict()}

    @override
    def weights(self) -> dict[str, Array] | None:
        return population_state(self.agents)

    @override
    def pictures(self) -> dict[str, "Figure"]:
        drawn = {"gallery": render.gallery(self.rules, self.final_log())}
        if self.graph is not None:
            drawn["cross_play"] = cross_play_picture(self.graph, self.cross_play, "reward", ROLES)
        return drawn
