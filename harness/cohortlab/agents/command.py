"""Any program as the agent: the prompt on stdin, the workspace as its folder, and its stdout as the reply."""

import json
from pathlib import Path

from cohortlab.agents import GIVEN, Agent, File, Job

NOT_FOUND = 127
PRELUDE = f"{GIVEN}/command.sh"


class Command(Agent):
    skill_folders = (".agents/skills", ".claude/skills")

    def files(self, job: Job) -> dict[str, File]:
        servers = {f"{GIVEN}/mcp.json": File(json.dumps({"mcpServers": job.servers}).encode())} if job.servers else {}
        return super().files(job) | servers | {PRELUDE: File(Path(__file__).with_suffix(".sh").read_bytes())}

    async def work(self, job: Job) -> int:
        argv, env = (
            ["bash", "-c", job.experiment.command or ""],
            {"BASH_ENV": PRELUDE, **job.env, **job.grant.variables},
        )
        try:
            code = await job.container.execute(argv, job.stdout, job.stderr, stdin=[job.prompt.encode()], env=env)
            if (
                job.grant.ledger.calls
                or (await job.container.run(["/usr/bin/test", "-e", f"{PRELUDE}.missing"])).exit_code != 0
            ):
                return code
            return NOT_FOUND
        finally:
            job.transcript.say(job.stdout.text)
