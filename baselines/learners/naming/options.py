"""The options of the naming game's agents."""

from dataclasses import dataclass
from typing import Any, Literal

from typing_extensions import override

from baselines.learners.options import TabularOptions
from netcomm_env import Config
from netcomm_env.core.options import Options, option


@dataclass(frozen=True)
class MemoryOptions(Options):
    """What an agent remembers."""

    memory: int = option(12, "Names that an agent remembers, in the matching form.", low=2, high=10_000)
    first_name: int | None = option(None, "A name that every agent starts with.", low=0)


@dataclass(frozen=True)
class MinimalOptions(MemoryOptions):
    """The minimal agent."""

    engine: Literal["compiled", "python"] = option("compiled", "python is slower, and takes wrappers and algos.")


@dataclass(frozen=True)
class NameTableOptions(TabularOptions):
    """Tabular Q-learning in the matching form."""

    sees_history: bool = option(False, "Keep values for each history, in each of which agents must then agree anew.")

    @override
    def size(self, config: Config[Any]) -> int:
        return super().size(config) if self.sees_history else 8 * config.n_agents * int(config.game.name_count)
