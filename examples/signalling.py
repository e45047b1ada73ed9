"""A game of your own. Try `netcomm train signalling:signalling-ring-v0 --algo tabular-q` in this folder."""

import numpy as np
from gymnasium.spaces import Discrete

import netcomm_env


class Signalling(netcomm_env.Game):
    """Lewis's game: the sender sees a state, and the receiver must name it."""

    turns = ("sender", "receiver")  # Who acts, in order. A role may have several turns.
    messages = (0,)  # The turns whose actions pass through the channel.

    n_states: int = 3  # An annotated field is an option: keyword, flag, sweep axis and record.
    n_signals: int = 3

    def observation_space(self, role):
        return Discrete(self.n_states if role == "sender" else self.n_signals)

    def action_space(self, role):
        return Discrete(self.n_signals if role == "sender" else self.n_states)

    def deal(self, rng, count):
        return {"state": rng.integers(self.n_states, size=count)}

    def observe(self, turn, rounds):
        return rounds["state"] if turn == 0 else rounds.heard[0]

    def rewards(self, rounds):  # One array for each role, in the order of their first turns.
        hit = rounds.actions[1] == rounds["state"]
        return hit, hit

    def metrics(self, rounds):  # Optional, beside the platform's own.
        return {"success": np.mean(rounds.actions[1] == rounds["state"])}


netcomm_env.register("signalling", Signalling)
