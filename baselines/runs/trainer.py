"""What the loop needs from a learner at work, and how a learner is listed."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from netcomm_env.core.arrays import Array, columns_of
from netcomm_env.core.options import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from baselines.runs.plan import Plan


class Trainer(ABC):
    """A game and its learners, moved on in slices whose size changes nothing."""

    log: Array | None = None
    """A structured array with a row for each round of the run, filled up to `position`."""

    def __init__(self, plan: "Plan") -> None:
        self.plan = plan
        self.position = 0

    @classmethod
    def isolation(cls) -> AbstractContextManager[Any]:
        """Return a context for the whole run, for a library with global settings."""
        return nullcontext()

    @abstractmethod
    def advance(self, until: int) -> None:
        """Train until `position` is at least `until`. Only a learner with batches goes further."""

    @abstractmethod
    def measure(self) -> dict[str, float]:
        """Return the values for the curves. It must not affect training."""

    @abstractmethod
    def summarize(self) -> dict[str, Any]:
        """Return the summary, with the final values under "metrics". Nothing is trained after this."""

    @abstractmethod
    def weights(self) -> dict[str, Array] | None:
        """Return what `load` needs, as `agent/key`, or None if the agents cannot be saved."""

    @abstractmethod
    def pictures(self) -> dict[str, "Figure"]:
        """Return the pictures of the trained agents, by name."""

    def final_log(self) -> dict[str, Array]:
        """Return the rounds that the run folder keeps, as columns."""
        assert self.log is not None
        return columns_of(self.log[: self.position])

    def records(self) -> dict[str, Any]:
        """Return further JSON files for the run folder, by name."""
        return {}

    def animations(self) -> dict[str, bytes]:
        """Return GIFs of the training, by name."""
        warnings.warn(f"{self.plan.env} has no animation, so none is written", stacklevel=1)
        return {}

    def snapshot(self) -> dict[str, Array] | None:
        """Return all that an exact resume needs beside the log, or None if there can be none."""
        return None

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Go on from `snapshot`. The loop has set `position` and refilled the log."""
        raise NotImplementedError


@dataclass(frozen=True)
class Algorithm:
    """A learner as `--algo` knows it. Code is named as "module:name", and imported only when used."""

    summary: str
    options: type[Options]
    trainer: str
    """A `Trainer` class, or a function from the plan's options to one."""
    agent: str | Callable[..., Any]
    """A function of (seat, options) that makes one agent."""
    rounds: int
    env_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Environment options that this learner needs, unless the user gives others."""

    def trainer_class(self, options: Options) -> type[Trainer]:
        """Return the class that trains with these options."""
        found = resolve_name(self.trainer)
        return found if isinstance(found, type) else found(options)

    def factory(self) -> Callable[..., Any]:
        """Return the function that makes one agent."""
        return resolve_name(self.agent) if isinstance(self.agent, str) else self.agent


@dataclass(frozen=True)
class Family:
    """The environments that share a set of learners."""

    summaries: Mapping[str, str]
    """A line on each ID."""
    config: Any
    """The environment's `Config` class, with `option_classes(id)` and `of(id, **options)`."""
    run_options: type[Options]
    """Options of a run that belong neither to the environment nor to one learner."""
    algorithms: Mapping[str, Algorithm]
    agent_trainer: str
    """The `Trainer` for users' own agents."""
    seats: str
    """A function from a plan to the seats of its agents."""
    check: Callable[["Plan"], None] = lambda plan: None
    """Refuses a plan whose parts do not fit together."""
