"""Progress. It goes to whoever is listening, and by default to nobody: only the command line prints."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from cohortlab.text import printable

Listener = Callable[[object], object]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextlib.contextmanager
def listening_with(listener: Listener | None) -> Iterator[None]:
    """With None, whoever was listening still is."""
    token = _listener.set(listener or _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)


def say(event: object) -> None:
    """A line of text, or a piece of data whose `str` is one."""
    if listener := _listener.get():
        listener(printable(event) if isinstance(event, str) else event)
