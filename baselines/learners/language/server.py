"""A model behind a server that speaks the OpenAI chat protocol.

The request is made here, since OpenAI's own client adds headers from the environment that are meant for other servers.
"""

import ipaddress
import socket
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2
from typing_extensions import override

from baselines.learners.language.keys import key_in, variable_for, without_keys
from baselines.learners.language.models import BROKEN_OFF, CUT_OFF, FILTERED, REFUSAL, Model, Reply
from baselines.learners.language.options import LanguageOptions
from netcomm_env.core.words import printable

LONGEST_WAIT = 3600.0
"""Seconds. A server that asks for more ends the run, which can be resumed."""
_WHOLE = (None, "", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
_FAULTS = {"length": CUT_OFF, "content_filter": FILTERED, "refusal": REFUSAL} | dict.fromkeys(_WHOLE)
"""By `finish_reason`. Any other means that the reply was broken off."""
_FILTERS = ("content_filter", "content_policy_violation", "invalid_prompt")
"""The codes of an error that is about one prompt, and that would come again at each resume."""


class _Busy(ConnectionError):
    """A fault that may pass, with the seconds that the server has asked to be left alone."""

    def __init__(self, account: str, wait: float = 0.0) -> None:
        super().__init__(account)
        self.wait = wait


class Server(Model):
    """The protocol cannot score a given text, so this model only writes."""

    def __init__(self, options: LanguageOptions) -> None:
        assert options.url
        self._options, self._url = options, options.url
        self._variable = variable_for(options.url, options.key_variable)
        self._key = key_in(self._variable)
        if not (self._key.isascii() and self._key.isprintable()):  # The client's own complaint would show the key.
            raise ValueError(f"the key in {self._variable} has a line break or a letter outside ASCII: mend it")
        self._client = httpx2.Client(
            base_url=options.url,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=options.timeout,
            follow_redirects=False,
            # A client that is given a transport takes no proxy from the environment.
            transport=None if may_use_proxy(options.url, has_key=bool(self._key)) else httpx2.HTTPTransport(),
        )

    def __del__(self) -> None:
        if hasattr(self, "_client"):
            self._client.close()

    @override
    def write(self, prompt: str, temperature: float, seed: int) -> Reply:
        options, own = self._options, self._options.request or {}
        fields = {
            "model": options.model,
            "messages": [{"role": "user", "content": prompt}],
            "max_tokens": None if own.get("max_completion_tokens") else options.max_tokens,
            "seed": seed if temperature else None,
            **own,
            "temperature": temperature if options.sends_temperature else None,
        }
        fields, tries = {name: value for name, value in fields.items() if value is not None}, 0
        while True:
            try:
                return self._ask(fields)
            except ConnectionError as error:
                if not isinstance(error, _Busy) or tries == options.retries or error.wait > LONGEST_WAIT:
                    raise ConnectionError(f"the server at {self._url} {error}") from None
                time.sleep(error.wait or min(2**tries / 2, 8))
            tries += 1

    def _ask(self, fields: dict[str, Any]) -> Reply:
        try:
            response = self._client.post("chat/completions", json=fields)
        except httpx2.TimeoutException:
            mend = "resume the run later, or with a longer timeout"
            raise _Busy(f"did not answer within {self._options.timeout:g} s: {mend}") from None
        except httpx2.RequestError:
            raise _Busy("cannot be reached: check the url and that it is running, then resume the run") from None
        try:
            body = response.json()
        except ValueError:
            body = response.text
        error = body.get("error") if isinstance(body, dict) else None
        if error or not response.is_success:  # Gateways tell of an error in the body of a 200.
            return self._refused(response, error or body)
        try:
            choice = body["choices"][0]
            refusal, text = choice["message"].get("refusal"), choice["message"].get("content")
            fault = REFUSAL if refusal else _FAULTS.get(choice.get("finish_reason"), BROKEN_OFF)
            return Reply(without_keys(refusal or text or "", self._key), fault)
        except (AttributeError, LookupError, TypeError):
            raise ConnectionError(
                "answered, but with no chat completion: check the url, which mostly ends in /v1"
            ) from None

    def _refused(self, response: httpx2.Response, error: Any) -> Reply:
        """Return the reply to a prompt that was filtered. For any other error, raise what went wrong and the mend."""
        code, said = (error.get("code"), error.get("message", error)) if isinstance(error, dict) else (None, error)
        words = printable(" ".join(without_keys(str(said or "no message"), self._key).split())[:200])
        if code in _FILTERS:
            return Reply(words, FILTERED)
        status = code if response.is_success and isinstance(code, int) else response.status_code
        if status == 401:  # Its own words are left out, since they often quote a part of the key.
            if self._key:
                raise ConnectionError(f"refused the key in {self._variable} (401): mend it, then resume the run")
            raise ConnectionError("wants a key (401): put it in a variable, and resume with that as key_variable")
        if status in (408, 409, 429) or status >= 500:
            wait = _seconds(response.headers.get("Retry-After", ""))
            raise _Busy(f"answered {status} ({words}): resume the run later, or with more retries", wait)
        raise ConnectionError(f"answered {status} ({words}): check the url, the model and the request")


def may_use_proxy(url: str, *, has_key: bool) -> bool:
    """Return whether the server is on another machine, and a proxy on the way could read no key."""
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # Short forms, such as 127.1.
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
        is_here = address.is_loopback or address.is_unspecified
    except ValueError:
        is_here = host.rpartition(".")[2] == "localhost"
    return not is_here and (parts.scheme == "https" or not has_key)


def _seconds(retry_after: str) -> float:
    """Return the wait that a header asks for, in seconds or as a date; 0 if it cannot be read."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0
