"""The functions that make environments. `netcomm list ID` shows each ID's options."""

from typing import TYPE_CHECKING, Any

from netcomm_env.batch import Batch
from netcomm_env.config import Config
from netcomm_env.core.aec import AECView
from netcomm_env.core.options import checked
from netcomm_env.core.parallel import ParallelView
from netcomm_env.core.single import GymView
from netcomm_env.core.vector import MAX_GAMES
from netcomm_env.graphs import agent_number
from netcomm_env.policies import FixedCode
from netcomm_env.table import Table
from netcomm_env.vector import NetworkVectorView

if TYPE_CHECKING:
    from netcomm_env.sb3 import SuperSuitVecEnv


def make(id: str, *, render_mode: str | None = None, **options: Any) -> AECView:
    """Return the PettingZoo AEC environment `id`, such as "ring-v0".

    Observation: float32 in [0, 1], shape (1 + n_messages + n_actions,). Action: an integer,
    `message * n_actions + action`.
    """
    return AECView(Table(Config.of(id, **options), rendered=render_mode is not None), render_mode)


def make_parallel(id: str, *, render_mode: str | None = None, **options: Any) -> ParallelView:
    """Return the PettingZoo Parallel environment `id`. A step is one turn.

    An observation is the AEC one, then 1 if it is this agent's turn, then for the waiting speaker its
    own message and action, one-hot: shape (2 * (1 + n_messages + n_actions),).
    """
    return ParallelView(Table(Config.of(id, **options), rendered=render_mode is not None), render_mode)


def make_gym(
    id: str, *, agent: str | int = "agent_0", partners: Any = None, render_mode: str | None = None, **options: Any
) -> GymView:
    """Return a Gymnasium environment in which `agent` learns. A step is one round that it plays.

    `partners` is one policy for all others, or a mapping by name such as `baselines.load` returns. By
    default they speak uniformly, and their action is the message. Spaces are those of `make`.
    """
    arguments = {"agent": agent, "partners": partners, **options}
    config = Config.of(id, **options)
    learner = agent_number(agent, config.n_agents)
    if partners is None:
        partners = FixedCode(config.game.n_messages, config.game.n_actions)
    table = Table(config, focus=learner, rendered=render_mode is not None)
    return GymView(table, learner, partners, render_mode, arguments)


def make_vec(id: str, num_envs: int = 1, **options: Any) -> NetworkVectorView:
    """Return `num_envs` independent games, stepped with arrays. A step is one turn of each.

    Observations have shape (num_envs, 1 + n_messages + n_actions), a row for each acting agent, and
    actions shape (num_envs,). The speaker's reward is in the *next* step's `info["speaker_reward"]`.
    """
    num_envs = checked("num_envs", num_envs, int, low=1, high=MAX_GAMES)
    return NetworkVectorView(Batch(Config.of(id, **options), num_envs))


def make_sb3(id: str, num_envs: int = 1, seed: int | None = None, **options: Any) -> "SuperSuitVecEnv":
    """Return an SB3 `VecEnv` of `num_envs` Parallel games, with a row for each agent of each.

    Game i is that of `seed + i`. A `seed` given to the SB3 model replaces this one, as for any `VecEnv`.
    """
    from netcomm_env.sb3 import SuperSuitVecEnv

    num_envs = checked("num_envs", num_envs, int, low=1, high=1024)
    return SuperSuitVecEnv([make_parallel(id, **options) for _ in range(num_envs)], seed)
