"""The options of the language-model learner."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from typing_extensions import override

from baselines.folders.exact import Named, code_name
from baselines.learners.language.keys import key_in, without_keys
from baselines.runs.learner import imported_code
from netcomm_env.core.options import Options, option

_MEND = "since the run records it: put the key in an environment variable, and name that as key_variable"
_TRANSPORT = ("max_calls", "timeout", "retries", "key_variable")
"""These change no result, so a run is the same run with other values of them."""
_CREDENTIAL = re.compile(
    r'"(key|token|auth|[^"]*((api|access|auth|secret|bearer)[-_]?(key|token)|secret|password|authorization|headers))":',
    re.IGNORECASE,
)
"""The name of a field, in JSON, that holds a key."""


@dataclass(frozen=True)
class LanguageOptions(Options):
    """Which model plays, what it is told, and what it may cost."""

    model: Any = option(None, "A Hugging Face model or its folder, a model at --url, or module:function.")
    url: str | None = option(None, "A server that speaks the OpenAI chat protocol, such as http://127.0.0.1:8000/v1.")
    template: Any = option(None, "The prompt, with fields such as {rules} and {observation}; or a table of it by role.")
    recall: int | None = option(None, "Earlier turns that a prompt retells. The game sets the default.", low=0)
    temperature: float = option(0.0, "Randomness of the replies in training. Tests use 0.", low=0, high=100)
    max_tokens: int = option(256, "Tokens in a written reply. One that is cut off cannot be used.", low=1)
    device: str = option("cpu", "Where a local model runs, such as cuda.")
    request: Any = option(None, 'Further fields of each request to --url, such as {"top_p": 0.9}; null drops one.')
    max_calls: int | None = option(None, "Stop before the run's calls, tests and resumes included, pass this.", low=0)
    timeout: float = option(120.0, "Seconds to wait for the server, at each try.", low=0.001, high=86_400)
    retries: int = option(5, "Further tries after a timeout, a lost connection or a busy server.", low=0, high=1000)
    key_variable: str | None = option(None, "The name of the environment variable that holds the key for --url.")

    @property
    def sends_temperature(self) -> bool:
        """False for a server's model that takes no temperature, so that `request` drops the field."""
        return (self.request or {}).get("temperature", 0) is not None

    @property
    def is_function(self) -> bool:
        """Whether the model is the user's own function."""
        # A server's name for a model may have a colon too, as in "llama3:8b", and so may a folder.
        return callable(self.model) or (":" in self.model and self.url is None and not Path(self.model).is_dir())

    @staticmethod
    def as_recorded(given: Mapping[str, Any]) -> dict[str, Any]:
        """Return options as a folder keeps them. What is `Named` must be given again, and is never taken from it.

        Otherwise a stranger's folder could have code imported, or the user's key sent to the stranger's server.
        """
        kept = {name: value for name, value in given.items() if name not in _TRANSPORT}
        # Even beside a url, since a name with a colon would be imported once that is left out.
        if callable(model := kept.get("model")) or (isinstance(model, str) and ":" in model):
            kept["model"] = Named(model if isinstance(model, str) else code_name(model))
        return kept | ({"url": Named(kept["url"])} if kept.get("url") is not None else {})

    @override
    def check(self) -> None:
        if isinstance(self.model, os.PathLike):
            object.__setattr__(self, "model", os.fspath(self.model))
        if not callable(self.model) and not (isinstance(self.model, str) and self.model.strip()):
            raise ValueError(
                "language-model needs a model: a Hugging Face name or folder, a name with the url of its server, or a "
                "function. A run's folder never supplies a function or a url, so give those again to go on with it"
            )
        if without_keys(str(self.template)) != str(self.template):
            raise ValueError("template must hold no key, since the run records it: leave the key out")
        if self.url is not None:
            self._check_server(self.url)
            return
        self._refuse_idle(["request", "timeout", "retries", "key_variable"], "without a url")
        if self.is_function:
            self._refuse_idle(["temperature", "max_tokens", "device"], "on a function of your own")
            imported_code("model", self.model)
        else:
            _require("transformers", "transformers")

    def _check_server(self, url: str) -> None:
        # No message repeats the URL or the variable's name, since a key may have been put there by mistake.
        if set("@?#") & set(url):
            raise ValueError(f"url must hold no password or query, {_MEND}")
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound or not url.isprintable() or " " in url:
            raise ValueError("url must be a whole address, such as http://127.0.0.1:8000/v1")
        if callable(self.model):
            raise ValueError("with a url, model is the name that the server knows it by, not a function")
        if self.key_variable is not None and self.key_variable not in os.environ:
            raise ValueError("key_variable must be the name of an environment variable that is set, not the key itself")
        try:
            request = json.dumps({**({} if self.request is None else self.request)}, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError('request must be a table of JSON values, such as {"top_p": 0.9}') from None
        for name, text in {"url": url, "model": self.model, "request": request}.items():
            if without_keys(text, key_in(self.key_variable)) != text or _CREDENTIAL.search(text):
                raise ValueError(f"{name} must hold no key or headers, {_MEND}")
        if not isinstance((self.request or {}).get("temperature"), int | float | None):
            raise ValueError("the temperature in request must be a number, or null to send none")
        if taken := sorted({"model", "messages", "stream"} & set(self.request or ())):
            raise ValueError(f"request cannot set {taken[0]}: leave it out")
        self._refuse_idle(["device"], "with a url")
        _require("httpx2", "openai")


def _require(library: str, extra: str) -> None:
    if find_spec(library) is None:
        raise ValueError(f"this model needs the {library} library: pip install 'netcomm[{extra}]'")
