"""Prints the share of one processor that a busy process gets here."""

import time

began, used = time.monotonic(), time.process_time()
while time.monotonic() < began + 0.5 or time.process_time() == used:
    pass
print((time.process_time() - used) / (time.monotonic() - began))
