"""What those who carry out a run need to know of the calls that it pays for, such as a language model's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

REPLIES = "replies.jsonl"

on_reply: ContextVar[Callable[[str], None] | None] = ContextVar("on_reply", default=None)
"""Is given each new line of `REPLIES`, where the run's folder may not outlive its process."""
earlier_calls: ContextVar[int] = ContextVar("earlier_calls", default=0)


@contextmanager
def after_calls(count: int) -> Iterator[None]:
    """Count so many calls toward the `max_calls` of a run that has no folder, as of a control after its run."""
    token = earlier_calls.set(count)
    try:
        yield
    finally:
        earlier_calls.reset(token)
