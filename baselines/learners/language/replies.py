"""The calls of a run: each is paid for once, kept as it arrives, and counted."""

import hashlib
import json
import math
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from typing_extensions import override

from baselines.agent import Service
from baselines.folders.files import DamagedFile, read_json, write_json
from baselines.folders.layout import CONTROL
from baselines.learners.language.models import BROKEN_OFF, CUT_OFF, FILTERED, REFUSAL, Model, Reply, load_model
from baselines.learners.language.options import LanguageOptions
from baselines.learners.language.reading import answer_in, is_refusal
from baselines.runs.calls import REPLIES, earlier_calls, on_reply

LIMIT = "max_calls.json"
MOST_UNUSABLE, FORGIVEN = 0.1, 3
"""With a larger share of unusable replies in a role, a run gets no score, unless they are as few as this."""
PATIENCE = 50
"""A run stops early if this many replies in a role were unusable, and they are most of them."""
_EMPTY, _NO_ANSWER = "empty", "not an answer"
_OF_THE_CALL = (CUT_OFF, REFUSAL, FILTERED, BROKEN_OFF)


class OutOfCalls(ValueError):
    """A run has made its `max_calls`."""


class Replies(Service):
    """One for a whole run. Copies of its agents share it, and the models in it."""

    meanings: ClassVar[Mapping[str, str]] = {
        "model_calls": "calls of the model, tests included",
        "unusable_share": "share of its replies that could not be used",
    }

    def __init__(self) -> None:
        self._models: list[tuple[LanguageOptions, Model]] = []
        self._parts: dict[str, tuple[str, Model]] = {}
        """By agent: its role and its model."""
        self._kept: dict[str, Reply] = {}
        """By a call's key."""
        self._calls = Counter[tuple[str, Model]]()
        """How many there were for each role and model."""
        self._unusable: dict[tuple[str, Model], dict[str, str]] = defaultdict(dict)
        """By role and model, and then by a call's key: why its reply could not be used."""
        self._path: Path | None = None
        self._limit, self._elsewhere = math.inf, earlier_calls.get()
        """A run and its control share one limit, so the other's calls count too."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def model(self, options: LanguageOptions, agent: str, role: str) -> Model:
        """Return the model of these options, which is loaded only for the first agent that asks."""
        if options.max_calls is not None:
            self._limit = min(self._limit, options.max_calls)
        if (model := next((model for known, model in self._models if known == options), None)) is None:
            self._models.append((options, model := load_model(options)))
        self._parts[agent] = role, model
        return model

    def answer(self, call: Mapping[str, Any], ask: Callable[[], Reply], read: Callable[[Reply], Any]) -> Any:
        """Return what `read` makes of the reply to `call`, or None if it cannot be used. Only a new call is asked."""
        key = hashlib.sha256(json.dumps(call).encode()).hexdigest()[:32]
        if key not in self._kept and (made := len(self._kept) + self._elsewhere) >= self._limit:
            mend = (
                "Every reply is kept: to go on, give a larger max_calls and resume the run"
                if self._path
                else "Give a larger one, and a folder as `out`, in which a run keeps its replies and can be resumed"
            )
            who = "the run and its control have" if self._elsewhere else "the run has"
            raise OutOfCalls(f"{who} made {made:,} calls, and max_calls is {self._limit:,}. {mend}")
        self._require_usable(final=False)
        reply, answer = self._kept[key] if key in self._kept else ask(), None
        fault = reply.fault or (None if reply.scores or reply.text.strip() else _EMPTY)
        try:
            answer = None if fault else read(reply)
        finally:  # The reply is paid for, even if a game's own reader fails on it.
            if not fault and answer is None:
                fault = REFUSAL if is_refusal(answer_in(reply.text)) else _NO_ANSWER
            if key not in self._kept or self._unusable[self._parts[call["agent"]]].get(key) != fault:
                self._keep({**call, "reply": reply.text, "scores": reply.scores, "unusable": fault, "key": key})
        return answer

    @override
    def keep_in(self, folder: Path) -> None:
        self._path = folder / REPLIES
        is_control = folder.name == CONTROL and (folder.parent / REPLIES).exists()
        home, other = (folder.parent, folder.parent) if is_control else (folder, folder / CONTROL)
        if (other / REPLIES).exists():
            self._elsewhere = (other / REPLIES).read_bytes().count(b"\n")
        if self._limit < math.inf:
            write_json(home / LIMIT, {"max_calls": self._limit})
        elif (home / LIMIT).exists():  # A resume that names no limit must not lift it.
            self._limit = read_json(home / LIMIT).get("max_calls", "")
            if not isinstance(self._limit, int):
                raise DamagedFile(f"{home / LIMIT} is damaged: give max_calls again")
        with self._path.open("a+b") as file:
            file.seek(0)
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):  # A kill cut it short. Nothing was played with it.
                    file.truncate(file.tell() - len(line))
                elif line.strip():
                    try:
                        self._take_up(json.loads(line))
                    except (ValueError, KeyError, TypeError):
                        raise DamagedFile(
                            f"line {number:,} of {self._path} is damaged: delete it to have that call made again"
                        ) from None

    @override
    def metrics(self) -> dict[str, float]:
        self._require_usable(final=True)
        calls, unusable = len(self._kept), self._faults().total()
        share = unusable / calls if calls else math.nan
        return {"model_calls": float(calls), "unusable_replies": float(unusable), "unusable_share": share}

    @override
    def notes(self) -> list[str]:
        notes = []
        if faults := self._faults():
            notes.append(
                f"{faults.total():,} of {len(self._kept):,} replies could not be used ({_listed(faults)}). A random "
                "action, or an empty message, was played in place of each, and the scores include those."
            )
        if not all(model.can_score for _, model in self._models):
            notes.append("The model cannot score choices, so any choice was read from its written reply.")
        if not all(options.sends_temperature for options, _ in self._models):
            notes.append("The request drops the temperature, so tests used the server's own, and not 0.")
        return notes

    def _require_usable(self, *, final: bool) -> None:
        """Raise if so many replies in a role were unusable that the score would be in part that of random actions."""
        for (role, model), unusable in self._unusable.items():
            count, calls = len(unusable), self._calls[role, model]
            is_hopeless = count >= PATIENCE and 2 * count > calls
            if is_hopeless or (final and (count > max(FORGIVEN, MOST_UNUSABLE * calls) or count == calls > 0)):
                first = self._kept[next(iter(unusable))].text[:80]
                raise ValueError(
                    f"{count:,} of the model's {calls:,} replies as {role} were unusable, which is over "
                    f"{MOST_UNUSABLE:.0%}, so the run gets no score ({_listed(Counter(unusable.values()))}; the first "
                    f"is {first!r}). Start a new run with another model, template or max_tokens"
                )

    def _faults(self) -> Counter[str]:
        return Counter(fault for unusable in self._unusable.values() for fault in unusable.values())

    def _keep(self, record: Mapping[str, Any]) -> None:
        line = json.dumps(record) + "\n"  # All but ASCII is escaped, so that the file is safe to print.
        if self._path:
            with self._path.open("ab") as file:
                file.write(line.encode())
                file.flush()
                os.fsync(file.fileno())
        if send := on_reply.get():
            send(line)
        is_first_fault = record["unusable"] and not any(self._unusable.values())
        self._take_up(record)
        if is_first_fault:
            warnings.warn(
                f"a reply to {record['agent']} is {record['unusable']}, and cannot be used: {record['reply'][:80]!r}. "
                "The run goes on, and counts such replies in unusable_replies",
                stacklevel=1,
            )

    def _take_up(self, record: Mapping[str, Any]) -> None:
        scores, fault = record["scores"] and [float(score) for score in record["scores"]], record["unusable"]
        if not isinstance(record["reply"], str) or fault not in (None, _EMPTY, _NO_ANSWER, *_OF_THE_CALL):
            raise TypeError
        key, part = record["key"], self._parts[record["agent"]]
        self._calls[part] += key not in self._kept
        self._kept[key] = Reply(record["reply"], fault if fault in _OF_THE_CALL else None, scores)
        self._unusable[part].pop(key, None)
        if fault:
            self._unusable[part][key] = fault


def _listed(faults: Counter[str]) -> str:
    return ", ".join(f"{count:,} {fault}" for fault, count in faults.most_common())
