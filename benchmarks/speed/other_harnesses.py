"""Harbor and Inspect AI, installed beside cohortlab and set up to be as fast as they can."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from cohortlab.environments.host import indexes
from cohortlab.files import user_cache
from measuring import once

COMPOSE = {"init": True, "stop_grace_period": "0s", "network_mode": "none", "pull_policy": "never"}


def install(requirement, program):
    """With Python 3.12 and Docker Compose, which come from conda-forge. Returns the prefix."""
    import rattler

    async def toolchain():
        specs = ["python 3.12.*", "docker-compose"]
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, home, show_progress=False)

    home = user_cache() / "bench" / requirement.replace("==", "-")
    if not (home / "bin" / program).exists():
        asyncio.run(toolchain())
        pip = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
        subprocess.run([*pip, "--python", home / "bin/python", requirement], check=True, env=os.environ | indexes())
    return home


class Harness:
    def __init__(self, folder, requirement, program, files):
        self.home = install(requirement, program)
        self.folder, self.program, self.env = folder, self.home / "bin" / program, None
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)

    def seconds(self, *args):
        return once([self.program, *args], self.folder, self.env)[0]


class Harbor(Harness):
    def __init__(self, folder, image):
        files = {
            "task/instruction.md": "Write 42 to /workspace/n.",
            "task/solution/solve.sh": "#!/bin/bash\necho 42 > /workspace/n\n",
            "task/tests/test.sh": "#!/bin/bash\ngrep -cx 42 /workspace/n > /logs/verifier/reward.txt\n",
            "task/task.toml": f'[environment]\ndocker_image = "{image}"\n',
            "task/environment/docker-compose.yaml": json.dumps({"services": {"main": COMPOSE}}),
        }
        super().__init__(folder, "harbor==0.26.0", "harbor", files)
        (folder / "docker/cli-plugins").mkdir(parents=True)
        (folder / "docker/cli-plugins/docker-compose").symlink_to(self.home / "bin/docker-compose")
        quiet = {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        self.env = {**os.environ, **quiet, "DOCKER_CONFIG": str(folder / "docker")}

    def trials(self, count):
        before = set(self.folder.glob("jobs/*/*/verifier/reward.txt"))
        seconds = self.seconds("run", "-p", "task", "-a", "oracle", "-k", count, "-n", 8, "-q", "-y")
        rewards = [path.read_text().strip() for path in set(self.folder.glob("jobs/*/*/verifier/reward.txt")) - before]
        assert rewards == ["1"] * count, f"Harbor's trials did not all pass: {rewards}"
        return seconds


class Inspect(Harness):
    @staticmethod
    def runs_on(engine):
        """It needs engine 24, and the machine's own Compose, since it refuses conda-forge's for giving no version."""
        is_new = int(engine.info["ServerVersion"].partition(".")[0]) >= 24
        return is_new and not subprocess.run("docker compose version", shell=True, capture_output=True).returncode

    def __init__(self, folder, image):
        service = {**COMPOSE, "image": image, "x-local": True, "entrypoint": ["sleep", "999"]}
        files = {
            "task.py": Path(__file__).with_name("inspect_task.py").read_text(),
            "compose.yaml": json.dumps({"services": {"default": service}}),
        }
        super().__init__(folder, "inspect-ai==0.3.299", "inspect", files)

    def trials(self, count):
        options = ("--model", "none", "--display", "none", "--log-format", "json", "--sandbox-prebuilt")
        options += ("--no-log-realtime", "--no-score-display", "--ctl-server", "false")
        at_once = ("--max-samples", 8, "--max-sandboxes", 8, "--max-subprocesses", 16)
        seconds = self.seconds("eval", "task.py", "--epochs", count, *options, *at_once)
        (log,) = self.folder.glob("logs/*.json")
        scores = [sample["scores"]["wrote_it"]["value"] for sample in json.loads(log.read_text())["samples"]]
        assert scores == [1] * count, f"Inspect AI's trials did not all pass: {scores}"
        log.unlink()
        return seconds
