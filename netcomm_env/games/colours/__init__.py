"""Colour naming, judged by the information bottleneck (Zaslavsky, Kemp, Regier and Tishby, 2018)."""

from netcomm_env.games.colours.bottleneck import Bottleneck, bottleneck
from netcomm_env.games.colours.game import Colours
from netcomm_env.games.colours.survey import read_survey
from netcomm_env.registry import register

__all__ = ["Bottleneck", "Colours", "bottleneck", "read_survey"]

register("colours", Colours)
