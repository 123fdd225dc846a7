"""Any program as the agent: the prompt on stdin, the workspace as its folder, and its stdout as the reply."""

from cohortlab.agents.base import Agent, Job


class Command(Agent):
    skill_folders = (".agents/skills", ".claude/skills")

    async def work(self, job: Job) -> int:
        argv, env = ["bash", "-c", job.experiment.command or ""], {**job.env, **job.grant.variables}
        try:
            return await job.container.execute(argv, job.stdout, job.stderr, stdin=[job.prompt.encode()], env=env)
        finally:
            job.transcript.say(job.stdout.text)
