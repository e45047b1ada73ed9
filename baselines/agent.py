"""The interface between a learner and the training loop."""

import json
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from gymnasium.spaces import flatdim

from netcomm_env import Transition
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.spaces import Batches, Space
from netcomm_env.core.streams import Stream


@runtime_checkable
class Agent(Protocol):
    """One agent's learner. Two methods are enough; these optional members add to what a run can do.

    - `explore`, a bool that the loop turns off for frozen play. Without it, test scores include exploration.
    - `state()`, which returns a dict of NumPy arrays, and `restore(state)`. Without them a run cannot
      be loaded, and `resume` starts it again.
    - `start_episode()`, called before the agent's first turn of each episode, to clear a recurrent state.
    - `start_round()`, called before its first turn of each round, to clear what it remembers within one.
    - `diagnostics()`, which returns a dict of numbers, such as its loss. Their means get curves.
    """

    def act(self, observation: Any) -> Any:
        """Return an action from the seat's action space."""

    def learn(self, transition: Transition) -> None:
        """Learn from one of this agent's own choices, with its reward."""


class PlayOnly(ABC):
    """A loaded agent whose training needs more than its own transitions."""

    @abstractmethod
    def act(self, observation: Any) -> Any:
        """Return the greedy action."""

    @abstractmethod
    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on trained weights."""

    def learn(self, transition: Transition) -> None:
        """Refuse, rather than seem to learn."""
        raise ValueError(f"a loaded {type(self).__name__} only plays: train a new run to go on learning")


class Service(ABC):
    """Something that the agents of a run share and pay for, such as the calls of a language model."""

    meanings: ClassVar[Mapping[str, str]]
    """A few words on each of its `metrics` that the command and a report are to show."""

    @abstractmethod
    def keep_in(self, folder: Path) -> None:
        """Take up what the run's folder holds from earlier starts, and keep there all that comes."""

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """Return its figures for the whole run, tests included. They join the summary's."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Return what a reader of the run's metrics should know."""


class Served:
    """An agent of a costly learner."""

    service: Service


@dataclass
class Seat:
    """What a factory of agents is told about the place that its agent takes."""

    name: str
    number: int
    observation_space: Space
    action_space: Space
    rng: np.random.Generator
    """The agent's own randomness. Draw from nothing else, and a seed gives the same run. Checkpoints keep it."""
    settings: Mapping[str, Any]
    """The environment's options, such as `n_messages` and `n_actions`."""
    peers: Mapping[str, Any]
    """The whole population by name, filled in as it is made."""
    config: Any
    """The environment's checked configuration, which the adapters in `pattern_env.policies` take."""
    learning_rate: float | None
    """This agent's own, if the run sets one. The factory gets it as its `learning_rate`."""
    roles: tuple[str, ...]
    """The role that this agent plays, or both."""

    @property
    def n_features(self) -> int:
        """The length of an observation as one flat vector, with discrete values one-hot."""
        return flatdim(self.observation_space)

    @property
    def n_outputs(self) -> int:
        """The outputs that `Turn.choose` takes: one for each value of a discrete entry, and for each continuous one."""
        actions = Batches(self.action_space, "an action")
        return sum(
            flatdim(each.space) if each.is_continuous else sum(each.counts)
            for each in actions.parts.values() or [actions]
        )

    frozen: bool = False
    """Whether the loop has stopped calling `learn`."""


def agent_generator(seed: int, number: int, generation: int = 0) -> np.random.Generator:
    """Return the generator of one agent. A newcomer to a seat has the next `generation`."""
    return streams.generator(seed, Stream.LEARNERS, number, generation)


def generator_state(rng: np.random.Generator) -> Array:
    """Return a generator's state as an array, since checkpoints hold nothing else."""
    state = rng.bit_generator.state
    words = [*divmod(state["state"]["state"], 2**64), *divmod(state["state"]["inc"], 2**64)]
    return np.array([*words, state["has_uint32"], state["uinteger"]], np.uint64)


def restore_generator(rng: np.random.Generator, saved: Array) -> None:
    """Set `rng` to a state from `generator_state`."""
    state_high, state_low, inc_high, inc_low, has_uint32, uinteger = saved.tolist()
    rng.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": state_high << 64 | state_low, "inc": inc_high << 64 | inc_low},
        "has_uint32": has_uint32,
        "uinteger": uinteger,
    }


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return `arrays` with `prefix/` before each name."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def grouped(arrays: Mapping[str, Array]) -> dict[str, dict[str, Array]]:
    """Undo `prefixed`: return the arrays under each prefix."""
    groups: dict[str, dict[str, Array]] = {}
    for path, array in arrays.items():
        prefix, _, name = path.partition("/")
        groups.setdefault(prefix, {})[name] = array
    return groups


def population_state(agents: Mapping[str, Any]) -> dict[str, Array] | None:
    """Return all agents' states as `name/key`, or None if one of them cannot give its own."""
    if not all(hasattr(agent, "state") and hasattr(agent, "restore") for agent in agents.values()):
        return None
    state = {}
    for name, agent in agents.items():
        own, method = agent.state(), f"{type(agent).__name__}.state() of {name}"
        if not isinstance(own, Mapping):
            raise ValueError(f"{method} must return a dict of NumPy arrays, not {own!r:.60}")
        for key, value in own.items():
            if not _can_be_saved(value):
                raise ValueError(f"{method} must return arrays of numbers, but its {key!r} is {value!r:.60}")
        state.update(prefixed(name, own))
    return state


def _can_be_saved(value: Any) -> bool:
    try:
        if isinstance(value, np.ndarray) and value.dtype == object:  # It is saved as JSON.
            return bool(json.dumps(value.tolist()))
        dtype = np.asarray(value).dtype
    except (TypeError, ValueError, RuntimeError):  # Such as ragged lists, or a tensor with a gradient.
        return False
    return dtype.kind in "biufc" and dtype.itemsize <= 8


def restore_population(agents: Mapping[str, Any], state: Mapping[str, Array]) -> None:
    """Give each agent its part of a `population_state`."""
    parts = grouped(state)
    for name, agent in agents.items():
        agent.restore(parts.get(name, {}))


def stop_exploring(agents: Mapping[str, Any]) -> bool:
    """Turn exploration off, and return whether every agent has that switch."""
    switched = [agent for agent in agents.values() if hasattr(agent, "explore")]
    for agent in switched:
        agent.explore = False
    return len(switched) == len(agents)


@contextmanager
def greedily(agents: Mapping[str, Any]) -> Iterator[None]:
    """Turn exploration off for a while, where an agent has that switch."""
    before = [(agent, agent.explore) for agent in agents.values() if hasattr(agent, "explore")]
    stop_exploring(agents)
    try:
        yield
    finally:
        for agent, explore in before:
            agent.explore = explore


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Put the global generators of Python, NumPy and PyTorch back afterwards."""
    python_state, numpy_state, torch = random.getstate(), np.random.get_state(), sys.modules.get("torch")  # noqa: NPY002
    try:
        with (
            torch.random.fork_rng(range(torch.cuda.device_count() * torch.cuda.is_initialized()))
            if torch
            else nullcontext()
        ):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
