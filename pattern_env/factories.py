"""The functions that make environments. `netcomm list ID` shows each ID's options."""

from typing import Any

from netcomm_env.core.aec import AECView
from netcomm_env.core.options import checked, look_up
from netcomm_env.core.parallel import ParallelView
from netcomm_env.core.single import GymView
from netcomm_env.core.vector import MAX_GAMES
from netcomm_env.graphs import agent_number
from pattern_env.batch import Batch
from pattern_env.config import Config
from pattern_env.policies import Codebook, English
from pattern_env.rules import DESCRIBER, ROLES
from pattern_env.table import Table
from pattern_env.vector import PatternVectorView


def make(id: str, *, render_mode: str | None = None, **options: Any) -> AECView:
    """Return the PettingZoo AEC environment `id`, such as "pattern-v0".

    By default `describer_0` sees a pattern, shape (n_points,), and sends `message_length` tokens.
    `drawer_0` sees them one-hot, and gives `n_dots` heights in [0, 1]. Both get the drawing's score.
    """
    return AECView(Table(Config.of(id, **options)), render_mode)


def make_parallel(id: str, *, render_mode: str | None = None, **options: Any) -> ParallelView:
    """Return the PettingZoo Parallel environment `id`. A step is one turn, with the spaces of `make`."""
    return ParallelView(Table(Config.of(id, **options)), render_mode)


def make_gym(
    id: str,
    *,
    role: str = "drawer",
    agent: str | int = 0,
    partners: Any = None,
    render_mode: str | None = None,
    **options: Any,
) -> GymView:
    """Return a Gymnasium environment in which the learner has `role`: "describer" or "drawer".

    In a population, `agent` is the learner's node.

    `partners` is the other player's policy, or a mapping by name such as `baselines.load` returns. The
    default is a `Codebook` fitted to the training patterns, or on the text channel the `English` pair.
    """
    arguments = {"role": role, "agent": agent, "partners": partners, **options}
    config = Config.of(id, **options)
    learner = look_up("role", role, {name: number for number, name in enumerate(ROLES)})
    if partners is None:
        pair = English(config) if config.game.channel == "text" else Codebook.fit(config)
        partners = pair.drawer if learner == DESCRIBER else pair.describer
    focus = learner * config.n_agents + agent_number(agent, config.n_agents)
    return GymView(Table(config, focus=focus), focus, partners, render_mode, arguments)


def make_vec(id: str, num_envs: int = 1, **options: Any) -> PatternVectorView:
    """Return `num_envs` independent games, stepped with arrays. A step is one turn of each.

    Observations and actions have a row for each game, and are those of the role in `info["role"]`.
    """
    num_envs = checked("num_envs", num_envs, int, low=1, high=MAX_GAMES)
    return PatternVectorView(Batch(Config.of(id, **options), num_envs))
