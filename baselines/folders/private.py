"""Keys and absolute paths, which no folder holds: people publish their folders."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

CODE = "$code"
"""Marks a setting that its record cannot bring back, such as a function: a folder never causes an import."""
TEXT = "$text"
"""Beside `CODE`: what tells the value from others of its name, such as a date or a member of an Enum."""
WITHHELD = "withheld"
"""Under `CODE`: a value that is, or holds, a key or an absolute path."""

_SECRET = re.compile(
    r"(^|_)((api|access|auth|hf|hub|bearer|refresh|session|secret|private)_?(key|token)s?|secrets?|pass(word|wd|phrase)"
    r"|credentials?|authorization|auth|cookies?)$"
)
_PERHAPS_SECRET = re.compile(r"(key|token)s?$")
"""Also the names of ordinary options, such as `sort_key`, so these go by their values too."""
_ALSO_OF_GAMES = ("secret", "token")
_LIKE_A_KEY = re.compile(r"(?![<[])(\S{16,}|(?=\S*\d)\S{8,})")
_KEYS_IN_TEXT = re.compile(
    r"(?<=://)[^/\s]+(?=@)|\b(sk-|hf_|ghp_|github_pat_|AIza|Bearer )(?=[\w.-]*\d|\w{20})[\w.-]{10,}"
)
_KEYS_IN_QUERY = re.compile(r"([?&;][\w-]*(?:key|token|secret|password|auth|sig|signature)=)[^&\s]+", re.IGNORECASE)
# In quotes, a path may hold spaces.
_FOLDERS = re.compile(r"""(?<=["'])(?:/|[A-Z]:\\)[^"'\n]*[/\\]|(?<![\w.~/])(?:/|[A-Z]:\\)[^\s"':,]*[/\\]""")

_keys_seen: set[str] = set()
"""Those that options have held, since an error's message may repeat one."""


def is_secret(name: str, value: Any) -> bool:
    """Return whether the name of an option or a variable says that this value is a key."""
    if (words := _words(name)) in _ALSO_OF_GAMES:
        return any(_LIKE_A_KEY.fullmatch(text) for text in _texts(value))
    return bool(_SECRET.search(words)) and any(_texts(value))


def shareable(value: Any, name: str = "") -> Any:
    """Return a JSON value with a mark in place of each key, and of each text that holds one or an absolute path.

    A key is no part of what a run is. Of any other text, a short digest tells one from another.
    """
    if is_secret(name, value):
        _keys_seen.update(_texts(value))
        return {CODE: WITHHELD, TEXT: "(a key)"}
    if type(value) is dict:
        return {
            scrubbed(key): scrubbed(str(part)) if key == CODE else shareable(part, key) for key, part in value.items()
        }
    if isinstance(value, list):
        return [shareable(part, name) for part in value]
    if not isinstance(value, str):
        return value
    is_like_a_key = _PERHAPS_SECRET.search(_words(name)) and _LIKE_A_KEY.fullmatch(value)
    if is_like_a_key or (_words(name) in _ALSO_OF_GAMES and len(value) > 3 and value[0] not in "<["):
        _keys_seen.add(value)
        return {CODE: WITHHELD, TEXT: f"(a key) #{_mark(value)}"}
    keyless = _without_keys(value)
    is_path = Path(value).is_absolute() and "\n" not in value and (len(Path(value).parts) > 2 or _is_on_disk(value))
    if (shown := Path(keyless).name if is_path else _without_folders(keyless)) == value:
        return value
    text = shown if shown == keyless else f"{shown} #{_mark(keyless)}"
    return text if name == TEXT else {CODE: WITHHELD, TEXT: text}


def scrubbed(text: str) -> str:
    """Return a note or a traceback without keys, and with each absolute path cut to its last part."""
    for key in _keys_seen:
        text = text.replace(key, "***") if len(key) >= 6 else text
    return _without_folders(_without_keys(text))


def _without_keys(text: str) -> str:
    if len(text) < 12:
        return text
    for name in os.environ:
        if _SECRET.search(lower := name.lower()) or lower.endswith(("_key", "_token")):
            text = text.replace(key, "***") if len(key := os.environ[name]) >= 12 else text
    return _KEYS_IN_QUERY.sub(r"\1***", _KEYS_IN_TEXT.sub("***", text))


def _without_folders(text: str) -> str:
    return _FOLDERS.sub(lambda found: "" if _is_on_disk(found[0]) else found[0], text)


def _is_on_disk(path: str) -> bool:
    """Return whether a path begins with a folder of this machine, unlike "/v1/chat" or a fraction."""
    first = path.lstrip("/").partition("/")[0]
    return path[1:3] == ":\\" or (0 < len(first) < 64 and Path("/", first).is_dir())


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name).lower()


def _texts(value: Any) -> list[str]:
    if type(value) in (dict, list, tuple):
        parts = [part for key, part in value.items() if key != CODE] if isinstance(value, dict) else value
        return [text for part in parts for text in _texts(part)]
    return [value] if isinstance(value, str) else []


def _mark(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
