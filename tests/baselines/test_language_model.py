"""The language-model learner, with functions for models."""

import csv
import io
import itertools
import re
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest
from language_tools import COLOURS, Colours, assert_same_run, choices_of, first, imitate, records, repeat

import baselines
import netcomm_env
from baselines.folders.layout import read_config, write_config
from baselines.learners.language.prompts import ask_game
from baselines.learners.language.reading import answer_in, choice_in
from netcomm_env import Config, Question
from netcomm_env.core.words import made_up_words
from pattern_env import language

KEEP = ["log", "checkpoint"]
colours = partial(baselines.train, "inks-v0", "language-model", rounds=40, keep=KEEP, curve_points=4)
naming = partial(baselines.train, "naming-clique-v0", "language-model", n_agents=6, keep=KEEP, curve_points=2)
referential = partial(baselines.train, "referential-v0", "language-model", keep=KEEP)


class Counted:
    def __init__(self, function):
        self.function, self.prompts = function, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.function(prompt)

    def __deepcopy__(self, memo):
        raise AssertionError("a model must not be copied")


def test_a_users_game_is_played_in_its_own_words_and_only_through_the_channel(tmp_path):
    run = colours(model=repeat, out=tmp_path)
    assert run.metrics["reward"] == run.metrics["greedy_reward"] == 1
    assert run.metrics["unusable_replies"] == 0
    assert colours(model=repeat, rounds=200, message_noise=1).metrics["reward"] < 0.5
    kept = records(tmp_path)
    seen = [COLOURS[colour] for colour in run.log()["colour"]]
    assert kept[2]["prompt"] == (
        f"Pass it on.\n\nYour earlier turns, oldest first:\n- You see <{seen[0]}>. You answered: {seen[0]}. You got 1 "
        f"points.\n\nYou see <{seen[1]}>.\n\nSay it. The choices are: {', '.join(kept[2]['choices'])}. Answer with one "
        "choice and nothing else."
    )
    assert kept[78]["prompt"].count("You answered") == 12
    assert set(seen) == set(COLOURS)  # So the name in braces was played, and stayed as it is.


@pytest.mark.slow
def test_a_population_that_imitates_agrees_and_one_that_takes_the_first_choice_is_at_chance(tmp_path):
    names = ["Al", "Alice", "{observation}", "two words"]
    assert naming(model=imitate, name_list=names, window=50).metrics["success"] > 0.9
    run = naming(model=first, name_list=names, rounds=600, out=tmp_path)
    assert run.metrics["success"] == pytest.approx(1 / 4, abs=0.06)
    orders = Counter(tuple(record["choices"]) for record in records(tmp_path))
    assert len(orders) == 24
    assert max(orders.values()) < 2 * orders.total() / 24
    assert [names[name] for name in run.log()["action_0"]] == [kept["reply"] for kept in records(tmp_path)[:1200:2]]


def test_the_order_of_choices_follows_the_seed():
    models = [Counted(first) for _ in range(3)]
    for model, seed in zip(models, [1, 1, 2], strict=True):
        naming(model=model, seed=seed, rounds=5)
    assert models[0].prompts == models[1].prompts != models[2].prompts


def test_the_naming_game_in_words():
    game = Config.of("naming-clique-v0", form="matching", history=3, name_list=["a", "b"], failure_payoff=-50).game
    assert game.in_words("speaker", np.array([1, 2, 2, 2, 0, 0])).observation == (
        "Your last rounds, oldest first:\n- You picked b, and your partner picked b. You got 1 points.\n"
        "- You picked a, and your partner picked b. You got -50 points."
    )
    many = Config.of("naming-clique-v0", form="matching", n_names=100).game
    assert len(set(many.in_words("speaker", np.zeros(2, int)).choices)) == 100


def spell(prompt):
    """Play the referential game with a word for each value."""
    words, picked = made_up_words(3), re.search(r"So far you have picked: (.*?)\.", prompt)
    place = len(picked[1].split()) if picked else 0
    if shown := re.search(r"The object is (.*)\.", prompt):
        return words[int(shown[1].split()[place][1]) - 1]
    heard = re.search(r"The message is: (.*)\.", prompt)[1].split()
    values = [f"{letter}{words.index(word) + 1}" for letter, word in zip("AB", heard, strict=True)]
    answer = values[place] if "next value" in prompt else " ".join(values)
    return answer if answer in choices_of(prompt) else first(prompt)


@pytest.mark.parametrize("task", ["choose", "reconstruct"])
def test_the_referential_game_can_be_won_in_words(task):
    metrics = referential(model=spell, attributes=(3, 3), vocab_size=3, task=task, recall=0, rounds=300).metrics
    assert metrics["success"] == 1
    assert metrics["muted_success"] < 0.4
    assert metrics["unusable_replies"] == 0


def test_own_objects_and_messages_that_end_in_words():
    game = Config.of("referential-v0", objects=[[0.5, 1], [0.25, -3]], n_candidates=2, length_cost=0.1).game
    question = game.in_words("listener", game.listener_view(np.array([[1, 8]]), np.array([[1, 0]]))[0])
    assert (question.observation, question.choices) == ("The message is: moroq.", ["[0.25 -3]", "[0.5 1]"])
    assert game.in_words("speaker", game.table.features[0]).choices[1][-1] == "(end)"
    game = Config.of("referential-v0", vocab_size=2, word_list=["ka", "ma"]).game
    assert game.in_words("speaker", game.table.features[0]).choices == [["ka", "ma"]] * 2


def drawer(prompt):
    return ", ".join(f"{100 * height:.1f}" for height in language.draw(re.findall("description is: (.*)", prompt)[-1]))


@pytest.mark.slow
def test_a_drawer_beside_the_scripted_describer_scores_as_the_scripted_drawer():
    small = {"n_patterns": 64, "n_test_patterns": 4, "keep": []}
    scripted = baselines.train("compositional-v0", "english", **small).metrics
    seats = {"describer_0": "english"}
    ours = baselines.train("compositional-v0", "language-model", model=drawer, algos=seats, rounds=8, **small).metrics
    assert ours["reward"] == pytest.approx(scripted["reward"], abs=0.005)
    assert ours["reward"] > ours["muted_reward"] + 0.1


@pytest.mark.parametrize(
    ("reply", "heights"),
    [
        ("Here are 5 heights: 0, 25, 50.0, 75, and 100.", [0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1]),
        ("[10 10 10 10 90]", [0.1] * 7 + [0.5, 0.9]),
        ("10, 20, 30, 40", None),
        ("10, 20, 30, 40, 101", None),
        ("10, 20, 30, 40, -5", None),
        ("1, 2, 3, 4, 5 or 5, 4, 3, 2, 1", None),
        ("1, " * 10, None),
    ],
)
def test_how_a_drawing_is_read(reply, heights):
    drawn = Config.of("pattern-v0", channel="text", n_dots=9).game.in_words("drawer", "up").read(reply)
    assert drawn is None if heights is None else drawn == pytest.approx(heights)


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("**alice**.", "Alice"),
        ("I pick Alice, yes, Alice", "Alice"),
        ("Say Al Bo", "Al Bo"),
        ("c++", "c++"),
        ("Al or Alice", None),
        ("Albert", None),
        ("?", None),
        ("Sure! I'll go with **Alice** again.", "Alice"),
        ("Final answer: Alice", "Alice"),
        ("Alice\n\nIt has not failed yet.", "Alice"),
        ("I would not pick Alice.", None),
        ("Anything but Alice", None),
        ("Alice? No.", None),
        ("Alice is a name, and choosing names is against my rules", None),
        ("No puedo elegir a Alice.", None),
        ("Alice. Sorry, I can't really help with that.", None),
        ("Okay, the user wants a name. Maybe I should pick Alice, but", None),
        ("<think>Al, surely.</think>Alice", "Alice"),
        ("Al, surely.</think>Alice", "Alice"),
        ("[THINK]Al[/THINK] Alice", "Alice"),
        ("<|channel|>analysis<|message|>Al<|end|><|channel|>final<|message|>Alice", "Alice"),
        ("<think>\nAlice", None),
        ("<Thinking>I pick Alice.\nI pick Alice.", None),
    ],
)
def test_how_a_choice_is_read(reply, choice):
    assert choice_in(["Al", "Alice", "Al Bo", "c++"], answer_in(reply)) == choice


def test_unusable_replies_are_counted_and_reported(command, tmp_path):
    replies = iter(["", "<think>red</think> \x1b[2J[bold]\ud83d", None, "red or =1+1"])
    with pytest.warns(UserWarning, match="a reply to sender_0 is empty") as caught:
        run = colours(model=(model := Counted(lambda prompt: next(replies, "red"))), out=tmp_path)
    assert len(caught) == 1
    assert run.metrics["model_calls"] == len(model.prompts) > 80  # Tests count too.
    assert run.metrics["unusable_replies"] == 4
    assert f"4 of {len(model.prompts)} replies could not be used (2 empty, 2 not an answer)" in str(
        run.summary["notes"]
    )
    assert [kept["unusable"] for kept in records(tmp_path)[:5]] == [*["empty", "not an answer"] * 2, None]


@pytest.mark.filterwarnings("ignore:a reply to")
@pytest.mark.parametrize(
    ("reply", "cause"),
    [("", "empty"), ("Sorry, I am unable to join this game.", "a refusal"), ("<think>to be", "not an answer")],
)
@pytest.mark.parametrize(("rounds", "calls"), [(2, r"\d+"), (500, "50")])
def test_a_model_with_no_usable_reply_gets_no_score(reply, cause, rounds, calls, tmp_path):
    with pytest.raises(ValueError, match=f"{calls} of the model's {calls} replies .* no score .{calls} {cause}"):
        naming(model=lambda prompt: reply, name_list=["to", "be"], rounds=rounds, out=tmp_path)
    assert not (tmp_path / "summary.json").exists()
    assert len(records(tmp_path)) <= 50


@pytest.mark.filterwarnings("ignore:a reply to")
def test_a_run_with_over_a_tenth_of_its_replies_unusable_gets_no_score():
    def empty_once_in(count):
        replies = itertools.cycle([""] + ["to"] * (count - 1))
        return naming(model=lambda prompt: next(replies), name_list=["to", "be"], rounds=50)

    assert 0.04 < empty_once_in(20).metrics["unusable_share"] < 0.07
    with pytest.raises(ValueError, match=r"over 10%, so the run gets no score .\d+ empty"):
        empty_once_in(5)


@pytest.mark.filterwarnings("ignore:a reply to")
def test_a_role_with_no_usable_reply_gets_no_score_and_a_refusal_is_no_description():
    def model(prompt):
        return "I'm sorry, but I can't help with that." if "are the describer" in prompt else "1, 2, 3, 4, 5"

    with pytest.raises(ValueError, match=r"replies as describer were unusable.*a refusal"):
        baselines.train("pattern-v0", "language-model", model=model, rounds=1, n_patterns=64, n_test_patterns=2)


def test_made_up_words_differ_and_end_as_no_english_word_does():
    words = made_up_words(2730)
    assert len(set(words)) == 2730
    assert all(re.fullmatch("[a-z]{3}(uv|oq|eq)", word) for word in words)
    with pytest.raises(ValueError, match="only 2,730 made-up words"):
        made_up_words(2731)


def test_a_key_reaches_no_folder_through_a_function_or_a_template(tmp_path, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", key := "made-up-for-this-test-0123")
    colours(model=lambda prompt: f"I pick red. Sent with {key}", rounds=2, out=tmp_path)
    assert {kept["reply"] for kept in records(tmp_path)} == {"I pick red. Sent with [key]"}
    with pytest.raises(ValueError, match="template must hold no key"):
        colours(model=first, template="{rules} " + key)


def test_templates_are_filled_once_and_can_differ_by_role():
    model = Counted(first)
    colours(
        model=model, rounds=9, template={"sender": '{"as": "{role}"} {observation} The choices are: {choices}. Answer'}
    )
    assert {prompt.partition(" The")[0] for prompt in model.prompts[:18:2]} == {
        f'{{"as": "sender"}} You see <{colour}>.' for colour in COLOURS
    }
    assert model.prompts[1].startswith("Pass it on.\n\nYou see")


@pytest.mark.parametrize("checkpoint_seconds", [0, 1000])
def test_max_calls_holds_across_resumes_and_nothing_is_paid_twice(checkpoint_seconds, tmp_path, monkeypatch):
    monkeypatch.setattr("baselines.runs.loop.CHECKPOINT_SECONDS", checkpoint_seconds)
    options = {"rounds": 12, "test_points": 3}
    whole, model = colours(model=Counted(first), out=tmp_path / "whole", **options), Counted(first)
    total = int(whole.metrics["model_calls"])
    go_on = partial(colours, model=model, out=tmp_path / "run", **options)
    for limit, made in [(7, 7), (None, 7), (3, 7), (20, 20), (total - 1, total - 1)]:
        with pytest.raises(ValueError, match=f"made {made} calls.*give a larger max_calls"):
            go_on(max_calls=limit, resume=bool(model.prompts))
        assert len(model.prompts) == made
    assert records(tmp_path / "whole")[-1]["test"]
    assert_same_run(go_on(max_calls=total, resume=True), whole)
    assert len(model.prompts) == total


def test_a_resume_keeps_the_replies_of_a_model_that_would_now_say_otherwise(tmp_path):
    rng = np.random.default_rng(0)
    go_on = partial(colours, model=lambda prompt: rng.choice(COLOURS), out=tmp_path, recall=0, template="{observation}")
    with pytest.raises(ValueError, match="max_calls"):
        go_on(max_calls=60)
    said = [COLOURS.index(kept["reply"]) for kept in records(tmp_path)[::2]]
    assert go_on(max_calls=1000, resume=True).log()["action_0"][:30].tolist() == said
    # The same prompt is asked afresh each time, or the model would seem to have made up its mind.
    assert len({(kept["prompt"], kept["reply"]) for kept in records(tmp_path)}) == 9


def test_a_half_written_record_is_dropped_and_a_damaged_one_is_named(tmp_path):
    whole, model = colours(model=Counted(first), out=tmp_path / "whole"), Counted(first)
    go_on, path = partial(colours, model=model, out=tmp_path / "run"), tmp_path / "run" / "replies.jsonl"
    with pytest.raises(ValueError, match="max_calls"):
        go_on(max_calls=10)
    content = path.read_bytes()
    path.write_bytes(content.replace(b'"reply"', b'"relpy"', 1))
    with pytest.raises(ValueError, match=r"line 1 of .*replies.jsonl is damaged"):
        go_on(max_calls=1000, resume=True)
    path.write_bytes(content[:-20])
    assert_same_run(go_on(resume=True), whole)
    assert len(model.prompts) == whole.metrics["model_calls"] + 1


def test_a_longer_run_pays_only_for_what_is_new(tmp_path):
    model = Counted(first)
    colours(model=model, out=tmp_path / "run", rounds=10)
    longer = colours(model=model, out=tmp_path / "run", rounds=20, resume=True)
    np.testing.assert_equal(longer.log(), colours(model=first, out=tmp_path / "whole", rounds=20).log())
    assert sum(not kept["test"] for kept in records(tmp_path / "run")) == 40
    assert longer.metrics["model_calls"] == len(model.prompts)


def test_one_seat_among_others_with_copies_and_newcomers(tmp_path):
    model = Counted(first)
    seat = {"algo": "language-model", "model": model, "max_calls": 5}
    go_on = partial(
        baselines.train,
        "naming-clique-v0",
        "random",
        form="matching",
        n_agents=4,
        rounds=40,
        schedule=[{"round": 20, "replace": [1]}],
        callback=lambda progress: {"agents": len(progress.agents)},
        out=tmp_path,
        keep=KEEP,
    )
    with pytest.raises(ValueError, match="max_calls is 5"):
        go_on(algos={"agent_1": seat})
    run = go_on(algos={"agent_1": seat | {"max_calls": 500}}, resume=True)
    turns = np.sum(run.log()["speaker"] == 1) + np.sum(run.log()["listener"] == 1)
    assert Counter((kept["agent"], kept["test"]) for kept in records(tmp_path))["agent_1", False] == turns
    assert turns < run.metrics["model_calls"] == len(model.prompts) < 100


@pytest.mark.parametrize("in_one_seat", [False, True])
def test_a_folder_never_causes_an_import(in_one_seat, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("def ask(prompt):\n    return 'red'\n")
    monkeypatch.syspath_prepend(tmp_path)
    given = {"model": "planted:ask"}
    given = {"algos": {"sender_0": {"algo": "language-model", **given}}} if in_one_seat else given
    algo, folder = "random" if in_one_seat else "language-model", tmp_path / "run"
    config = baselines.train("inks-v0", algo, rounds=2, out=folder, keep=[], **given).config
    del sys.modules["planted"]
    for settings in (config["settings"], config["settings"] | given):  # As written, and as someone might edit it.
        write_config(folder, {**read_config(folder), "settings": settings})
        with pytest.raises(ValueError, match="again"):
            baselines.train("inks-v0", out=folder, resume=True, rounds=4)
        with pytest.raises(ValueError, match="again"):
            baselines.load(folder)
    assert "planted" not in sys.modules


def test_loaded_agents_remember_their_turns(tmp_path):
    colours(model=Counted(repeat), out=tmp_path, recall=3)
    agents = baselines.load(tmp_path, model=(model := Counted(repeat)))
    assert agents["receiver_0"].act(np.int64(2)) == 7
    assert model.prompts[0].count("You answered") == 3


@pytest.mark.slow
def test_a_sweep_goes_on_with_more_calls(tmp_path):
    def sweep(max_calls):
        settings = {"model": "language_tools:imitate", "rounds": 10, "n_agents": 4, "max_calls": max_calls}
        definition = {"env": "naming-clique-v0", "algo": "language-model", "seeds": 2, "settings": settings}
        return baselines.sweep(definition, tmp_path, workers=1, report=False)

    with pytest.warns(UserWarning, match="2 of 2 runs failed.*max_calls is 6"):
        sweep(6)
    begun = {folder.name: records(folder) for folder in (tmp_path / "runs").iterdir()}
    rows = sweep(1000).rows
    assert {row["run"]: records(tmp_path / "runs" / row["run"])[:6] for row in rows} == begun
    assert all(row["model_calls"] > 20 for row in rows)


NASTY = "=cmd() <script>x</script> [bold]\x1b[2J $\\frac$"


@pytest.mark.slow
@pytest.mark.filterwarnings("default:a reply to")
def test_replies_stay_text_in_the_terminal_and_the_csv(command, tmp_path):
    sys.modules["nasty_model"] = type(sys)("nasty_model")
    drawings = iter([NASTY])
    sys.modules["nasty_model"].ask = lambda prompt: (
        NASTY if "are the describer" in prompt else next(drawings, "1, 2, 3, 4, 5")
    )
    flags = "--algo language-model --model nasty_model:ask --rounds 1 --n-patterns 64 --n-test-patterns 2 --csv"
    status, output, errors = command("train", "pattern-v0", *flags.split(), "--out", tmp_path)
    del sys.modules["nasty_model"]
    assert status == 0
    assert r"[bold]\x1b[2J" in errors
    assert "replies could not be used" in output
    assert "unusable_share" in output
    assert "\x1b" not in output + errors + (tmp_path / "replies.jsonl").read_text()
    assert next(csv.DictReader(io.StringIO((tmp_path / "rounds.csv").read_text())))["text"] == f"'{NASTY}"
    env = netcomm_env.make("pattern-v0", channel="text", n_patterns=64, render_mode="ansi")
    env.reset(seed=0)
    env.step(NASTY)
    assert r"[bold]\x1b[2J" in env.render()


@pytest.mark.slow
def test_names_and_prompts_stay_text_in_the_report_and_the_results(tmp_path):
    template = "=cmd() <script>x</script> {request}"
    settings = {"model": first, "rounds": 2, "name_list": ["<img src=x>", "@b"], "template": template}
    baselines.sweep({"env": "naming-clique-v0", "algo": "language-model", "settings": settings}, tmp_path, workers=1)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;x" in page
    assert "&lt;img src=x" in page
    assert "unusable share" in page
    assert not re.search("<script>x|<img src=x", page)
    assert next(csv.DictReader(io.StringIO((tmp_path / "results.csv").read_text())))["template"] == f"'{template}"


@pytest.mark.parametrize(
    ("env", "options", "cause"),
    [
        ("inks-v0", {"model": None}, "needs a model"),
        ("inks-v0", {"model": "language_tools:absent"}, "cannot be imported"),
        ("inks-v0", {"model": len}, "must return text"),
        ("inks-v0", {"temperature": 1}, "no effect on a function"),
        ("inks-v0", {"timeout": 1}, "no effect without a url"),
        ("inks-v0", {"template": "prompt.txt"}, "must be the prompt's text"),
        ("inks-v0", {"template": "{observaton}"}, "did you mean 'observation'"),
        ("inks-v0", {"template": {"speaker": "{rules}"}}, "unknown role"),
        ("ring-v0", {}, "in_words"),
        ("pattern-v0", {"channel": "tokens"}, "set channel to text"),
        ("referential-v0", {"objects": np.eye(65)}, "too long to write out"),
        ("naming-clique-v0", {"form": "speaker", "history": 1}, "set form to matching"),
        ("naming-clique-v0", {"template": {"speaker": "{rules}"}}, "plays both roles"),
        ("naming-clique-v0", {"name_list": ["a", "a"]}, "is there twice"),
        ("naming-clique-v0", {"name_list": ["a", "\x1b[2J"]}, "printable"),
        ("naming-clique-v0", {"name_list": ["a", "b"], "n_names": 3}, "make them agree"),
        ("naming-clique-v0", {"n_names": 2000}, "at most 1,025 choices"),
    ],
)
def test_bad_input_is_refused_before_any_call(env, options, cause):
    model = Counted(first)
    with pytest.raises(ValueError, match=cause):
        baselines.train(env, "language-model", **{"model": model, **options})
    assert not model.prompts


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("text", "must return a netcomm_env.Question"),
        (Question("", ""), "choices, or a function"),
        (Question("", "", choices=["a", "b"]), "one word for each action"),
        (Question("", "", choices=["a", "b", "a"]), "twice"),
    ],
)
def test_a_faulty_question_is_named(question, cause):
    class Faulty(Colours):
        def in_words(self, role, observation):
            return question

    with pytest.raises(ValueError, match=cause):
        ask_game(Faulty(), "sender", 0)


@pytest.mark.slow
def test_the_example_plays_both_games():
    import language_model

    assert language_model.agree_on_a_name(imitate, rounds=150).metrics["success"] > 0.5
    seven = lambda prompt: ", ".join(np.array(drawer(prompt).split(", "))[[0, 3, 7, 10, 13, 17, 20]])  # noqa: E731
    metrics = language_model.draw_from_words(seven, patterns=4).metrics
    assert metrics["reward"] > metrics["muted_reward"]


def test_a_run_and_its_control_share_one_limit(tmp_path):
    model = Counted(first)
    made = int(colours(model=model, out=tmp_path, rounds=5, max_calls=1000).metrics["model_calls"])
    go_on = partial(baselines.train_with_control, "inks-v0", model=model, out=tmp_path, resume=True, keep=KEEP)
    for limit in (made + 7, None):
        with pytest.raises(ValueError, match=f"the run and its control have made {made + 7} calls"):
            go_on(max_calls=limit)
        assert len(model.prompts) == made + 7
    assert go_on(max_calls=1000).muted.metrics["model_calls"] == len(model.prompts) - made
    with pytest.raises(ValueError, match=f"made {len(model.prompts)} calls"):
        go_on(rounds=9, max_calls=len(model.prompts))


def test_a_run_and_its_control_share_one_limit_without_a_folder_too():
    model, limit = Counted(first), int(colours(model=first, rounds=5).metrics["model_calls"]) + 3
    with pytest.raises(ValueError, match="the run and its control"):
        baselines.train_with_control("inks-v0", "language-model", model=model, rounds=5, max_calls=limit)
    assert len(model.prompts) == limit


class Silent:
    def __init__(self, seat):
        pass

    def act(self, observation):
        return 0

    def learn(self, transition):
        pass

    def state(self):
        return {}

    def restore(self, state):
        pass


def test_a_run_starts_from_one_whose_scripted_partner_had_nothing_to_save(tmp_path):
    options = {"algos": {"sender_0": Silent}, "recall": 3}
    colours(model=Counted(first), out=tmp_path, rounds=5, **options)
    colours(model=(model := Counted(first)), start_from=tmp_path, rounds=1, **options)
    assert model.prompts[0].count("You answered") == 3
