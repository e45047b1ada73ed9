"""The functions that make environments, for every game. `netcomm list ID` shows each ID's options."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium

from netcomm_env.config import Config
from netcomm_env.core.options import checked, look_up
from netcomm_env.registry import NAMESPACE
from netcomm_env.simulation import Simulation
from netcomm_env.views.aec import AECView
from netcomm_env.views.gym import GymView
from netcomm_env.views.meetings import Meetings, SimultaneousMeetings, SimultaneousOptions
from netcomm_env.views.parallel import ParallelView
from netcomm_env.views.rendering import METADATA
from netcomm_env.views.vector import MAX_GAMES, VectorView

if TYPE_CHECKING:
    from netcomm_env.views.sb3 import SB3View


def make(id: str, *, render_mode: str | None = None, **options: Any) -> AECView:
    """Return the PettingZoo AEC environment `id`, such as "ring-v0". `module:ID` imports the module first."""
    return AECView(Meetings(Config.of(id, **options)), render_mode)


def make_parallel(
    id: str, *, render_mode: str | None = None, simultaneous: bool = False, **options: Any
) -> ParallelView:
    """Return the PettingZoo Parallel environment `id`. A step is one turn, and a game may add cues to observations.

    With `simultaneous`, all pairs of a random matching play at once, and everyone terminates after that round.
    Each pair then sits out with chance `sit_out` (0.05), and `continuing=True` plays on for `max_cycles`.
    """
    form = {name: options.pop(name) for name in SimultaneousOptions.names() if name in options}
    if not checked("simultaneous", simultaneous, bool):
        if form:
            raise ValueError(f"{min(form)} has no effect without simultaneous=True")
        return ParallelView(Meetings(Config.of(id, **options)), render_mode)
    chosen = SimultaneousOptions(**form)
    if "max_cycles" in options and not chosen.continuing:
        raise ValueError("a simultaneous episode is one round: leave max_cycles out, or set continuing=True")
    # The schedule counts meetings, of which a cycle has many, so max_cycles is no bound on it.
    config = Config.of(id, **{**options, "max_cycles": 2**62})
    length = options.get("max_cycles", type(config.game).max_cycles)
    return ParallelView(SimultaneousMeetings(config.changed(max_cycles=length), chosen), render_mode)


def make_gym(
    id: str,
    *,
    role: str | None = None,
    agent: str | int = 0,
    partners: Any = None,
    render_mode: str | None = None,
    **options: Any,
) -> GymView:
    """Return a Gymnasium environment in which one agent learns. Only its rounds are played, and a step is its turn.

    `agent` is a name or a node. Where a node has an agent for each role, `role` chooses; the default is the
    role that acts second. `partners` is one policy for all others, or a mapping by name such as
    `baselines.load` returns. By default they follow the game's script, or act at random if it has none.
    """
    arguments = {"role": role, "agent": agent, "partners": partners, "render_mode": render_mode, **options}
    config = Config.of(id, **options)
    game, candidates = config.game, config.roster.numbers([agent])
    if role is not None:
        side = look_up("role", role, {name: side for side, name in enumerate(game.roles)})
        if game.one_agent_per_node:
            raise ValueError(f"an agent of {config.id} plays both roles: leave role out")
        if not (candidates := tuple(number for number in candidates if config.side_of(number) == side)):
            raise ValueError(f"{agent} is no {role}: give the agent's name or the role, not both")
    if partners is None:
        partners = game.default_partner(game.roles[1 - config.side_of(candidates[-1])])
    view = GymView(Meetings(config, focus=candidates[-1]), partners, render_mode)
    registered = gymnasium.spec(f"{NAMESPACE}/{config.id}")
    view.spec = replace(registered, kwargs={**registered.kwargs, **arguments})
    return view


def make_vec(
    id: str, num_envs: int = 1, *, render_mode: str | None = None, max_episode_steps: int | None = None, **options: Any
) -> VectorView:
    """Return `num_envs` independent games, stepped with arrays. A step is one turn of each.

    Observations and actions have a row for each game's acting agent. A step returns the reward of the role
    that acted; the other's is in its info, as `info["speaker_reward"]` for the role "speaker".
    """
    num_envs = checked("num_envs", num_envs, int, low=1, high=MAX_GAMES)
    steps = checked("max_episode_steps", max_episode_steps, int | None, low=1)
    return VectorView(Simulation(Config.of(id, **options), num_envs), render_mode, steps)


def make_sb3(
    id: str, num_envs: int = 1, seed: int | None = None, *, simultaneous: bool = False, **options: Any
) -> "SB3View":
    """Return an SB3 `VecEnv` of `num_envs` Parallel games, with a row for each agent of each.

    Game i is that of `seed + i`. A `seed` given to the SB3 model replaces this one, as for any `VecEnv`.
    `simultaneous` and its options are those of `make_parallel`.
    """
    from netcomm_env.views.sb3 import SB3View

    num_envs = checked("num_envs", num_envs, int, low=1, high=1024)
    return SB3View([make_parallel(id, simultaneous=simultaneous, **options) for _ in range(num_envs)], seed)


def _entry_point(factory: Callable[..., Any]) -> Callable[..., Any]:
    def create(env_id: str, **options: Any) -> Any:
        return factory(env_id, **options)

    create.metadata = METADATA  # type: ignore[attr-defined]  # Here Gymnasium looks for the render modes.
    return create


aec_entry, parallel_entry = _entry_point(make), _entry_point(make_parallel)
gym_entry, vector_entry = _entry_point(make_gym), _entry_point(make_vec)
