"""`check_game`: plays a game with random actions, and says what is wrong with it."""

import copy
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.config import Config
from netcomm_env.contract import check_form, check_spelling
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.glosses import Gloss
from netcomm_env.core.options import refuse_unknown
from netcomm_env.core.spaces import HEARD, MASK, MESSAGE, Batches
from netcomm_env.dealing import checked_deal
from netcomm_env.game import Game
from netcomm_env.history import History
from netcomm_env.recording import log_dtype, logged_rounds
from netcomm_env.rounds import Rounds
from netcomm_env.simulation import Simulation

_GAMES, _ROUNDS = 37, 4  # No axis of a game is likely to have this length, so a transposed array shows.
Trace = list[tuple[str, Array]]


def check_game(game: type[Game] | Game, **options: Any) -> None:
    """Test a game against the contract of `Game`, and raise a ValueError that names the first fault.

    `game` is the class, with any `options`, or an instance. It need not be registered.
    """
    if isinstance(game, type) and issubclass(game, Game):
        refuse_unknown(options, game.names(), game.__name__)
        game = game(**options).for_population(2)
    if not isinstance(game, Game):
        raise ValueError(f"check_game takes a subclass of netcomm_env.Game, not {game!r}")
    check_form(game)
    check_spelling(type(game))
    game, title = game.changed(max_cycles=_ROUNDS + 1), type(game).__name__
    _check_chance(game)
    actions = _random_actions(game)
    together = _trace(game, actions, slice(None))
    for (part, first), (_, again) in zip(together, _trace(game, actions, slice(None)), strict=False):
        if not _same(first, again):
            raise ValueError(
                f"{title}.{part} gave two results for one seed, so it has randomness from outside rng, or keeps "
                "state: draw in deal from its rng or use rounds.draws, and keep state in rounds.memory"
            )
    for (part, among), (other, alone) in zip(together, _trace(game, actions, slice(-1, None)), strict=False):
        if part != other:  # This round skipped a turn that others played.
            break
        if not _same(among[-1:], alone):
            raise ValueError(f"{title}.{part} gives a round another result when others are beside it: keep rows apart")
    _check_channel(game, actions)
    _check_noise(game, actions)


def _check_chance(game: Game) -> None:
    first, again = (checked_deal(game, np.random.default_rng(0)) for _ in range(2))
    for name in first:
        if not _same(first[name], again[name]):
            raise ValueError(
                f"{type(game).__name__}.deal gave two values of {name!r} for one seed, so it has randomness from "
                "outside rng: draw only from the rng that it is given"
            )


def _random_actions(game: Game) -> list[list[Array]]:
    """Return a batch of actions for each round and turn."""
    spaces = [game.action_space(role) for role in game.roles]
    for side, space in enumerate(spaces):
        space.seed(streams.key(side, streams.Stream.TEST))
    return [
        [
            game.action_batches[side].checked([spaces[side].sample() for _ in range(_GAMES)], _GAMES)
            for side in game.sides
        ]
        for _ in range(_ROUNDS)
    ]


def _trace(game: Game, actions: list[list[Array]], rows: slice) -> Trace:
    """Play the games in `rows`, checking all that the rules give. Return it by method, with a row for each game."""
    seeds, title = range(_GAMES)[rows], type(game).__name__
    simulation, trace = Simulation(Config.for_pair(game), len(seeds)), Trace()
    simulation.reset(seeds[0])
    for name, array in simulation.memory.items():
        if name == "round" or np.shape(array)[:1] != (len(seeds) * 2,):
            raise ValueError(
                f"{title}.new_memory must give {name!r} a row for each agent, and no array the name 'round'"
            )
    for by_turn in actions:
        rounds = simulation.rounds
        _check_start(game, simulation)
        while simulation.last_rounds is not rounds:
            trace += _observations(game, simulation.turn, rounds)
            _step(simulation, by_turn[simulation.turn][rows])
        trace += [(f"transmit (turn {turn})", heard) for turn, heard in rounds.heard.items()]
        trace.append(("rewards", rounds.rewards.T.copy()))
    _check_measures(game, rounds, simulation.graph)
    return trace


def _step(simulation: Simulation, actions: Array) -> None:
    simulation.step(simulation.made_legal(actions.copy()))


def _check_start(game: Game, simulation: Simulation) -> None:
    title, twin = type(game).__name__, simulation.fork()
    twin.skip_to(twin.round)  # As a resumed run does, it starts the round again.
    twin.observations()
    if not all(_same(array, twin.memory[name]) for name, array in simulation.memory.items()):
        raise ValueError(
            f"{title}.start or observe changes rounds.memory, and may be called twice: change it in rewards"
        )
    if (active := game.active(0, twin.rounds)) is not None and not np.all(active):
        raise ValueError(f"{title}.active leaves rounds out of turn 0, which all play: put another turn first")


def _observations(game: Game, turn: int, rounds: Rounds) -> Iterator[tuple[str, Array]]:
    side, other = game.sides[turn], 1 - game.sides[turn]
    role = game.roles[other]
    if not _same(copy.deepcopy(game.observe(turn, rounds)), game.observe(turn, rounds)):
        raise ValueError(
            f"{type(game).__name__}.observe gave two results for one turn, so it has randomness from outside rng, "
            "or keeps state: draw with rounds.draws, and keep state in rounds.memory"
        )
    for part, batches, seen in [
        (f"observe (turn {turn})", game.observation_batches[side], game.observe(turn, rounds)),
        ("observe_waiting", game.observation_batches[other], game.observe_waiting(role, turn, rounds)),
        (
            "observe_idle",
            game.observation_batches[other],
            game.observe_idle(role, rounds.memory, rounds.seats[:, other]),
        ),
    ]:
        yield from ((part, each) for each in _parts_inside(f"{type(game).__name__}.{part}", batches, seen, len(rounds)))
    if HEARD in game.observation_batches[side].parts:
        _check_heard(game, turn, rounds)
    if masks := game.mask_batches[side]:
        for key, legal in masks.by_key(game.observe(turn, rounds)[MASK]).items():
            if not legal[slice(None) if rounds.active is None else rounds.active].any(axis=1).all():
                raise ValueError(
                    f"the {MASK} of {type(game).__name__} allows {f'no {key}' if key else 'nothing'} at turn {turn}: "
                    "allow one value at least, or skip that turn with active"
                )


def _parts_inside(title: str, batches: Batches, seen: Any, count: int) -> Iterator[Array]:
    if not batches.parts:
        yield _inside(title, batches, seen, count)
    elif not isinstance(seen, Mapping) or seen.keys() != batches.parts.keys():
        found = f"the keys {list(seen)}" if isinstance(seen, Mapping) else type(seen).__name__
        raise ValueError(f"{title} must return a dict of arrays with the keys {list(batches.parts)}, not {found}")
    for key, own in batches.parts.items():
        yield from _parts_inside(title, own, seen[key], count)


def _check_heard(game: Game, turn: int, rounds: Rounds) -> None:
    """Refuse anything but the partner's latest message under "heard", since algorithms send gradients through it."""
    side, title = game.sides[turn], type(game).__name__
    own, sent = game.observation_batches[side].parts[HEARD], game.message_batches[1 - side].space
    said = [each for each in sorted(game.messages) if game.sides[each] != side]
    if said and own.space != sent:
        raise ValueError(f"'heard' in {title}'s observations must have the space of the partner's message, {sent}")
    shown, latest = game.observe(turn, rounds)[HEARD], max((each for each in said if each < turn), default=None)
    is_right = shown == own.blank(len(rounds))
    if latest is not None:
        is_right |= np.isclose(shown, rounds.heard[latest])
        is_right[~rounds.masks.get(latest, np.True_)] = True  # An earlier message may stand in for a skipped one.
    if not is_right.all():
        wanted = "zeros before any message" if latest is None else f"rounds.heard[{latest}] or zeros"
        raise ValueError(f"{title}.observe must show {wanted} under 'heard' at turn {turn}: use another key for more")


def _inside(part: str, batches: Batches, seen: Any, count: int) -> Array:
    try:
        is_flags = batches.is_continuous and np.asarray(seen).dtype == bool
        batch = batches.checked(np.asarray(seen, batches.dtype) if is_flags else seen, count)
        if batches.is_text and (strays := [text for text in batch if text and text not in batches.space]):
            raise ValueError(f"it has the text {strays[0]!r}")
    except ValueError as error:
        raise ValueError(f"{part} gave an observation outside its space, {batches.space}: {error}") from None
    return batch


def _check_measures(game: Game, rounds: Rounds, graph: nx.Graph) -> None:
    title = type(game).__name__
    if missing := [name for name in game.infos if name not in rounds]:
        raise ValueError(f"{title}.infos names {missing[0]!r}, which a finished round lacks")
    for name, column in rounds.columns.items():
        if np.shape(column)[:1] != (len(rounds),):
            raise ValueError(f"{title} set rounds[{name!r}] to shape {np.shape(column)}: it needs a row for each round")
    log = game.record(rounds)
    if not np.can_cast(log.dtype, log_dtype(game), "same_kind"):
        raise ValueError(f"the values of {title}'s rounds must have the same names, types and shapes in every round")
    for name in (names := log.dtype.names or ()):
        if log[name].ndim > 1 and f"{name}_0" in names:
            raise ValueError(f"the log has a column {name}_0, which a CSV needs for {name!r}: give that another name")
    if np.shape(game.score(rounds)) != (len(rounds),):
        raise ValueError(f"{title}.score must return a number for each round, shape ({len(rounds)},)")
    history = History(log.astype(log_dtype(game)), [graph], options=game.metric_options())
    checked_metrics(game.metrics(logged := logged_rounds(game, history, len(log))), f"{title}.metrics")
    for turn in range(len(game.turns)):
        if (gloss := game.gloss(turn, logged if logged.actions else rounds)) is None:
            continue
        if not (isinstance(gloss, Gloss) and isinstance(gloss.values, Mapping)):
            raise ValueError(
                f"{title}.gloss must return netcomm_env.Gloss({{name: values}}) or None, not {gloss!r:.60}"
            )
        for name, values in [*gloss.values.items(), ("among", gloss.among), ("move", gloss.move)]:
            if values is not None and np.shape(values)[:1] != (len(rounds),):
                raise ValueError(f"{title}.gloss must give {name!r} a row for each round, not shape {np.shape(values)}")


def _check_noise(game: Game, actions: list[list[Array]]) -> None:
    """Refuse a `transmit` that lets messages through when it should not, since the control would not be muted."""

    def heard(noise: float, said: int, attempt: int) -> Array:
        simulation = Simulation(Config.for_pair(game.changed(message_noise=noise)), _GAMES)
        simulation.reset(0)
        rounds = simulation.rounds
        while simulation.last_rounds is None:
            _step(simulation, actions[attempt * (simulation.turn == said)][simulation.turn])
        return rounds.heard[said]

    for said in game.messages if type(game).transmit is not Game.transmit else ():
        muted, title = heard(1, said, 0), f"{type(game).__name__}.transmit"
        if _same(muted, heard(1, said, 1)):
            continue
        if _same(muted, heard(0, said, 0)):
            raise ValueError(
                f"{title} ignores message_noise: begin with super().transmit(turn, rounds), which applies it"
            )
        if game.message_noise == 1:
            raise ValueError(f"{title} lets a part of turn {said} through at message_noise=1, which must mute it all")


def _check_channel(game: Game, actions: list[list[Array]]) -> None:
    """Refuse a game in which a message reaches the other player past the channel, where no control could mute it."""
    # A key "message" is private at every turn, and the other keys are public.
    keyed = [turn for turn, side in enumerate(game.sides) if MESSAGE in game.action_batches[side].parts]
    for said in sorted({*game.messages, *keyed}):
        other = actions[0][said].copy()
        other[MESSAGE if said in keyed else ...] = actions[1][said][MESSAGE if said in keyed else ...]
        first = Simulation(Config.for_pair(game), _GAMES)
        first.reset(0)
        second, rounds = first.fork(), first.rounds
        second.tap = lambda turn, own, heard=rounds.heard: copy.copy(heard.get(turn, own))
        # The twins differ in what is said at that turn, and in nothing that is heard.
        while first.last_rounds is None and second.last_rounds is None and (turn := first.turn) == second.turn:
            if first.side != game.sides[said] and not _same(first.observations(), second.observations()):
                raise ValueError(
                    f"{type(game).__name__}.observe shows the action of turn {said} past the channel, so message_noise "
                    f"would not mute it: use rounds.heard[{said}], not rounds.actions[{said}]"
                )
            _step(first, actions[0][turn])
            _step(second, other if turn == said else actions[0][turn])


def checked_metrics(values: Any, source: str) -> dict[str, float]:
    """Return a user's metrics as floats by name, or raise a ValueError that names their `source`."""
    if not isinstance(values, Mapping):
        raise ValueError(f"{source} must return a dict of numbers, not {values!r}")
    found = {}
    for name, value in values.items():
        number = value.item() if getattr(value, "ndim", None) == 0 else value
        if not isinstance(name, str) or not isinstance(number, numbers.Real):
            raise ValueError(f"{source} must return a dict from names to single numbers, not {name!r}: {value!r}")
        found[name] = float(number)
    return found


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping):
        return all(_same(first[key], second[key]) for key in first)
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind == "f" and first.shape == second.shape:  # Sums may come in another order in a larger batch.
        return bool(np.allclose(first, second, rtol=1e-4, atol=1e-5, equal_nan=True))
    return bool(np.array_equal(first, second))
