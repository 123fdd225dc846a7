"""A command's time and peak memory. A child's peak starts at its parent's, so a small process stands between."""

import json
import os
import subprocess
import sys
import tempfile
import time


def once(argv, cwd, env=None):
    """Seconds, and MB. The command must succeed."""
    with tempfile.TemporaryFile() as output:
        between = [sys.executable, __file__, *map(str, argv)]
        done = subprocess.run(between, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=output)
        output.seek(0)
        assert not done.returncode, f"{argv} failed:\n{output.read().decode(errors='replace')[-3000:]}"
    return json.loads(done.stdout)


if __name__ == "__main__":
    began = time.perf_counter()
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, usage = os.wait4(child, 0)
    print([time.perf_counter() - began, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)])
    sys.exit(bool(status))
