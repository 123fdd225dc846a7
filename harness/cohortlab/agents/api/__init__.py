"""The model itself, called through its provider's SDK, with no coding agent around it."""

import contextlib
from collections.abc import Mapping

from cohortlab.agents.api import blocks
from cohortlab.agents.api.tools import Tool, tools_for
from cohortlab.agents.base import Agent, Job
from cohortlab.agents.mcp_client import mcp_tools
from cohortlab.gateway.chats import open_chat
from cohortlab.gateway.chats.anthropic import MAX_OUTPUT_TOKENS
from cohortlab.gateway.chats.base import Chat, Opening, Refused
from cohortlab.gateway.grant import PORT
from cohortlab.gateway.providers import chosen_provider
from cohortlab.gateway.wires.base import Conversation
from cohortlab.lab.models import Experiment
from cohortlab.sandbox.container import WORKSPACE, CommandFailed

WITH_TOOLS = "You are a software engineer. Do the user's task in /workspace with your tools, and then say what you did."


class Api(Agent):
    default_model = "claude-sonnet-5"
    supports = Agent.supports | {"effort", "tools", "protocol", "providers"}
    skill_folders = (".agents/skills",)
    lists_context = True

    def provider(self, experiment: Experiment) -> str:
        return chosen_provider(experiment)

    def output_limit(self, experiment: Experiment) -> int | None:
        return MAX_OUTPUT_TOKENS if self.provider(experiment) == "anthropic" else None

    def is_main_request(self, conversation: Conversation) -> bool:
        return True

    async def work(self, job: Job) -> int:
        hands_on = bool(job.experiment.tools)
        async with mcp_tools(job) as served:
            tools = tools_for(job, served)
            prompt = job.prompt if hands_on else job.prompt + blocks.describe(job.start)
            offered = {name: {"description": t.description, "parameters": t.parameters} for name, t in tools.items()}
            opening = Opening(_system(job, hands_on), prompt, offered)
            try:
                async with open_chat(job.access.acceptors[PORT], job.grant, opening) as chat:
                    reply = await _converse(job, chat, tools)
            except Refused as error:  # the gateway has recorded why
                job.stderr(str(error).encode())
                return 1
        if not hands_on:
            with contextlib.suppress(CommandFailed):  # a path that is both a file and a folder: the rest is graded
                await job.container.put(blocks.files_in(reply), WORKSPACE)
        return 0


def _system(job: Job, hands_on: bool) -> str:
    parts = [WITH_TOOLS if hands_on else blocks.INSTRUCTIONS, job.context.instructions]
    if skills := job.context.skills:
        entries = "\n".join(f"- {skill.name}: {' '.join(skill.description.split())}" for skill in skills)
        parts.append(f"These skills can be read with load_skill. Read any that bears on the task first.\n{entries}")
    return "\n\n".join(filter(None, parts))


async def _converse(job: Job, chat: Chat, tools: Mapping[str, Tool]) -> str:
    """All that the model said. The gateway ends the loop if it does not."""
    said = []
    while True:
        reply = await chat.ask()
        job.transcript.say(reply.text)
        said.append(reply.text)
        if not reply.requests:
            return "\n".join(said)
        results = []
        for request in reply.requests:
            tool = tools.get(request.name)
            meaning = tool.meaning(request.arguments or {}) if tool else {}
            job.transcript.call(request.id, request.name, request.arguments or {}, **meaning)
            if tool and request.arguments is not None:
                output, failed = await tool.use(request.arguments)
            else:
                output, failed = "The arguments are not a JSON object." if tool else "There is no such tool.", True
            job.transcript.result(request.id, output, failed)
            results.append((request, output or "(no output)", failed))
        chat.add_results(results)
