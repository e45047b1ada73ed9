"""The list of the naming game's own agents."""

from dataclasses import replace
from functools import partial

from baselines.learners.naming.options import MemoryOptions, MinimalOptions, NameTableOptions
from baselines.runs.learner import Ability, Learner
from netcomm_env import Config
from netcomm_env.core.options import checked
from netcomm_env.games.naming import Naming

_HOME = "baselines.learners.naming"


def _check_form(config: Config[Naming], options: object) -> None:
    if not config.game.is_matching and not isinstance(options, MinimalOptions):
        raise ValueError("this agent plays only the matching form: set form to matching, or use minimal")


def _check(config: Config[Naming], options: MemoryOptions) -> None:
    game = config.game
    checked("first_name", options.first_name, int | None, high=game.name_count - 1)
    _check_form(config, options)
    if not game.is_matching and options.memory != MemoryOptions.memory:
        raise ValueError("memory has no effect in the speaker form, where an agent keeps every name: leave it out")


_learner = partial(Learner, rounds=4000, games=[Naming], check=_check, has_fixed_shapes=False)


def _matching(summary: str, agent: str) -> Learner:
    return _learner(summary, MemoryOptions, f"{_HOME}.agents:{agent}", env_defaults={"form": "matching"})


_READABLE = _learner(
    "Keeps every name until one succeeds.",
    MinimalOptions,
    f"{_HOME}.agents:Minimal",
    trainer=f"{_HOME}.counting:CountingDriver",
)
LEARNERS = {
    "minimal": replace(
        _READABLE,
        trainer=f"{_HOME}.compiled:CompiledMinimal",
        abilities=Ability.ALL & ~Ability.WRAPPER & ~Ability.MIXING,
        engines={"python": _READABLE},
        takes_one_seat=False,
        is_default=True,
    ),
    "threshold": _matching("Samples its memory until one name fills most of it.", "Threshold"),
    "majority": _matching("Says the name that it remembers most often.", "Majority"),
    "sample": _matching("Says a random name from its memory.", "Sample"),
    "tabular-q": _learner(
        "Learns a value for each name.", NameTableOptions, f"{_HOME}.agents:NameTable", rounds=20_000, check=_check_form
    ),
}
