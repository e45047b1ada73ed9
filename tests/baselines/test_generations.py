"""Generations, and newcomers who imitate their predecessors."""

import numpy as np
import pytest
import signalling  # noqa: F401
import torch

import baselines
import netcomm_env

QUICK = {"curve_points": 1, "test_points": 0, "keep": []}


@pytest.fixture(autouse=True)
def brief_tests(monkeypatch):
    monkeypatch.setattr("netcomm_env.evaluation.base.PROBED_ROUNDS", 300)
    monkeypatch.setattr("netcomm_env.evaluation.base._TESTED_ROUNDS", 300)


def weights(run):
    return baselines.folders.layout.read_weights(run.folder)


@pytest.mark.parametrize("algo", ["tabular-q", "ppo"])
def test_generations_are_a_schedule_that_replaces_everyone(algo, tmp_path):
    options = {"id": "signalling-ring-v0", "algo": algo, "n_agents": 3, "rounds": 1000, **QUICK, "keep": ["log"]}
    schedule = [{"round": at, "replace": [0, 1, 2]} for at in (333, 666)]
    runs = [
        baselines.train(out=tmp_path / str(len(more)), **options, **more)
        for more in ({"generations": 3}, {"schedule": schedule, "seed": 0})
    ]
    np.testing.assert_equal(runs[0].log(), runs[1].log())


@pytest.mark.parametrize(
    ("id", "algo", "options"),
    [
        ("signalling-ring-v0", "ppo", {"n_agents": 3, "n_states": 12, "n_signals": 12, "populations": 2}),
        ("referential-v0", "reinforce", {"learning_rate": 0.02, "hidden_sizes": (32,)}),
        ("referential-v0", "gumbel", {"learning_rate": 0.02}),
    ],
)
def test_a_new_speaker_takes_on_its_predecessors_messages_only_if_it_imitates(id, algo, options, tmp_path):
    game = netcomm_env.make(id, **{k: v for k, v in options.items() if k.startswith("n_")}).game
    seen, speaker = game.table.features if "referential" in id else np.arange(12), f"{game.roles[0]}_0"

    def trained(name, **event):
        """The run ends before its second update, so that nothing but the change tells these runs apart."""
        schedule = [{"round": 1, "replace": [0] * (name != "first"), **event}]
        run = baselines.train(id, algo, rounds=2, schedule=schedule, out=tmp_path / name, **options, **QUICK)
        return weights(run), baselines.load(run.folder)[speaker].act_batch(seen)

    (_, said), (fresh, own), (taught, learned) = trained("first"), trained("fresh"), trained("taught", imitation=6000)
    assert np.mean(learned == said) > 0.8 > 0.6 > np.mean(own == said)
    moved = {name.partition("/")[0] for name in fresh if not np.array_equal(fresh[name], taught[name])}
    assert moved == {speaker}


@pytest.mark.parametrize("id", ["referential-v0", "ring-v0", "dialogue-v0", "negotiation-v0"])
def test_a_run_of_generations_resumes_exactly(id, tmp_path):
    options = {"algo": "ppo", "generations": 3, "imitation": 15, "batch_size": 10, "hidden_sizes": (8,), "rounds": 90}
    options |= {"n_agents": 3} if id == "ring-v0" else {}
    whole = baselines.train(id, out=tmp_path / "whole", **options, **QUICK)
    from baselines.trainers.stacked import StackedTrainer

    def step_once(trainer, until, advance=StackedTrainer.advance):
        if steps:
            raise KeyboardInterrupt
        steps.append(advance(trainer, trainer.position + 1))

    parts = None
    with pytest.MonkeyPatch.context() as patch, pytest.warns(UserWarning, match="afresh"):
        patch.setattr("baselines.runs.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr(StackedTrainer, "advance", step_once)
        while parts is None:
            steps = []
            try:
                parts = baselines.train(id, out=tmp_path / "parts", resume=True, **options, **QUICK)
            except KeyboardInterrupt:
                continue
    np.testing.assert_equal(weights(parts), weights(whole))
    with pytest.raises(ValueError, match="cannot be extended"):
        baselines.train(id, out=whole.folder, resume=True, rounds=200)


class Deaf(baselines.Algorithm):
    def make_network(self, seat):
        return torch.nn.Linear(seat.n_features, 3)

    def act(self, turn):
        return turn.network(turn.features).argmax(1)

    def loss(self, turns):
        return [turn.network(turn.features)[:, 0] * turn.returns for turn in turns]


@pytest.mark.parametrize(
    ("algo", "options", "cause"),
    [
        (Deaf, {"generations": 2, "imitation": 5}, "learns from turn.answers"),
        ("ppo", {"generations": 2, "imitation": 5, "listener_loss": "reinforce"}, "learns from turn.answers"),
        ("tabular-q", {"generations": 2, "imitation": 5}, "cannot take imitation. These can: ppo"),
        ("ppo", {"imitation": 5}, "no effect in one generation"),
        ("ppo", {"schedule": [{"round": 1, "graph": "ring-v0", "imitation": 5}]}, "imitation needs replace"),
        ("ppo", {"generations": 101}, "too few for 101 generations"),
    ],
)
def test_imitation_that_would_do_nothing_is_refused(algo, options, cause):
    with pytest.raises(ValueError, match=cause):
        baselines.train("signalling-ring-v0", algo, rounds=100, **options)


@pytest.mark.slow
def test_the_study_gives_verdicts(tmp_path):
    found = baselines.reproduce("generations", tmp_path, seeds=3, rounds=512, generations=2, imitation=128, workers=1)
    assert len(found.rows) == 3 and (tmp_path / "report.html").read_text().count("Generations that imitate") == 4
