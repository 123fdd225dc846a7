"""One of the eval's own answers as the agent. The canary runs on it."""

from cohortlab.agents.base import Agent, Job
from cohortlab.sandbox.container import WORKSPACE


class StoredAnswer(Agent):
    supports = Agent.supports | {"plugins"}

    async def work(self, job: Job) -> int:
        if not (answer := job.answer):
            return 0
        code = 0
        await job.container.put(answer.files, WORKSPACE)
        if answer.script:
            job.transcript.call("solve", "shell", {"command": answer.script}, command=answer.script)
            code = await job.container.execute(["bash", "-c", answer.script], job.stdout, job.stderr, env=job.env)
            job.transcript.result("solve", job.stdout.text + job.stderr.text, failed=code != 0)
        job.transcript.say(answer.reply)
        return code
