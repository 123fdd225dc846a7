"""Keeping Python's cycle collector out of work where it would find nothing."""

import contextlib
import gc
from collections.abc import Iterator
from contextvars import ContextVar

_paused = ContextVar("paused", default=False)


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """For making many objects that are no garbage: modules, a run's records. Searching them triples the time."""
    was_on, token = gc.isenabled(), _paused.set(True)
    gc.disable()
    try:
        yield
    finally:
        _paused.reset(token)
        if was_on:
            gc.enable()


def collect_again() -> None:
    """Before long work, if it is inside `uncollected`. What was made until now is never searched."""
    if _paused.get():
        gc.freeze()
        gc.enable()
