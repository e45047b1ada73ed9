"""A language model behind a server, which is a mock on this machine."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from functools import partial

import pytest
from language_tools import Server, assert_same_run, completion, records

import baselines
from baselines.folders.layout import read_config, write_config
from baselines.learners.language.keys import variable_for
from baselines.learners.language.models import Reply, load_model
from baselines.learners.language.options import LanguageOptions

protocol = pytest.importorskip("baselines.learners.language.server")
KEY = "sk-made-up-for-this-test-0123456789"
GAME = {"attributes": (2, 2), "n_candidates": 2, "message_length": 1, "rounds": 6, "keep": ["log", "checkpoint"]}
FLAGS = "train referential-v0 --algo language-model --model tiny:1b --attributes 2 2 --n-candidates 2 "
FLAGS = (FLAGS + "--message-length 1 --rounds 6 --keep log checkpoint --key-variable MY_KEY").split()


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-and-meant-for-openai")
    with serving() as server:
        yield server


@pytest.fixture
def train(server):
    options = {"model": "tiny:1b", "url": server.url, "key_variable": "MY_KEY", **GAME}
    return partial(baselines.train, "referential-v0", "language-model", **options)


def write(server, **options):
    server.script.setdefault(len(server.requests), completion("Ada"))
    return load_model(LanguageOptions(model="m", url=server.url, **options)).write("hello", 0, 0)


@pytest.fixture
def undisturbed(train, server, tmp_path):
    run = train(out=tmp_path / "undisturbed")
    assert len(server.requests) == run.metrics["model_calls"] > 12
    server.requests.clear()
    return run


def holds_key(folder):
    return any(KEY.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_request_has_the_prompt_and_the_key_and_the_folder_has_no_key(train, server, tmp_path):
    server.script[1] = completion(f"your key is {KEY}")
    with pytest.warns(UserWarning, match=r"your key is \[key\]"):
        run = train(out=tmp_path, temperature=0.5, request={"top_p": 0.9, "max_tokens": None})
    kept = records(tmp_path)[0]
    messages = [{"role": "user", "content": kept["prompt"]}]
    expected = {"model": "tiny:1b", "messages": messages, "temperature": 0.5, "seed": kept["seed"], "top_p": 0.9}
    assert server.requests[0] == expected
    assert server.requests[-1]["temperature"] == 0
    assert server.keys == {f"Bearer {KEY}"}
    assert any(tmp_path.glob("events.*"))
    assert not holds_key(tmp_path)
    assert "cannot score" in run.summary["notes"][-1]


@pytest.mark.parametrize(
    "fault", [(429, {"error": {"message": "slow"}}), (200, {"error": {"code": 502}}), (503, b"<p>busy"), Server.HANG]
)
def test_a_passing_fault_is_tried_again_and_changes_nothing(fault, train, server, undisturbed, tmp_path):
    server.script[3] = fault
    assert_same_run(train(out=tmp_path / "run", timeout=1), undisturbed)
    assert len(server.requests) == undisturbed.metrics["model_calls"] + 1


@pytest.mark.parametrize(
    ("fault", "account"),
    [
        ((429, {"error": {"message": "slow down"}}), "answered 429 (slow down): resume the run later"),
        (Server.HANG, "did not answer within 1 s"),
        ((200, b"<html>Sign in</html>"), "no chat completion"),
        ((200, b"{ not JSON"), "no chat completion"),
        ((200, {"choices": []}), "no chat completion"),
        (completion(["a", "list"]), "no chat completion"),
        ((200, {"error": {"code": 429, "message": "Rate limit"}}), "answered 429 (Rate limit): resume"),
        ((307, {}), "answered 307"),
        ((400, {"error": {"message": f"\x1b[2J[bold]{KEY}"}}), r"answered 400 (\x1b[2J[bold][key])"),
    ],
)
def test_a_lasting_fault_is_one_line_and_loses_no_call(fault, account, train, server, undisturbed, command, tmp_path):
    server.script[5] = fault
    status, _, errors = command(*FLAGS, "--url", server.url, "--out", tmp_path / "run", "--retries", 0, "--timeout", 1)
    _progress, line = errors.splitlines()
    assert status == 2
    assert account in line
    assert len(records(tmp_path / "run")) == 5
    assert_same_run(train(out=tmp_path / "run", resume=True), undisturbed)
    assert len(server.requests) == undisturbed.metrics["model_calls"] + 1


def test_empty_and_cut_off_replies_are_counted_and_not_asked_again(train, server, tmp_path):
    server.script = {0: completion(""), 2: completion(None), 4: completion("kaluv", "length"), 7: (400, {})}
    with pytest.warns(UserWarning, match="speaker_0 is empty"), pytest.raises(ConnectionError):
        train(out=tmp_path)
    run = train(out=tmp_path, resume=True)
    assert run.metrics["unusable_replies"] == 3
    assert run.metrics["unusable_share"] == 3 / (len(server.requests) - 1)
    assert any("(2 empty, 1 cut off by max_tokens)" in note for note in run.summary["notes"])


@pytest.mark.slow
def test_a_killed_run_loses_no_finished_call(train, server, undisturbed, tmp_path):
    server.script[9] = Server.HANG
    arguments = [sys.executable, "-m", "baselines", *FLAGS, "--url", server.url, "--out", tmp_path / "run"]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        is_waiting = server.hanging.wait(100)
        process.kill()
    assert is_waiting
    assert len(records(tmp_path / "run")) == 9
    assert_same_run(train(out=tmp_path / "run", resume=True), undisturbed)
    assert len(server.requests) == undisturbed.metrics["model_calls"] + 1


def test_a_bad_key_is_one_clear_line_and_is_not_tried_again(server, refusal, tmp_path, monkeypatch):
    server.script = dict.fromkeys(range(9), (401, {"error": {"message": f"Incorrect key: {KEY[:12]}***"}}))
    flags = [*FLAGS, "--url", server.url, "--out"]
    errors = refusal(*flags, tmp_path / "bad")
    assert "refused the key in MY_KEY (401)" in errors
    assert KEY[:12] not in errors
    assert len(server.requests) == 1
    monkeypatch.setenv("MY_KEY", f"{KEY}\n{KEY}")
    errors = refusal(*flags, tmp_path / "broken")
    assert "line break" in errors
    assert KEY not in errors
    assert "wants a key (401)" in refusal(*FLAGS[:-2], "--url", server.url, "--out", tmp_path / "none")


@pytest.mark.slow
def test_a_sweep_keeps_no_key_in_its_failures(server, tmp_path):
    server.script[0] = 403, {"error": {"message": f"{KEY} may not"}}
    settings = {"model": "tiny", "url": server.url, "rounds": 2, "key_variable": "MY_KEY"}
    with pytest.warns(UserWarning, match=r"403 \(\[key\] may not"):
        baselines.sweep(
            {"env": "referential-v0", "algo": "language-model", "settings": settings}, tmp_path, workers=1, report=False
        )
    assert not holds_key(tmp_path)


@pytest.mark.parametrize(
    "url",
    ["", "{host}/v1", "http://", "http://me:{key}@{host}/v1", "http://{host}/v1?key={key}", "http://{host}/{key}"],
)
def test_a_url_is_whole_and_holds_no_secret(url, server, refusal, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    errors = refusal(*FLAGS, "--url", url.format(host=f"127.0.0.1:{server.server_port}", key=KEY), "--out", tmp_path)
    assert "error: url " in errors
    assert KEY not in errors
    assert not server.requests
    assert not any(tmp_path.iterdir())


def test_a_key_is_named_by_its_variable(train, server, refusal, monkeypatch):
    assert KEY not in refusal(*FLAGS, "--url", server.url, "--key-variable", KEY)
    monkeypatch.setenv("MY_KEY", " another\n")
    train()
    assert server.keys == {"Bearer another"}


def test_no_key_is_sent_unless_it_is_named_also_on_a_resume(train, server, tmp_path):
    with pytest.raises(ValueError, match="max_calls"):
        train(out=tmp_path, max_calls=2)
    train(out=tmp_path, max_calls=99, resume=True, key_variable=None)
    assert server.keys == {f"Bearer {KEY}", None}


def test_openais_key_is_for_openai_alone():
    assert variable_for("https://api.openai.com/v1", None) == "OPENAI_API_KEY"
    others = ["http://api.openai.com", "https://api.openai.com.example", "https://example.org/api.openai.com"]
    assert [variable_for(url, None) for url in others] == [None] * 3


def test_the_request_is_that_of_openais_client_without_its_headers_from_the_environment(server, monkeypatch):
    openai = pytest.importorskip("openai")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "for-others")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer for-others\nX-Api-Key: for-others")
    server.script[1] = completion("Ada")
    assert write(server, key_variable="MY_KEY") == Reply("Ada")
    with openai.OpenAI(base_url=server.url) as client:
        messages = [{"role": "user", "content": "hello"}]
        client.chat.completions.create(model="m", messages=messages, temperature=0, max_tokens=256)
    (path, headers), (their_path, _) = server.headers
    assert (path, server.requests[0]) == (their_path, server.requests[1])
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert "for-others" not in str(headers)


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_a_server_on_this_machine_is_not_reached_through_a_proxy(variable, server, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv(variable, proxy.url.removesuffix("/v1"))
        write(server, key_variable="MY_KEY", retries=0)
    assert (len(server.requests), len(proxy.requests)) == (1, 0)


def test_a_proxy_is_used_only_where_it_can_read_no_key():
    for host in (
        "localhost",
        "LOCALHOST.",
        "a.localhost",
        "127.9.9.9",
        "127.1",
        "0.0.0.0",
        "[::1]",
        "[::ffff:127.0.0.1]",
    ):
        assert not protocol.may_use_proxy(f"https://{host}:8000/v1", has_key=False)
    assert protocol.may_use_proxy("https://localhost.example/v1", has_key=True)
    assert protocol.may_use_proxy("http://lab.example/v1", has_key=False)
    assert not protocol.may_use_proxy("http://lab.example/v1", has_key=True)


@pytest.mark.parametrize(
    "fields",
    [{"api_key": "x"}, {"extra_headers": {"A": "x"}}, {"provider": [{"X-Api-Key": "x"}]}, {"user": f"Bearer {KEY}"}],
)
def test_a_key_in_request_is_refused(fields, train, server, tmp_path):
    with pytest.raises(ValueError, match="key") as refused:
        train(out=tmp_path, request=fields)
    assert KEY not in str(refused.value)
    assert not server.requests
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("answer", "fault", "text"),
    [
        (completion("kaluv", "content_filter"), "filtered", "kaluv"),
        (completion("kaluv", "error"), "broken off", "kaluv"),
        (completion("kaluv", "tool_calls"), "broken off", "kaluv"),
        (completion(None, refusal="kaluv"), "a refusal", "kaluv"),
        ((400, {"error": {"code": "content_filter", "message": "kaluv"}}), "filtered", "kaluv"),
        (completion("<think>kaluv"), "not an answer", "<think>kaluv"),
    ],
)
def test_a_reply_that_is_not_whole_is_kept_and_not_played(answer, fault, text, train, server, tmp_path):
    server.script[0] = answer
    with pytest.warns(UserWarning, match=fault), pytest.raises(ValueError, match="max_calls"):
        train(out=tmp_path, max_calls=3)
    run = train(out=tmp_path, max_calls=99, resume=True)
    assert (records(tmp_path)[0]["unusable"], records(tmp_path)[0]["reply"]) == (fault, text)
    assert (run.metrics["unusable_replies"], run.metrics["model_calls"]) == (1, len(server.requests))


def test_a_server_is_left_alone_for_as_long_as_it_asks(server, monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    for server.retry_after in ("300", formatdate(time.time() + 600, usegmt=True), "soon"):
        server.script |= {len(server.requests): (429, {}), len(server.requests) + 1: completion("Ada")}
        assert write(server).text == "Ada"
    assert waits == pytest.approx([300, 600, 0.5], rel=0.05)
    server.retry_after, server.script[6] = "86400", (429, {})
    with pytest.raises(ConnectionError, match="resume the run later"):
        write(server)


def test_the_fields_of_a_request_leave_tests_at_a_temperature_of_0_or_the_run_says_so(train, server):
    train(request={"temperature": 0.7, "max_completion_tokens": 4000, "prompt_cache_key": "a"})
    assert [server.requests[place]["temperature"] for place in (0, -1)] == [0.7, 0]
    assert "max_tokens" not in server.requests[0]
    assert "temperature" in str(train(request={"temperature": None}).summary["notes"])
    assert "temperature" not in server.requests[-1]


def test_a_folder_never_supplies_the_url(train, server, tmp_path):
    with pytest.raises(ValueError, match="max_calls is 0"):
        train(out=tmp_path, max_calls=0)
    config = read_config(tmp_path)
    assert server.url in json.dumps(config)
    for edits in ({}, {"url": server.url, "model": "tiny:1b"}):  # As it was written, and as someone might edit it.
        write_config(tmp_path, {**config, "settings": config["settings"] | edits})
        with pytest.raises(ValueError, match="give those again"):
            baselines.train("referential-v0", out=tmp_path, resume=True, max_calls=9)
    assert not server.requests
