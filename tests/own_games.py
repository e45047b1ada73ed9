"""Games as users would write them, beside the example `signalling`."""

from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

import netcomm_env


class Asking(netcomm_env.Game):
    """One of two bits matters. The asker knows which, the oracle knows both, and each may send one bit."""

    turns = ("asker", "oracle", "asker")
    messages = (0, 1)

    def observation_space(self, role):
        return MultiDiscrete([2, 3] if role == "asker" else [2, 2, 2])

    def action_space(self, role):
        return Discrete(2)

    def deal(self, rng, count):
        return {"bits": rng.integers(2, size=(count, 2)), "wanted": rng.integers(2, size=count)}

    def observe(self, turn, rounds):
        if turn == 1:
            return np.column_stack([rounds["bits"], rounds.heard[0]])
        return np.column_stack([rounds["wanted"], 1 + rounds.heard[1] if turn else np.zeros(len(rounds), int)])

    def rewards(self, rounds):
        return self.is_right(rounds), 2 * self.is_right(rounds)

    def metrics(self, rounds):
        return {"success": self.is_right(rounds).mean()}

    def is_right(self, rounds):
        return rounds.actions[2] == rounds["bits"][np.arange(len(rounds)), rounds["wanted"]]


class Pointing(netcomm_env.Game):
    """The pointer names one of two places, and the walker goes anywhere. Each remembers how often it has played."""

    turns = ("pointer", "walker")
    messages = (0,)
    terminates = True
    infos: ClassVar = {"miss": 0.0}
    max_cycles: int = 3

    def observation_space(self, role):
        return Box(0, np.inf, (2,))

    def action_space(self, role):
        return Discrete(2) if role == "pointer" else Box(0, 1, (1,))

    def new_memory(self, count):
        return {"played": np.zeros(count)}

    def deal(self, rng, count):
        return {"place": rng.integers(2, size=count)}

    def observe(self, turn, rounds):
        is_veteran = rounds.memory["played"][rounds.seats[:, turn]] >= 2
        return np.column_stack([rounds.heard[0] if turn else rounds["place"], is_veteran])

    def rewards(self, rounds):
        rounds.memory["played"][rounds.seats] += 1
        rounds["miss"] = np.abs(rounds.actions[1][:, 0] - rounds["place"])
        return 1 - rounds["miss"], 1 - rounds["miss"]

    def probe(self, agents):
        return {"reach": float(np.ptp(agents["walker_0"](np.array([[0, 1], [1, 1]]))))}


netcomm_env.register("asking", Asking)
netcomm_env.register("pointing", Pointing)


class Shelf(netcomm_env.Game):
    """Signalling with legal moves: one of four things is gone, and nobody may pick it, or use its signal."""

    turns = ("sender", "receiver")
    messages = (0,)

    def observation_space(self, role):
        return Dict(observation=Discrete(4), action_mask=MultiBinary(4))

    def action_space(self, role):
        return Discrete(4)

    def deal(self, rng, count):
        wanted = rng.integers(4, size=count)
        return {"wanted": wanted, "gone": (wanted + rng.integers(1, 4, size=count)) % 4}

    def observe(self, turn, rounds):
        seen = rounds.heard[0] if turn else rounds["wanted"]
        return {"observation": seen, "action_mask": np.arange(4) != rounds["gone"][:, None]}

    def rewards(self, rounds):
        return [rounds.actions[1] == rounds["wanted"]] * 2

    def in_words(self, role, observation):
        return netcomm_env.Question("Rules.", f"You see {observation['observation']}.", choices=[*"abcd"])


netcomm_env.register("shelf", Shelf)
