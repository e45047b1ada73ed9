"""TensorBoard event files, written without PyTorch and without a thread."""

import io
import math
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PREFIX = "events.out.tfevents"


def png(figure: "Figure") -> bytes:
    """Return `figure` as a PNG file's content."""
    content = io.BytesIO()
    figure.savefig(content, format="png", metadata={"Software": None})
    return content.getvalue()


class EventFile:
    """Appends to a new event file in `folder`. It holds no open file, so it can be copied.

    With `purge_step`, TensorBoard drops what earlier files hold from that step on. Deleting them would freeze it.
    """

    def __init__(self, folder: Path, purge_step: int | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # TensorBoard reads files in the order of their names, and never goes back.
        stamps = [path.name.split(".")[3] for path in folder.glob(f"{_PREFIX}.*")]
        stamp = max([int(time.time()), *(int(stamp) + 1 for stamp in stamps if stamp.isdecimal())])
        self.path = folder / f"{_PREFIX}.{stamp}.{uuid.uuid4().hex[:8]}"
        self._append(file_version="brain.Event:2")
        if purge_step is not None:
            for _ in range(2):  # TensorBoard takes the first start that it sees for no restart.
                self._append(step=purge_step, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        """Add a point to each curve, except where the value is NaN."""
        points = [
            Summary.Value(tag=name if name.startswith("learner/") else f"metrics/{name}", simple_value=value)
            for name, value in values.items()
            if not math.isnan(value)
        ]
        self._append(step=step, summary=Summary(value=points))

    def settings(self, values: Mapping[str, Any]) -> None:
        """Show the settings in the Text tab."""
        # Indented lines are a code block, so that Markdown or HTML in a user's value stays text.
        lines = "\n".join(f"{name} = {value}" for name, value in values.items()).splitlines()
        self._append(summary=text_pb("settings", "\n".join(f"    {line}" for line in lines)))

    def picture(self, name: str, content: bytes, step: int) -> None:
        """Show a PNG in the Images tab."""
        image = Summary.Image(encoded_image_string=content)
        self._append(step=step, summary=Summary(value=[Summary.Value(tag=name, image=image)]))

    def _append(self, **fields: Any) -> None:
        with self.path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
