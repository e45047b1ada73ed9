"""What `batched-dqn` and the pattern game's presets get from the stacked trainer, and their older folders."""

import json

import numpy as np
import pytest

import baselines
from baselines.agent import grouped, prefixed
from baselines.folders import migrations
from baselines.planning import make_plan
from baselines.runs.loop import new_trainer

SMALL = {"n_patterns": 32, "n_test_patterns": 8, "n_dots": 4, "hidden_sizes": (8,), "batch_size": 32}
PATTERN_LEARNERS = ["dqn", "reinforce", "gumbel"]


def trained(id, algo, **options):
    trainer = new_trainer(make_plan(id, algo, 0, options))
    first = trainer.weights()
    trainer.advance(trainer.plan.rounds)
    return trainer, first


def moved(trainer, first):
    return {name.split("/")[0] for name, array in trainer.weights().items() if (array != first[name]).any()}


@pytest.mark.parametrize("algo", PATTERN_LEARNERS)
@pytest.mark.parametrize("channel", [{}, {"length_cost": 0.01, "message_noise": 0.1, "view_noise": 0.1}])
def test_a_pattern_agent_learns_unless_it_is_frozen_or_has_no_rate(algo, channel):
    still = {"frozen": ["describer_1"], "learning_rates": {"drawer_2": 0}}
    trainer, first = trained("pattern-ring-v0", algo, n_agents=3, rounds=1000, **still, **channel, **SMALL)
    assert moved(trainer, first) == {"describer_0", "describer_2", "drawer_0", "drawer_1"}


@pytest.mark.parametrize("algo", PATTERN_LEARNERS)
def test_with_only_self_play_a_describer_never_hears_from_another_node(algo):
    def describer(**options):
        trainer, _ = trained("pattern-ring-v0", algo, n_agents=3, rounds=1000, **options, **SMALL)
        return trainer.weights()["describer_0/0.weight"]

    others = ["drawer_1", "drawer_2"]
    assert (describer(self_play=1) == describer(self_play=1, frozen=others)).all()
    assert (describer() != describer(frozen=others)).any()


def test_a_released_dqn_drawer_takes_its_outputs_for_values():
    drawer = new_trainer(make_plan("pattern-v0", "dqn", 0, SMALL)).agents["drawer_0"]
    state = {name: array for name, array in drawer.state().items() if name != "basis"}
    config = {"format_version": 1, "algo": "dqn", "settings": {"n_dots": 4, "n_heights": 9}}
    drawer.restore(grouped(migrations.weights(config, prefixed("drawer_0", state)))["drawer_0"])
    messages = np.eye(8, dtype=np.float32)[np.random.default_rng(0).integers(8, size=(20, 6))].reshape(20, -1)
    values = np.maximum(messages @ state["0.weight"].T + state["0.bias"], 0) @ state["2.weight"].T + state["2.bias"]
    assert drawer.act_batch(messages) == pytest.approx(0.1 + 0.1 * values.reshape(20, 4, 9).argmax(2))


def test_a_pattern_run_lists_its_populations_and_starts_another(tmp_path):
    options = {"rounds": 320, "curve_points": 1, "populations": 2, "keep": (), **SMALL}
    run = baselines.train("pattern-v0", "dqn", out=tmp_path, **options)
    rewards = [population["reward"] for population in run.summary["populations"]]
    assert rewards[0] != rewards[1] and run.metrics["reward"] == pytest.approx(np.mean(rewards))
    again = baselines.train("pattern-v0", "dqn", seed=1, start_from=tmp_path, learning_rate=0, **options)
    assert [population["reward"] for population in again.summary["populations"]] == pytest.approx(rewards)


def test_a_batched_newcomer_has_new_weights_no_past_and_explores_afresh():
    schedule = [{"round": 99, "replace": [0]}]
    trainer, first = trained("ring-v0", "batched-dqn", n_agents=3, rounds=100, schedule=schedule, learning_rate=0)
    assert moved(trainer, first) == {"agent_0"}
    assert trainer.stacks[0].experience[0] == 0 < trainer.stacks[0].experience[1]
    memory = grouped(trainer.snapshot())["replay"]
    assert set(memory["0/seats"][memory["0/learns"]]) == {1, 2}


@pytest.mark.slow
def test_an_unfinished_batched_run_of_the_first_release_warns_and_starts_again(tmp_path):
    run = baselines.train("ring-v0", "batched-dqn", n_agents=2, rounds=30, populations=2, out=tmp_path, keep=())
    (tmp_path / "summary.json").unlink()
    (tmp_path / "config.json").write_text(json.dumps(run.config | {"format_version": 1}))
    with pytest.warns(UserWarning, match="earlier release.*starts again"):
        again = baselines.train("ring-v0", out=tmp_path, resume=True, keep=())
    np.testing.assert_equal(again.metrics, run.metrics)
