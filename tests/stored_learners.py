"""Store a small run of every learner, with its greedy choices: `python tests/stored_learners.py NEW_FOLDER`.

Run it once, before a learner's weights or checkpoint change their layout, and add the folder to `data/runs/`.
"""

import json
import signal
import sys
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path
from unittest import mock

import baselines
import netcomm_env
from baselines.catalog import find_learner, learners_of

GAMES = {
    "ring-v0": {"n_agents": 3},
    "naming-clique-v0": {"n_agents": 3, "form": "matching", "n_names": 4, "history": 1},
    "referential-v0": {"attributes": [3, 3], "n_candidates": 3, "vocab_size": 4, "message_length": 2},
    "pattern-v0": {"n_points": 12, "n_patterns": 16, "n_test_patterns": 4, "vocab_size": 4, "message_length": 2},
}
SMALL = {"hidden_sizes": [6], "batch_size": 160, "memory": 32, "rollout_rounds": 64}


def cases():
    """Yield a name, an ID, a learner, the game's options and the learner's."""
    for id, game in GAMES.items():
        for algo in learners_of(rules := netcomm_env.registry.find(id)[1].game):
            learner = find_learner(rules, algo)[1]
            own = {name: value for name, value in SMALL.items() if name in learner.options.names()}
            if learner.algorithm and algo != "batched-dqn":
                del own["memory"]
            if not learner.uses_torch:
                own = {"hidden_sizes": [6, 6]} if "torch" in learner.engines else {}
            if not learner.uses_words and algo != "english":
                yield f"{id[:-3]}-{algo}", id, algo, {**game, **learner.env_defaults}, own
    ring, naming, referential, pattern = GAMES.values()
    yield "ring-dqn-torch", "ring-v0", "dqn", ring, {"engine": "torch", "hidden_sizes": [6, 6]}
    yield "naming-clique-minimal-speaker", "naming-clique-v0", "minimal", naming | {"form": "speaker"}, {}
    small, pairs = {"hidden_sizes": [6], "batch_size": 160}, {"n_agents": 4}
    yield "referential-ring-reinforce", "referential-ring-v0", "reinforce", referential | pairs, small
    yield (
        "referential-reconstruct",
        "referential-v0",
        "gumbel",
        referential | {"task": "reconstruct", "n_candidates": 5},
        small,
    )
    yield "referential-gru", "referential-v0", "reinforce", referential, small | {"network": "gru"}
    yield "referential-mlp", "referential-v0", "gumbel", referential, small | {"network": "mlp"}
    yield (
        "referential-transformer",
        "referential-v0",
        "gumbel",
        referential,
        small | {"network": "transformer", "hidden_sizes": [8]},
    )
    yield "pattern-english", "pattern-v0", "english", {"n_patterns": 4, "n_test_patterns": 2, "channel": "text"}, {}
    yield "pattern-ring-gumbel", "pattern-ring-v0", "gumbel", pattern | pairs, small
    yield "pattern-stepwise-dqn", "pattern-v0", "dqn", pattern | {"stepwise": True}, small


def choices(id, game, folder):
    """Return what each loaded agent saw and did in 20 turns."""
    env, turns, agents = netcomm_env.make(id, **game), [], baselines.load(folder)

    def policy(name):
        def act(observation):
            action = agents[name].act(observation)
            seen, done = env.observation_space(name), env.action_space(name)
            turns.append([name, seen.to_jsonable([observation]), done.to_jsonable([action])])
            return action

        return act

    for seed in range(20):
        for _ in netcomm_env.play(env, {name: policy(name) for name in agents}, seed=seed):
            if len(turns) >= 20:
                return {"game": game, "turns": turns}
    return {"game": game, "turns": turns}


def interrupt_halfway(name, rounds, shown):
    return nullcontext(lambda position, _: position >= rounds / 2 and signal.raise_signal(signal.SIGINT))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    top = Path(sys.argv[1])
    for name, id, algo, game, own in cases():
        options = {**game, **own, "curve_points": 2, "keep": []}
        options |= {} if algo in ("codebook", "english") else {"rounds": 640}
        try:
            baselines.train(id, algo, out=top / name, **options)
        except ValueError as error:
            print(f"{name} is left out: {error}")
            continue
        (top / name / "choices.json").write_text(json.dumps(choices(id, game, top / name)) + "\n")
        is_stacked = learners_of(netcomm_env.registry.find(id)[1].game)[algo].algorithm
        if is_stacked and name == f"{id[:-3]}-{algo}":
            with mock.patch("baselines.training.progress_bar", interrupt_halfway), suppress(KeyboardInterrupt):
                baselines.train(id, algo, out=top / f"{name}-unfinished", **options)
    for path in [*top.glob("*/events.*"), *top.glob("*/.lock")]:
        path.unlink()
