"""Policies for the coordination game, under the short path by which users know them."""

from netcomm_env.games.coordination.policies import ConstantPolicy, FixedCode, RandomPolicy

__all__ = ["ConstantPolicy", "FixedCode", "RandomPolicy"]
