"""The default length of a run follows its society."""

import math
import re

import pytest

import baselines
from baselines.catalog import learners_of
from baselines.training import plan_of
from netcomm_env import registry

QUICK = {"curve_points": 1, "keep": []}


def default_rounds(id, algo=None, **options):
    return plan_of(None, False, id, algo, 0, options).rounds


@pytest.mark.parametrize("id", ["ring-v0", "naming-ring-v0", "referential-ring-v0", "pattern-ring-v0"])
def test_every_learner_gives_each_node_as_many_rounds_in_a_larger_population(id):
    game = registry.find(id)[1].game
    for learner in learners_of(game).values():
        assert learner.default_rounds(game, 70) == 7 * learner.default_rounds(game, 10)
    assert default_rounds(id, n_agents=30) == 3 * default_rounds(id, n_agents=10) == 3 * default_rounds(id, n_agents=5)


@pytest.mark.parametrize(("id", "rounds"), [("referential-v0", 600_000), ("referential-ring-v0", 3_000_000)])
def test_the_listed_length_is_that_of_a_run(command, id, rounds):
    assert default_rounds(id, "gumbel") == rounds
    assert re.search(rf"gumbel\W+{rounds:,}", command("list", id)[1])


@pytest.mark.slow
def test_a_hundred_agents_learn_by_default():
    assert baselines.train("small-world-v0", n_agents=100, **QUICK).metrics["channel_gain"] > 0.2


def test_200_agents_agree_on_a_name_by_default():
    assert math.isfinite(baselines.train("naming-clique-v0", n_agents=200, **QUICK).metrics["consensus_round"])


def test_a_default_past_the_limit_asks_for_rounds():
    with pytest.raises(ValueError, match="240,000,000 rounds for 20,000 agents.*give rounds"):
        default_rounds("ring-v0", n_agents=20_000)


def test_contacts_are_neither_cut_nor_replayed_unasked(tmp_path):
    path = tmp_path / "contacts.csv"
    path.write_text("time,source,target\n" + "".join(f"{t},a{t % 3},a{(t + 1) % 3}\n" for t in range(5000)))
    assert default_rounds("naming-graph-v0", contacts=path) == 5000
    with pytest.raises(ValueError, match="give rounds=5000 to play each once"):
        default_rounds("graph-v0", contacts=path)
