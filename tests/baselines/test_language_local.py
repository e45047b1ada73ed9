"""Local models: tiny ones with random weights, made here, and one real one."""

import json
import os
from functools import partial

import numpy as np
import pytest
import torch
from language_tools import assert_same_run, records

import baselines
from baselines.learners.language.models import load_model
from baselines.learners.language.options import LanguageOptions

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
WORDS = ["<pad>", "<end>", "<unk>", "<user>", "<you>", "Answer:", "a", "b", "c", "d", "<think>", "</think>"]
CHAT = "<user> {{ messages[0].content }}{% if add_generation_prompt %} <you>{% endif %}"


def make_model(folder, kind, template=CHAT, **generation):
    """Save a model whose tokens are `WORDS`, and return its network."""
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", unk_token="<unk>")
    tokenizer.model_max_length = 400
    tokenizer.chat_template = template if kind == "chat" else None
    tokenizer.save_pretrained(folder)
    shared = {"vocab_size": len(WORDS), "eos_token_id": 1, "pad_token_id": 0}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        if kind == "seq2seq":
            sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
            network = transformers.T5ForConditionalGeneration(transformers.T5Config(**sizes, **shared))
        else:
            sizes = {"n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 400, "initializer_range": 0.5}
            network = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **shared, bos_token_id=1))
    network.generation_config.update(**generation)
    network.save_pretrained(folder)
    return network.eval()


def next_words(network, kind, begun):
    """Return the chance of each word after the prompt "a b" and the words `begun`, by one plain pass."""

    def row(text):
        return torch.tensor([[WORDS.index(word) for word in text.split()]])

    if kind == "seq2seq":
        logits = network(input_ids=row("a b"), decoder_input_ids=row(f"<pad> {begun}")).logits
    else:
        logits = network(
            input_ids=row(f"<user> a b <you> {begun}" if kind == "chat" else f"a b Answer: {begun}")
        ).logits
    return dict(zip(WORDS, logits[0, -1].softmax(0).tolist(), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["chat", "plain", "seq2seq"])
def test_scores_are_those_worked_by_hand_and_do_not_depend_on_length(kind, tmp_path):
    network, model = make_model(tmp_path, kind), load_model(LanguageOptions(model=tmp_path, max_tokens=3))
    start, after_b, after_c = (next_words(network, kind, begun) for begun in ("", "b", "c d"))
    a, b, c = np.array([start[word] for word in "abc"]) / sum(start[word] for word in "abc")
    c_a = after_c["a"] / (after_c["a"] + after_c["b"])
    expected = [a, b * (1 - after_b["a"]), b * after_b["a"], c * c_a, c * (1 - c_a)]
    for short in ("a", "a d d d d"):
        scores = model.score("a b", [short, "b", "b a", "c d a", "c d b"]).scores
        assert np.exp(scores) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="cannot spell the choice 'z'"):
        model.score("a b", ["a", "z"])

    said = []
    while len(said) < 3 and "<end>" not in said:
        said.append(max(chances := next_words(network, kind, " ".join(said)), key=chances.get))
    reply = model.write("a b", 0, 0)
    assert reply.text.split() == [word for word in said if word not in ("<end>", "<unk>")]
    assert bool(reply.fault) == ("<end>" not in said)
    samples = [[model.write("a b", 5.0, seed).text for seed in range(4)] for _ in range(2)]
    assert samples[0] == samples[1]
    assert len(set(samples[0])) > 1


@pytest.mark.slow
def test_a_population_loads_one_model_and_draws_by_its_scores(tmp_path, monkeypatch):
    from baselines.learners.language import local

    make_model(tmp_path / "model", "chat")
    loads, load = [], local._load
    monkeypatch.setattr(local, "_load", lambda *arguments: loads.append(1) or load(*arguments))
    options = {"model": tmp_path / "model", "name_list": ["a", "b"], "template": "{role}", "temperature": 2}
    options |= {
        "n_agents": 4,
        "rounds": 200,
        "curve_points": 2,
        "keep": ["log"],
        "callback": lambda progress: {"n": len(progress.agents)},
    }
    options["algos"] = {"agent_0": {"algo": "language-model", "model": tmp_path / "model", "template": "{role}"}}
    run = baselines.train("naming-clique-v0", "language-model", out=tmp_path / "run", **options)
    assert len(loads) == 1
    kept, log = records(tmp_path / "run")[0], run.log()
    weights = np.exp(np.array(kept["scores"]) / 2)[np.argsort(kept["choices"])]
    assert log["action_0"][log["speaker"] != 0].mean() == pytest.approx(weights[1] / weights.sum(), abs=0.09)
    assert set(log["action_0"][log["speaker"] == 0]) == {weights.argmax()}  # Its temperature is 0.
    assert run.metrics["greedy_success"] == 1


def test_a_resume_draws_again_from_the_scores_that_were_kept(tmp_path):
    make_model(tmp_path / "model", "chat")
    options = {"model": tmp_path / "model", "name_list": ["a", "b"], "template": "{role}", "temperature": 9}
    train = partial(
        baselines.train, "naming-clique-v0", "language-model", n_agents=2, rounds=10, keep=["log"], **options
    )
    with pytest.raises(ValueError, match="max_calls"):
        train(out=tmp_path / "cut", max_calls=15)
    assert_same_run(train(out=tmp_path / "cut", max_calls=999, resume=True), train(out=tmp_path / "whole"))


@pytest.mark.parametrize(("kind", "tokens"), [("plain", 403), ("seq2seq", 401)])
def test_a_prompt_that_is_too_long_is_refused_and_not_cut(kind, tokens, tmp_path):
    make_model(tmp_path, kind)
    with pytest.raises(ValueError, match=rf"{tokens} tokens, and .* holds 400"):
        load_model(LanguageOptions(model=tmp_path)).score("a " * 401, ["a", "b"])


def loaded(folder, template=CHAT, **generation):
    make_model(folder, "chat", template, **generation)
    return load_model(LanguageOptions(model=folder, max_tokens=6))


@pytest.mark.parametrize(
    ("ending", "as_if"),
    [
        (
            "{% if enable_thinking is defined and not enable_thinking %} <think> </think>{% endif %}",
            " <think> </think>",
        ),
        (" <think>\n", " <think> </think>"),
        ("{% if strftime_now('%Y-%m-%d') == '2025-01-01' %}{{ ' b' }}{% endif %}", " b"),
    ],
)
def test_a_chat_template_brings_in_neither_thoughts_nor_todays_date(ending, as_if, tmp_path):
    ours, expected, bare = (
        loaded(tmp_path / str(number), CHAT + end).score("a b", ["c", "d"]).scores
        for number, end in enumerate([ending, as_if, ""])
    )
    assert ours == pytest.approx(expected)
    assert ours != pytest.approx(bare)


def test_a_model_that_begins_to_think_by_itself_is_scored_after_its_thoughts(tmp_path):
    network = make_model(tmp_path, "chat", CHAT + "{{ ' ' }}")
    with torch.no_grad():  # Its last state gets a large constant entry, which only the token <think> reads.
        network.transformer.ln_f.bias[0] = 50
        network.lm_head.weight[:, 0] = torch.eye(len(WORDS))[WORDS.index("<think>")]
    network.save_pretrained(tmp_path)
    before, after = (next_words(network.double(), "chat", begun) for begun in ("", "<think> </think>"))
    assert max(before, key=before.get) == "<think>"
    c, d = load_model(LanguageOptions(model=tmp_path)).score("a b", ["c", "d"]).scores
    assert c - d == pytest.approx(np.log(after["c"] / after["d"]), abs=1e-4)
    assert c - d != pytest.approx(np.log(before["c"] / before["d"]), abs=1e-2)


@pytest.mark.parametrize("default", [{"min_p": 0.99, "do_sample": True}, {"no_repeat_ngram_size": 1}])
def test_a_models_own_file_does_not_bend_the_draw(default, tmp_path):
    plain, bent = loaded(tmp_path / "plain"), loaded(tmp_path / "bent", **default)
    assert [bent.write("a b", 2.0, seed) for seed in range(5)] == [plain.write("a b", 2.0, seed) for seed in range(5)]


def test_no_service_is_asked_to_convert_weights(tmp_path, monkeypatch):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    kind, seen = transformers.AutoModelForCausalLM, []

    def spy(*arguments, load=kind.from_pretrained, **options):
        seen.append(os.environ.get("DISABLE_SAFETENSORS_CONVERSION"))
        return load(*arguments, **options)

    monkeypatch.setattr(kind, "from_pretrained", spy)
    loaded(tmp_path)
    assert seen == ["1"]


def test_no_pickle_is_loaded_and_no_code_of_a_model_is_run(tmp_path):
    torch.save(make_model(tmp_path, "plain").state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").rename(tmp_path / "aside")
    with pytest.raises(ValueError, match=r"cannot be loaded.*safetensors"):
        load_model(LanguageOptions(model=tmp_path))
    (tmp_path / "aside").rename(tmp_path / "model.safetensors")
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"n_layer": 2}))
    with pytest.raises(ValueError, match="its file lacks"):
        load_model(LanguageOptions(model=tmp_path))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModelForCausalLM": "own.Own"}}
    (tmp_path / "config.json").write_text(json.dumps(config | own))
    with pytest.raises(ValueError, match="cannot be loaded"):
        load_model(LanguageOptions(model=tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_real_model_plays_and_reads_its_prompt(tmp_path):
    """It is downloaded once, about 270 MB."""
    names, model = ["Rome", "Ulaanbaatar", "Paris"], "HuggingFaceTB/SmolLM2-135M-Instruct"
    # The prompts list no choices, since so small a model follows their order more than the question.
    seats = [
        {"model": model, "template": f"What is the capital of {country}? Answer in one word.{{memory}}"}
        for country in ("France", "Italy")
    ]
    options = {"n_agents": 2, "name_list": names, "algos": {"agent_1": {"algo": "language-model", **seats[1]}}}
    with pytest.raises(ValueError, match="made 4 calls"):  # That spares the test of frozen agents.
        baselines.train("naming-clique-v0", "language-model", out=tmp_path, max_calls=4, **options, **seats[0])
    picks = {(kept["agent"], kept["choices"][np.argmax(kept["scores"])]) for kept in records(tmp_path)}
    assert picks == {("agent_0", "Paris"), ("agent_1", "Rome")}
