"""The Gymnasium view of a game: one learner, among partners that play by given policies."""

from typing import Any

import gymnasium

from netcomm_env.core import streams
from netcomm_env.core.spaces import MASK
from netcomm_env.rounds import Rounds
from netcomm_env.views.base import View, observed_space
from netcomm_env.views.meetings import Meetings
from netcomm_env.views.playing import take_seat

_PATIENCE = 10_000


class GymView(View[Meetings], gymnasium.Env[Any, Any]):
    """A step plays the learner's turn, then the partners' until the learner is to act again.

    The learner is the simulation's `focus`. Without `partners`, the others act at random.

    Gymnasium's checker and libraries ignore masks, so here an illegal action is no error. The round is finished with
    the first legal values, it pays nothing, and the info says why under `illegal_action`.
    """

    _acted_in: Rounds | None
    """The round of the learner's last action, which is credited with nothing that another round pays."""

    def __init__(self, simulation: Meetings, partners: Any, render_mode: str | None = None) -> None:
        super().__init__(simulation, render_mode)
        assert simulation.focus is not None
        self.learner, self.partners = simulation.focus, partners
        self.name, side = simulation.names[self.learner], self.config.side_of(self.learner)
        self.observation_space = observed_space(self.game, self.game.roles[side])
        self.action_space = self.game.action_space(self.game.roles[side])
        self._is_masked = self.game.mask_batches[side] is not None
        self._partner_actions = self.game.action_space(self.game.roles[1 - side])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and play up to the learner's first turn."""
        simulation, is_new = self.simulation, seed is not None or not self.simulation.started
        simulation.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        if is_new:
            self._partner_actions.seed(streams.key(simulation.keys.first_seed, streams.Stream.PARTNERS))
        self._acted_in = None
        self._let_partners_play()
        for _ in range(_PATIENCE):
            if not simulation.over:
                return self._look()
            simulation.reset(None)  # The episode skipped all of the learner's turns.
            self._let_partners_play()
        raise ValueError(f"{self.name} had no turn in {_PATIENCE:,} episodes: give it other partners")

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play `action`, and return the reward that it earned."""
        simulation = self.simulation
        simulation.require_live()
        self._acted_in = simulation.rounds
        fault = self._is_masked and simulation.fault_in(self.game.action_batches[simulation.side].checked_one(action))
        reward = (self._forfeit() if fault else self._play(action)) + self._let_partners_play()
        observation, info = self._look()
        info |= {"illegal_action": fault} if fault else {}
        over, terminates = simulation.over, simulation.terminates
        return observation, reward, over and terminates, over and not terminates, info

    def _play(self, action: Any) -> float:
        side, counts = self.simulation.pair.index(self.name), self.simulation.rounds is self._acted_in
        due = self.simulation.act(action)
        return 0.0 if due is None or not counts else float(due.item(side))

    def _forfeit(self) -> float:
        simulation, reward = self.simulation, 0.0
        simulation.void = simulation.rounds
        while simulation.last_rounds is not simulation.void:
            batches = self.game.action_batches[simulation.side]
            reward += self._play(batches.member(simulation.made_legal(batches.no_actions(1)), 0))
        return reward

    def _let_partners_play(self) -> float:
        simulation, reward = self.simulation, 0.0
        while not simulation.over and (partner := simulation.pair[simulation.side]) != self.name:
            if self.partners is None:
                mask = simulation.observe_acting()[MASK] if self.game.mask_batches[simulation.side] else None
                reward += self._play(self._partner_actions.sample(mask))
            else:
                reward += self._play(take_seat(simulation, self.partners, partner)(simulation.observe_acting()))
        return reward

    def _look(self) -> tuple[Any, dict[str, Any]]:
        self.viewer.refresh()
        return self.simulation.observe(self.learner), dict(self.simulation.infos[self.name])
