"""The Gymnasium view of a game: one learner, among partners that play by given policies."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import gymnasium
from pettingzoo import AECEnv

from netcomm_env.core.game import TurnGame
from netcomm_env.core.registry import NAMESPACE
from netcomm_env.core.view import TurnView

G = TypeVar("G", bound=TurnGame)


def policy_of(policies: Any, agent: str) -> Callable[[Any], Any]:
    """Return the function that chooses for `agent`.

    `policies` is a mapping by agent name, or one policy for all. A policy is a function of the
    observation, or an object with such a method `act`.
    """
    if isinstance(policies, Mapping) and agent not in policies:
        raise ValueError(f"there is no policy for {agent}: give one for each agent, by name")
    policy = policies[agent] if isinstance(policies, Mapping) else policies
    choose: Callable[[Any], Any] = policy.act if hasattr(policy, "act") else policy
    if not callable(choose):
        raise ValueError(f"the policy of {agent} must be a function or have an act method, not {policy!r}")
    return choose


def game_of(env: Any, kind: type[G], view: type = AECEnv) -> G:
    """Return the game behind `env`, or raise a ValueError unless it is this `kind` of game in this `view`."""
    game = getattr(getattr(env, "unwrapped", None), "game", None)
    if not isinstance(game, kind) or not isinstance(env, view):
        package = kind.__module__.partition(".")[0]
        raise ValueError(f"this needs an environment from {package}.make(), not the {type(env).__name__} {env}")
    return game


def take_turn(env: Any, policies: Any) -> tuple[str, Any, Any]:
    """Step an AEC environment by the acting agent's policy, and return the agent, its observation and action."""
    agent = env.agent_selection
    observation = env.observe(agent)
    action = policy_of(policies, agent)(observation)
    env.step(action)
    return agent, observation, action


class GymView(TurnView, gymnasium.Env[Any, Any]):
    """A step plays the learner's turn, then the partners' until the learner is to act again."""

    def __init__(
        self, game: TurnGame, learner: int, partners: Any, render_mode: str | None, arguments: Mapping[str, Any]
    ) -> None:
        super().__init__(game, render_mode)
        self.learner, self.partners = learner, partners
        self.observation_space = game.observation_space(learner)
        self.action_space = game.action_space(learner)
        registered = gymnasium.spec(f"{NAMESPACE}/{game.id}")
        self.spec = replace(registered, kwargs={**registered.kwargs, **arguments, "render_mode": render_mode})
        self._info: dict[str, float] = {}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and play up to the learner's first turn."""
        self.game.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._let_partners_play()
        return self._look()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play `action`, and return the reward that it earned."""
        self.game.require_live()
        reward = dict(self.game.act(action)).get(self.learner, 0.0) + self._let_partners_play()
        observation, info = self._look()
        over, terminates = self.game.over, self.game.terminates
        return observation, reward, over and terminates, over and not terminates, info

    def _let_partners_play(self) -> float:
        game, reward = self.game, 0.0
        while not game.over and game.acting != self.learner:
            action = policy_of(self.partners, game.names[game.acting])(game.observe(game.acting))
            reward += dict(game.act(action)).get(self.learner, 0.0)
        return reward

    def _look(self) -> tuple[Any, dict[str, Any]]:
        self._info = dict(self.game.take_infos()).get(self.learner, self._info)
        self.viewer.refresh()
        return self.game.observe(self.learner), dict(self._info)
