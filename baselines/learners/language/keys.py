"""Which key a server gets, and keeping keys out of all that a run records."""

import os
import re
from urllib.parse import urlsplit

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SHORTEST_KEY, _SHORTEST_OTHER = 8, 16
"""A shorter value is a placeholder, such as EMPTY, and may well be a word of an honest reply."""


def variable_for(url: str, named: str | None) -> str | None:
    """Return the environment variable whose key is meant for `url`: the `named` one, or OpenAI's for OpenAI."""
    return named or ("OPENAI_API_KEY" if urlsplit(url.lower())[:2] == ("https", "api.openai.com") else None)


def key_in(variable: str | None) -> str:
    """Return the key in an environment variable, or an empty text."""
    return os.environ.get(variable, "").strip() if variable else ""


def without_keys(text: str, key: str = "") -> str:
    """Return `text` with "[key]" in place of `key`, and of any other key that the environment holds."""
    others = (key_in(name) for name in os.environ if _SECRET_VARIABLE.search(name))
    keys = [other for other in others if len(other) >= _SHORTEST_OTHER] + [key] * (len(key) >= _SHORTEST_KEY)
    text = str.__str__(text)  # A TypeError for what is not text.
    for each in sorted(keys, key=len, reverse=True):
        text = text.replace(each, "[key]")
    return text
