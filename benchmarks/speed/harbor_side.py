"""Harbor, installed beside cohortlab and set up to be as fast as it can."""

import asyncio
import json
import os
import subprocess
import sys

from timing import once

from cohortlab.environments.host import indexes
from cohortlab.files import user_cache

VERSION = "0.26.0"
HOME = user_cache() / f"bench/harbor-{VERSION}"
COMPOSE = {"init": True, "stop_grace_period": "0s", "network_mode": "none", "pull_policy": "never"}


def install():
    """It needs Python 3.12 and Docker Compose, which come from conda-forge."""
    import rattler

    async def toolchain():
        specs = ["python 3.12.*", "docker-compose"]
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, HOME, show_progress=False)

    if not (HOME / "bin/harbor").exists():
        asyncio.run(toolchain())
        pip = [
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "--quiet",
            "--compile-bytecode",
            "--python",
            HOME / "bin/python",
        ]
        subprocess.run([*pip, f"harbor=={VERSION}"], check=True, env={**os.environ, **indexes()})


class Harbor:
    def __init__(self, folder, image):
        install()
        self.folder = folder
        files = {
            "task/instruction.md": "Write 42 to /workspace/n.",
            "task/solution/solve.sh": "#!/bin/bash\necho 42 > /workspace/n\n",
            "task/tests/test.sh": "#!/bin/bash\ngrep -cx 42 /workspace/n > /logs/verifier/reward.txt\n",
            "task/task.toml": f'[environment]\ndocker_image = "{image}"\n',
            "task/environment/docker-compose.yaml": json.dumps({"services": {"main": COMPOSE}}),
        }
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        (folder / "docker/cli-plugins").mkdir(parents=True)
        (folder / "docker/cli-plugins/docker-compose").symlink_to(next(HOME.glob("**/docker-compose")))
        settings = {
            "HARBOR_TELEMETRY": "0",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "DOCKER_CONFIG": str(folder / "docker"),
        }
        self.env = {**os.environ, **settings}

    def seconds(self, *args):
        return once([HOME / "bin/harbor", *args], self.folder, self.env)[0]

    def trials(self, count):
        before = set(self.folder.glob("jobs/*/*/verifier/reward.txt"))
        seconds = self.seconds("run", "-p", "task", "-a", "oracle", "-k", count, "-n", 8, "-q", "-y")
        rewards = [path.read_text().strip() for path in set(self.folder.glob("jobs/*/*/verifier/reward.txt")) - before]
        assert rewards == ["1"] * count, f"Harbor's trials did not all pass: {rewards}"
        return seconds
