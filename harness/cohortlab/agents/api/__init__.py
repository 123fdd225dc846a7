"""The model itself, called through its provider's SDK, with no coding agent around it."""

import contextlib
from typing import Any

from cohortlab.agents.api import blocks
from cohortlab.agents.api.chats import AnthropicChat, Chat, Cut, OpenAiChat, ToolRequest
from cohortlab.agents.api.tools import tools_for
from cohortlab.agents.base import Agent, Job
from cohortlab.agents.mcp_client import mcp_tools
from cohortlab.gateway.grant import PORT
from cohortlab.gateway.providers import provider_of
from cohortlab.gateway.serving import sdk_client
from cohortlab.gateway.wires.base import Conversation
from cohortlab.lab.models import Experiment
from cohortlab.sandbox.container import WORKSPACE, CommandFailed

WITH_TOOLS = "You are a software engineer. Do the user's task in /workspace with your tools, and then say what you did."


class Api(Agent):
    default_model = "claude-sonnet-5"
    supports = Agent.supports | {"effort", "tools"}
    skill_folders = (".agents/skills",)
    lists_context = True

    def provider(self, experiment: Experiment) -> str:
        return experiment.provider or provider_of(str(experiment.model))

    def is_main_request(self, conversation: Conversation) -> bool:
        return True

    async def work(self, job: Job) -> int:
        provider, hands_on = self.provider(job.experiment), bool(job.experiment.tools)
        async with (
            mcp_tools(job) as served,
            sdk_client(provider, job.access.acceptors[PORT], job.grant.token) as (sdk, client),
        ):
            tools = tools_for(job, served)
            prompt = job.prompt if hands_on else job.prompt + blocks.describe(job.start)
            kind = AnthropicChat if provider == "anthropic" else OpenAiChat
            try:
                reply = await _converse(job, sdk, kind(client, job.experiment, _system(job, hands_on), prompt, tools))
            except sdk.APIError as error:  # the gateway has recorded why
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


async def _converse(job: Job, sdk: Any, chat: Chat) -> str:
    """All that the model said. The gateway ends the loop if it does not."""
    said = []
    while True:
        text, requests = await _next_turn(job, sdk, chat)
        job.transcript.say(text)
        said.append(text)
        if not requests:
            return "\n".join(said)
        results = []
        for request in requests:
            tool = chat.tools.get(request.name)
            meaning = tool.meaning(request.arguments or {}) if tool else {}
            job.transcript.call(request.id, request.name, request.arguments or {}, **meaning)
            if tool and request.arguments is not None:
                output, failed = await tool.use(request.arguments)
            else:
                output, failed = "The arguments are not a JSON object." if tool else "There is no such tool.", True
            job.transcript.result(request.id, output, failed)
            results.append((request.id, output or "(no output)", failed))
        chat.add_results(results)


async def _next_turn(job: Job, sdk: Any, chat: Chat) -> tuple[str, list[ToolRequest]]:
    """After a cut stream it asks again. The gateway counts the tries, and ends the trial after too many."""
    import httpx2

    while True:
        try:
            return await chat.ask()
        except (Cut, httpx2.TransportError, sdk.APIConnectionError):
            pass
        except sdk.APIError as error:  # inside a stream, only the provider's own fault is worth another try
            if getattr(error, "status_code", 200) != 200 or not job.grant.ledger.calls[-1].fault:
                raise
