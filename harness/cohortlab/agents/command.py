"""Any program as the agent: the prompt on stdin, the workspace as its folder, and its stdout as the reply."""

import json

from cohortlab.agents.base import GIVEN, Agent, Job
from cohortlab.files import File


class Command(Agent):
    skill_folders = (".agents/skills", ".claude/skills")

    def files(self, job: Job) -> dict[str, File]:
        servers = {f"{GIVEN}/mcp.json": File(json.dumps({"mcpServers": job.servers}).encode())} if job.servers else {}
        return super().files(job) | servers

    async def work(self, job: Job) -> int:
        argv, env = ["bash", "-c", job.experiment.command or ""], {**job.env, **job.grant.variables}
        try:
            return await job.container.execute(argv, job.stdout, job.stderr, stdin=[job.prompt.encode()], env=env)
        finally:
            job.transcript.say(job.stdout.text)
