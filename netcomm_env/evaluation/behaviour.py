"""A small sample of what frozen agents say and do, which can be shown later with neither the game nor the agents."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array, distinct_rows
from netcomm_env.core.glosses import Things
from netcomm_env.evaluation.frozen import FrozenAgents
from netcomm_env.evaluation.watching import Watched, exchanges, joined, watch
from netcomm_env.game import Game
from netcomm_env.simulation import Simulation

_SCANNED, _FEWEST_SITUATIONS, _MOST_SITUATIONS = 4096, 32, 400
_MOST_TRIED, _TRIED_TURNS = 64, 4


class Sampler:
    """Puts agents in the same situations at each test, which are chosen so that their meanings differ.

    `games` are the variants that are tested, by the prefix of their keys.
    """

    def __init__(self, agents: FrozenAgents, games: Mapping[str, Game]) -> None:
        self._games, self._game = games, next(iter(games.values()))
        self._exchanges, self._situations = exchanges(self._game), dict[str, Array]()
        rng = streams.generator(agents.seed, streams.Stream.TEST, 5)

        def at_random(simulation: Simulation) -> Array:
            batches, count = simulation.game.action_batches[simulation.side], len(simulation.rounds)
            if not batches.is_bounded:
                return simulation.made_legal(batches.no_actions(count))
            return simulation.made_legal(batches.checked(batches.uniform(rng.random((count, *batches.shape))), count))

        # The meanings of each side's first message.
        turns = {each["side"]: each["turn"] for each in reversed(self._exchanges)}.values()
        pair = np.array([next(iter(agents.graph.edges))])
        for prefix, game in reversed([*games.items()]):
            count = min(
                game.test_size or _SCANNED, _SCANNED // (8 if game.new_memory(1) else 1), 8 * agents.widest_batch
            )
            script = agents.scripted(game, pair.repeat(count, axis=0), np.arange(count))
            table, self._possible, _ = watch(script, count, at_random, Things(), turns, {})
            firsts = np.sort(distinct_rows([table[f"{turn}/meaning"] for turn in turns])[0])
            others = np.setdiff1d(np.arange(count), firsts)[: 0 if prefix else max(0, _FEWEST_SITUATIONS - len(firsts))]
            self._situations[prefix] = np.concatenate([firsts, others])[:_MOST_SITUATIONS]
        self._is_rich = len(firsts) > _MOST_SITUATIONS
        self.header = {
            "roles": self._game.roles,
            "sides": self._game.sides,
            "exchanges": self._exchanges,
            "score_name": self._game.score_name,
            "tests": [*games],
            "n_meanings": max(len(np.unique(table[f"{turn}/meaning"])) for turn in turns),
            "chance": {self._game.score_name: table["score"].mean(), "reward": table["reward"].mean()},
        }
        """What holds for all samples. `n_meanings` were met in some random play, whose means are the `chance`."""

    def sample(self, agents: FrozenAgents, nodes: Array, size: int, *, is_brief: bool) -> dict[str, Any]:
        """Return about `size` real `rounds` of `nodes`, their `things` and, unless brief, thrice as many `tries`."""
        size = 2 * size // len(self._game.turns) // (4 if self._is_rich else 1)  # Each round then has its own things.
        pairs = _neighbours(agents, nodes, {each["side"] for each in self._exchanges})
        things, real = Things(), list[Watched]()
        for number, (prefix, game) in enumerate(self._games.items()):
            situations = np.sort(self._situations[prefix][: max(4, size // len(pairs) // (4 if prefix else 1))])
            real.append(_played(agents, game, pairs, situations, things, range(len(game.turns)), {}))
            real[-1].table["test"] = np.full(len(pairs) * len(situations), number)
        replied = [each for each in self._exchanges if each["reply"] is not None][: 0 if is_brief else _TRIED_TURNS]
        tries = [self._tries(agents, each, real[0], nodes, 3 * size // len(replied), things) for each in replied]
        return {"rounds": joined([each.table for each in real]), "tries": tries, "things": things.shown}

    def _tries(
        self, agents: FrozenAgents, exchange: Mapping[str, Any], real: Watched, nodes: Array, size: int, things: Things
    ) -> dict[str, Any]:
        """Let each listener hear what any speaker said in each situation and then, while `size` lasts, variants."""
        (table, sent, _), turn, reply = real, exchange["turn"], exchange["reply"]
        listeners, rows = table["players"][:, 1 - exchange["side"]], np.flatnonzero(table[f"{turn}/said"] >= 0)
        pairs = table["players"][[own[0] for node in nodes if len(own := np.flatnonzero(listeners == node))]]
        if not len(rows):
            return {"turn": turn, "any_speaker": False, "rounds": {}}
        rows = rows[np.sort(distinct_rows([table["situation"][rows], sent[turn][rows]])[0])]
        situations, messages, count = table["situation"][rows], sent[turn][rows], max(1, size // len(pairs))
        for situation in np.unique(situations):
            if len(situations) >= count:
                break
            own = messages[situations == situation]
            more = np.concatenate([own, _variants(own, self._possible[turn], sent[turn])])
            more = more[np.sort(distinct_rows([more])[0])][len(own) : _MOST_TRIED]
            situations, messages = (
                np.append(situations, np.full(len(more), situation)),
                np.concatenate([messages, more]),
            )
        order = np.argsort(situations[:count], kind="stable")
        tried = _played(agents, self._game, pairs, situations[order], things, (turn, reply), {turn: messages[order]})
        kept = [
            "players",
            "situation",
            f"{turn}/heard",
            *(f"{reply}/{part}" for part in ("meaning", "said", "move", "among")),
        ]
        any_speaker = exchange is self._exchanges[0] and not exchange["side"] and self._hides_speaker(agents, real)
        return {"turn": turn, "any_speaker": any_speaker, "rounds": {name: tried.table[name] for name in kept}}

    def _hides_speaker(self, agents: FrozenAgents, real: Watched) -> bool:
        """Return whether a listener sees the same, given the first message, whoever has spoken."""
        turn, reply, players = self._exchanges[0]["turn"], self._exchanges[0]["reply"], real.table["players"]
        pairs = np.array([(speaker, players[0, 1]) for speaker in np.unique(players[:, 0])])
        situations = np.unique(real.table["situation"])[: max(1, 64 // len(pairs))]
        forced = {turn: real.sent[turn][:1].repeat(len(situations), axis=0)}
        table, _, seen = _played(agents, self._game, pairs, situations, Things(), (), forced)
        later = seen[turn + 1 : reply + 1]
        return len(distinct_rows([table["situation"][-len(later[0]) :], *later])[0]) <= len(situations)


def _neighbours(agents: FrozenAgents, nodes: Array, speaking: Collection[int]) -> Array:
    """Return pairs in which each node has each role, if the graph allows: twice if it speaks, to show if it varies."""
    graph, pairs = agents.graph, list[tuple[int, int]]()
    for side, node in itertools.product(range(len(agents.config.game.roles)), nodes.tolist()):
        around = graph.predecessors(node) if side and graph.is_directed() else graph.neighbors(node)
        # From the node onwards, or all of a clique would talk to node 0.
        partners = sorted(((other - node - 1) % len(graph), other) for other in itertools.islice(around, 64))
        wanted = max(0, 1 + (side in speaking) - sum(pair[side] == node for pair in pairs))
        pairs += [(other, node) if side else (node, other) for _, other in (partners * 2)[:wanted]]
    return np.array(pairs)


def _variants(messages: Array, possible: Array, said: Array) -> Array:
    """Return messages that differ from these in one token or, if they have no tokens, others that were `said`."""
    if messages.dtype.kind not in "biu":
        return np.asarray(said[np.sort(distinct_rows([said])[0])[:8]])
    flat, each = messages.reshape(len(messages), -1), []
    for place, tokens in enumerate(possible.reshape(len(possible), -1).T):
        for token in np.unique(tokens)[:_MOST_TRIED]:
            each.append(flat.copy())
            each[-1][:, place] = token
    return np.stack(each, axis=1).reshape(-1, *messages.shape[1:])


def _played(
    agents: FrozenAgents,
    game: Game,
    pairs: Array,
    situations: Array,
    things: Things,
    turns: Iterable[int],
    heard: Mapping[int, Array],
) -> Watched:
    """Let all `pairs` play each situation. They may play one round at a time, so actions are watched afterwards."""
    forced = {turn: messages.repeat(len(pairs), axis=0) for turn, messages in heard.items()}
    players, numbers = np.tile(pairs, (len(situations), 1)), situations.repeat(len(pairs))
    actions = agents.play_situations(game, players, numbers, forced).actions

    def again(simulation: Simulation) -> Array:
        return actions[simulation.turn][simulation.round :][: len(simulation.rounds)].copy()

    watched = watch(agents.scripted(game, players, numbers), len(players), again, things, turns, forced)
    watched.table.update(players=players, situation=numbers)
    return watched
