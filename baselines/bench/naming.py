"""Benchmarks of whole runs of the compiled `minimal` agents."""

import random
import tempfile
from collections.abc import Collection, Iterator
from typing import Any

from baselines.bench.timing import Row, alternating, in_own_process, micro, timer
from baselines.training import train

_AGENTS = 20_000


def plain_loop(n_agents: int, rounds: int, seed: int = 0) -> int:
    """Play the speaker form on a clique with Python's sets, and keep no record. Return the number of successes."""
    rng, successes = random.Random(seed), 0
    inventories: list[set[int]] = [set() for _ in range(n_agents)]
    for _ in range(rounds):
        speaker = rng.randrange(n_agents)
        listener = (speaker + rng.randrange(1, n_agents)) % n_agents
        if not inventories[speaker]:
            inventories[speaker].add(speaker)
        name = rng.choice(tuple(inventories[speaker]))
        if name in inventories[listener]:
            inventories[speaker], inventories[listener] = {name}, {name}
            successes += 1
        else:
            inventories[listener].add(name)
    return successes


def minimal() -> Iterator[Row]:
    """Time a whole run to consensus against as many rounds of the plain loop. Neither writes its rounds to a file."""
    _run("naming-clique-v0")  # Compiles, or loads the cache.
    lengths = []

    def whole_run() -> None:
        lengths.append(_run("naming-clique-v0", n_agents=_AGENTS, rounds=250 * _AGENTS, stop_at_consensus=True))

    seconds = alternating(timer(whole_run), timer(lambda: plain_loop(_AGENTS, lengths[-1])), repeats=3)
    ours, peer = (each / lengths[-1] for each in seconds)  # The seed is fixed, so all runs are equally long.
    yield Row("minimal agents, speed", micro(ours, "round"), f"sets, {micro(peer, 'round')}", peer / ours, 10)


def large_societies() -> Iterator[Row]:
    """Find the memory of whole runs of ten rounds an agent on the largest graphs."""
    for what, id, n_agents, limit in [
        ("a clique of 100,000", "naming-clique-v0", 100_000, 2),
        ("a scale-free graph of 1,000,000", "naming-scale-free-v0", 1_000_000, 4),
    ]:
        gigabytes = in_own_process(_run, id, n_agents=n_agents, rounds=10 * n_agents, keep=["log"])[1]
        yield Row(f"{what}, memory", f"{gigabytes:.2f} GB", "1 GB", gigabytes, limit, True)


def _run(id: str, keep: Collection[str] = (), **options: Any) -> int:
    """Do a run with its set-up, metrics, TensorBoard and weights, and return how many rounds it had."""
    with tempfile.TemporaryDirectory() as folder:
        return int(train(id, out=folder, keep=keep, **options).summary["rounds"])
