"""Keeping Python's cycle collector out of work where it would find nothing."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collecting(on: bool) -> Iterator[None]:
    """Off for making many objects that are no garbage, such as modules and records: searching them triples the time."""
    was_on = gc.isenabled()
    if on and not was_on:
        gc.freeze()  # what was made meanwhile is never searched
    (gc.enable if on else gc.disable)()
    try:
        yield
    finally:
        (gc.enable if was_on else gc.disable)()
