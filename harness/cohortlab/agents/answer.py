"""One of the eval's own answers as the agent. The canary runs on it."""

from collections.abc import Sequence

from cohortlab.agents.base import Agent, Job
from cohortlab.agents.mcp_client import mcp_tools
from cohortlab.lab.models import McpCall
from cohortlab.sandbox.container import WORKSPACE


class StoredAnswer(Agent):
    supports = Agent.supports | {"plugins"}
    plays_answers = True

    async def work(self, job: Job) -> int:
        if not (answer := job.answer):
            return 0
        code = 0
        await job.container.put(answer.files, WORKSPACE)
        if answer.calls:
            await _replay(job, answer.calls)
        if answer.script:
            job.transcript.call("solve", "shell", {"command": answer.script}, command=answer.script)
            code = await job.container.execute(["bash", "-c", answer.script], job.stdout, job.stderr, env=job.env)
            job.transcript.result("solve", job.stdout.text + job.stderr.text, failed=code != 0)
        job.transcript.say(answer.reply)
        return code


async def _replay(job: Job, calls: Sequence[McpCall]) -> None:
    async with mcp_tools(job) as served:
        tools = {(tool.server, tool.name): tool for tool in served}
        for number, call in enumerate(calls):
            job.transcript.call(f"call-{number}", call.tool, call.arguments, mcp=f"{call.server}/{call.tool}")
            tool = tools.get((call.server, call.tool))
            result = await tool.call(call.arguments) if tool else ("The server has no such tool.", True)
            job.transcript.result(f"call-{number}", *result)
