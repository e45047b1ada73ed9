"""Negotiation (Cao and others, 2018): divide a pool of items whose worth to the other player is unknown."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space

from netcomm_env import Game, Gloss, Meaning, Question, Rounds, made_up_words, option, register

ITEMS, MOST_ITEMS, MOST_VALUE = ("books", "hats", "balls"), 5, 10
FEWEST_TURNS, MOST_TURNS = 4, 10
MOVES = {"accept": 2} | dict.fromkeys(ITEMS, MOST_ITEMS + 1)


class Negotiation(Game):
    """Two players take turns to accept the last offer, or to make one and say something.

    An offer is the number of books, hats and balls that its maker would keep. Each player knows only its own `values`,
    and neither knows the deadline. Without a deal by then, both get 0.
    """

    prosocial: bool = option(
        True, "Pay both their share of the best total, rather than each its own share of the pool."
    )
    show_offers: bool = option(True, "Show each offer to the other player. Without that, only talk is left.")
    vocab_size: int = option(10, "Number of different tokens.", low=1, high=1024)
    message_length: int = option(3, "Tokens in a message.", low=1, high=64)
    max_cycles: int = option(1, "Rounds in an episode.", low=1)

    turns = ("opener", "replier") * (MOST_TURNS // 2)
    terminates, score_name = True, "joint"

    def observation_space(self, role: str) -> Space[Any]:
        return Dict(
            pool=MultiDiscrete([MOST_ITEMS + 1] * 3),
            values=Box(0, 1, (3,)),  # In tenths, since networks learn best from small numbers.
            offer=MultiDiscrete([MOST_ITEMS + 1] * 3),
            heard=MultiDiscrete([self.vocab_size] * self.message_length),
            turn=Discrete(MOST_TURNS),
            action_mask=Dict([(key, MultiBinary(count)) for key, count in MOVES.items()]),
        )

    def action_space(self, role: str) -> Space[Any]:
        message = MultiDiscrete([self.vocab_size] * self.message_length)
        return Dict([*((key, Discrete(count)) for key, count in MOVES.items()), ("message", message)])

    def deal(self, rng: np.random.Generator, count: int) -> dict[str, Any]:
        pool, values = np.zeros((count, 3), int), np.zeros((count, 2, 3), int)
        while (rows := np.flatnonzero((values * pool[:, None]).sum(axis=2).min(axis=1) == 0)).size:  # Both must care.
            pool[rows] = rng.integers(MOST_ITEMS + 1, size=(len(rows), 3))
            values[rows] = rng.integers(MOST_VALUE + 1, size=(len(rows), 2, 3))
        return {"pool": pool, "values": values, "deadline": rng.integers(FEWEST_TURNS, MOST_TURNS + 1, size=count)}

    def start(self, rounds: Rounds) -> None:
        rounds["agreed"], rounds["turns"] = np.zeros(len(rounds), bool), np.zeros(len(rounds), int)
        rounds["shares"] = np.zeros((len(rounds), 2, 3), int)  # What each would get under the last offer.

    def active(self, turn: int, rounds: Rounds) -> Any:
        return ~rounds["agreed"] & (turn < rounds["deadline"])

    def observe(self, turn: int, rounds: Rounds) -> dict[str, Any]:
        counts = {item: np.arange(MOST_ITEMS + 1) <= rounds["pool"][:, [kind]] for kind, item in enumerate(ITEMS)}
        return {
            "pool": rounds["pool"],
            "values": rounds["values"][:, turn % 2] / MOST_VALUE,
            "offer": rounds["shares"][:, 1 - turn % 2] * self.show_offers,
            "heard": rounds.heard[turn - 1] if turn else np.zeros((len(rounds), self.message_length), int),
            "turn": np.full(len(rounds), turn),
            "action_mask": {"accept": np.tile([True, turn > 0], (len(rounds), 1)), **counts},
        }

    def after_turn(self, turn: int, rounds: Rounds) -> None:
        action, plays = rounds.actions[turn], self.active(turn, rounds)
        kept = np.column_stack([action[item] for item in ITEMS])
        shares = np.roll(np.stack([kept, rounds["pool"] - kept], axis=1), turn % 2, axis=1)
        rounds["shares"] = np.where((plays & (action["accept"] == 0))[:, None, None], shares, rounds["shares"])
        rounds["agreed"], rounds["turns"] = rounds["agreed"] | (action["accept"] == 1), rounds["turns"] + plays

    def gains(self, rounds: Rounds) -> Any:
        """Return what the deal is worth to each player, shape (n, 2)."""
        return (rounds["shares"] * rounds["values"]).sum(axis=2) * rounds["agreed"][:, None]

    def score(self, rounds: Rounds) -> Any:
        return self.gains(rounds).sum(axis=1) / (rounds["pool"] * rounds["values"].max(axis=1)).sum(axis=1)

    def rewards(self, rounds: Rounds) -> Any:
        if self.prosocial:
            return [self.score(rounds)] * 2
        return (self.gains(rounds) / (rounds["pool"][:, None] * rounds["values"]).sum(axis=2)).T

    def tests(self) -> dict[str, Self]:
        return {"": self}

    def metrics(self, rounds: Rounds) -> dict[str, float]:
        return {"joint": self.score(rounds).mean(), "agreed": rounds["agreed"].mean(), "turns": rounds["turns"].mean()}

    def metric_meanings(self) -> Mapping[str, Meaning]:
        return {
            "joint": Meaning("share of the best total; one player taking all gets 0.74", chance=0.71, ceiling=1),
            "agreed": Meaning("share of rounds that end in a deal", chance=0.965, ceiling=1),
            "turns": Meaning("turns in a round"),
        }

    def gloss(self, turn: int, rounds: Rounds) -> Gloss:
        action = rounds.actions[turn]
        offers = ["would keep {} {} {}".format(*counts) for counts in zip(*map(action.get, ITEMS), strict=True)]
        meaning = {"books/hats/balls": rounds["pool"], "worth": rounds["values"][:, turn % 2]}
        return Gloss(meaning, move=np.where(action["accept"], "accepts", offers))

    def in_words(self, role: str, observation: Any) -> Question:
        def listed(numbers: Any) -> str:
            return ", ".join(f"{item} {number:.0f}" for item, number in zip(ITEMS, numbers, strict=True))

        words, aim = made_up_words(self.vocab_size), "you both together" if self.prosocial else "you alone"
        rules = (
            "You and another player divide a pool of items, and each knows only what they are worth to itself. At each "
            "turn you accept the last offer, or say how many you would keep and add a message in made-up words. With "
            f"no deal after {FEWEST_TURNS} to {MOST_TURNS} turns, both get 0. Your points follow its worth to {aim}."
        )
        seen = f"The pool has {listed(observation['pool'])}. One of each is worth {listed(observation['values'] * 10)}."
        if observation["turn"]:
            seen += f" The other would keep {listed(observation['offer'])}." * self.show_offers
            seen += f" It says: {' '.join(words[token] for token in observation['heard'])}."
        keeps = [[f"keep {count} {item}" for count in range(MOST_ITEMS + 1)] for item in ITEMS]
        choices = [["make an offer", "accept"], *keeps, *[words] * self.message_length]
        return Question(rules, seen, "Pick the next part of your move. After accept, the rest is ignored.", choices)


register("negotiation", Negotiation)
