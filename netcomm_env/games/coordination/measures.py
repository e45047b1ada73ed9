"""What runs and wrappers report about the coordination game. Each agent is judged on its own last `window` rounds."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known, shares
from netcomm_env.games.coordination import pictures
from netcomm_env.games.coordination.meanings import perfect_gain
from netcomm_env.games.coordination.metrics import chance, change
from netcomm_env.games.coordination.metrics.estimators import Analysis
from netcomm_env.games.coordination.metrics.tally import Log, Tally
from netcomm_env.games.coordination.rules import Rules
from netcomm_env.history import History
from netcomm_env.measures.cross_play import CrossPlay
from netcomm_env.measures.dialects import assign_dialects, dialect_metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONSENSUS_CHECKS, _FRAMES, _FEWEST_EACH = 40, 24, 200
_WORKING_SHARE = 1 / 3
"""An agent's messages work if they raise its matches with its neighbours by this share of what a perfect code would."""


def metrics(rules: Rules, history: History) -> dict[str, float]:
    """Return the paper's metrics and the dialects and, at the end of a run, the measures of change."""
    analysis, log = _analysis(rules, history), history.log
    found, counts = analysis.metrics(), analysis.tally.counts
    if history.is_frozen:
        # Measures of information are far off on few rounds for each agent. Means are only noisy.
        is_enough = analysis.tally.played.mean() >= _FEWEST_EACH
        told = {name: found[name] if is_enough else math.nan for name in found if name.endswith("consistency")}
        return {"reward": found["reward"], "success": found["success"], **told}
    found |= dialect_metrics(counts)
    if len(rules.payoffs):  # Actions then differ in worth, so it matters which one won.
        used = shares(counts.sum(axis=(0, 1, 2))).tolist()
        found |= {f"action_{action}_share": share for action, share in enumerate(used)}
    # The curve follows the last code that anyone commits to, among those who never commit to it.
    if code := next((event.code for event in reversed(history.events) if event.code is not None), None):
        committed = [agent for event in history.events if event.code == code for agent in event.commit]
        found["adoption"] = change.code_adoption(np.delete(counts, committed, axis=0), code)
    if not history.is_final:
        return found
    times = np.linspace(0, len(log), _CONSENSUS_CHECKS + 1)[1:].astype(int).tolist()
    found["rounds_to_consensus"] = change.consensus_round(analysis, times)
    if arrivals := [(e.round, agent) for e in history.events if e.round < len(log) for agent in e.replace]:
        found |= change.newcomer_metrics(log, arrivals)
    return found | chance.above_chance(analysis)


def working_dialects(rules: Rules, frozen: History) -> dict[str, float]:
    """Return the number of dialects among the probed agents whose messages are heeded, if they were probed."""
    if frozen.cross_play is None or not frozen.is_final:
        return {}
    heard = frozen.cross_play.agents[_is_heard(rules, frozen.cross_play)]
    dialects = assign_dialects(_tally(rules, frozen).counts[heard]) if len(heard) else np.array([-1])
    return {"n_working_dialects": float(dialects.max() + 1)}


def figures(rules: Rules, history: History) -> dict[str, "Figure"]:
    """Return the pictures of dictionaries and dialects."""
    found = history.cross_play
    unheard = found.agents[~_is_heard(rules, found)].tolist() if found else []
    return pictures.population_pictures(history.graph, _tally(rules, history), unheard, history.log)


def animation(rules: Rules, history: History) -> bytes:
    """Return a GIF of dialects spreading."""
    frames = []
    for time in np.unique(np.ceil(np.linspace(0, len(history.log), _FRAMES + 1)[1:]).astype(int)).tolist():
        era = sum(1 for event in history.events if event.graph and event.round < time)
        frames.append((time, history.graphs[era], partial(_tally, rules, history._replace(log=history.log[:time]))))
    return pictures.dialect_animation(frames)


def _is_heard(rules: Rules, found: CrossPlay) -> Array:
    """Return, for each probed agent, whether messages help it and its neighbours to match."""
    gain = np.where(found.distances == 1, found.cross_play - found.scrambled, np.nan) * (rules.message_noise < 1)
    least = max(_WORKING_SHARE * perfect_gain(rules.n_messages, rules.n_actions), 1e-9)
    return np.asarray(mean_of_known(np.hstack([gain, gain.T]), axis=1) > least)


def _tally(rules: Rules, history: History) -> Tally:
    return _analysis(rules, history).tally


def _analysis(rules: Rules, history: History) -> Analysis:
    return Analysis(Log(history.log, len(history.graph), rules.n_messages, rules.n_actions), history.options)
