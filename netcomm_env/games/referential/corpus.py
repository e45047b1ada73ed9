"""A log's messages as a corpus, for tools that study or pretrain on emergent languages."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from netcomm_env.core.options import checked
from netcomm_env.games.referential.metrics import checked_log


def write_corpus(rounds: Mapping[str, ArrayLike], path: str | os.PathLike[str], *, speaker: int | None = None) -> int:
    """Write each round's message as a JSON list of tokens on a line of its own, and return the number of lines.

    `rounds` is a log, such as `run.log()`, and the lines follow its rows. Messages are as sent, before any noise,
    and without the end token. `speaker` keeps the messages of one node. A file at `path` is replaced.
    """
    log = checked_log(rounds)
    messages, lengths = log["message"], log["length"]
    if speaker is not None:
        if not (own := log["speaker"] == checked("speaker", speaker, int, low=0)).any():
            raise ValueError(f"speaker {speaker} has no round in this log: choose a node from its column 'speaker'")
        messages, lengths = messages[own], lengths[own]
    lines = [json.dumps(tokens[:length]) for tokens, length in zip(messages.tolist(), lengths.tolist(), strict=True)]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    return len(lines)
