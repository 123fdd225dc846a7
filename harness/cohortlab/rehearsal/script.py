"""What the scripted model does. It knows the eval and what any context may hold, and never the arm.

It loads whatever the request offers, and gives the right answer only once that content has come back to it. So a
working lab shows a lift from 0 to 100 points, and a context that does not arrive, or arrives empty, shows none.
"""

import base64
import re
import shlex
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from cohortlab.agents import with_built_in
from cohortlab.agents.api.blocks import render
from cohortlab.agents.base import Agent
from cohortlab.agents.dialect import Dialect
from cohortlab.agents.listings import Listing
from cohortlab.files import File
from cohortlab.gateway.wires.base import Conversation, Exchange, ToolCall
from cohortlab.lab.contexts import Context, Skill, is_quoted
from cohortlab.lab.evals import Answer, Eval

NOTICE = "This is a rehearsal by a scripted model."
MIN_DOCS_LENGTH = 200
MAX_SKILLS = 40  # each takes a turn, and the answer needs some too
MAX_ARGUMENT = 60_000


@dataclass(frozen=True)
class Script:
    eval: Eval
    contexts: Sequence[Context]  # all those of the run
    agent: Agent | None = None  # it may bring a dialect of its own

    @property
    def _skills(self) -> list[Skill]:
        return [skill for context in self.contexts for skill in context.all_skills]

    def next_turn(self, conversation: Conversation) -> str | ToolCall:
        """The script keeps no state: it is replayed against the exchanges that the request holds."""
        steps = self._steps(conversation)
        try:
            call = next(steps)
            for exchange in conversation.exchanges.values():
                call = steps.send(exchange)
        except StopIteration as end:
            return str(end.value)
        return call

    def _steps(self, conversation: Conversation) -> Generator[ToolCall, Exchange, str]:
        prompt, opening = self.eval.prompt, conversation.opening
        forks = (skill for skill in self._skills if skill.fields.get("context") == "fork")
        forked = [skill.body for skill in forks if skill.is_loaded_in(opening)]
        if forked and not is_quoted(prompt[-100:], opening):  # a subagent, whose whole task is the skill
            return "\n\n".join(forked)
        kinds = [kind for each in with_built_in(self.agent) for kind in each.dialects]
        spoken = next((kind for kind in kinds if kind.run[0] in conversation.tools), Dialect)
        dialect = spoken(conversation, conversation.listings(prompt))
        informed = yield from self._study(dialect)
        informed |= any(skill.is_called_for(prompt) and skill.is_loaded_in(opening) for skill in self._skills)
        answers = self.eval.right_answers if informed else self.eval.wrong_answers
        answer = answers[0] if answers else Answer("nothing", {})
        blocks = []
        for path, file in answer.files.items():
            # File tools take text alone, and some refuse to replace a file that has not been read.
            plain = file.data.isascii() and file.data and not (file.link or file.executable or path in self.eval.start)
            if dialect.can_write and (plain or not dialect.can_run):
                yield dialect.write_file(path, file.data.decode(errors="replace"))
            elif dialect.can_run:
                for command in _commands_to_write(path, file):
                    yield dialect.shell(command)
            else:
                blocks.append(render(path, file.data.decode(errors="replace")))
        for call in answer.calls:
            yield from dialect.call_mcp(call.server, call.tool, call.arguments)
        if dialect.can_run:
            yield dialect.shell(answer.script or "ls")
        return "\n\n".join(filter(None, [*blocks, answer.reply.strip(), NOTICE]))

    def _study(self, dialect: Dialect) -> Generator[ToolCall, Exchange, bool]:
        """Whether any context's content came back."""
        informed = any(is_quoted(context.instructions or "", dialect.listings) for context in self.contexts)
        listing = Listing(dialect.listings, self.contexts, self.agent)
        listed: dict[str, list[Skill]] = {}
        for skill in self._skills:
            if entry := listing.entry_of(skill):
                listed.setdefault(entry.name, []).append(skill)
        # Trials of one eval share a script, so its steps must not depend on which of them named the contexts last.
        for name, skills in sorted(listed.items(), key=lambda item: item[0])[:MAX_SKILLS]:
            came_back = (yield dialect.load_skill(name, skills[0].name)).result
            informed |= any(skill.is_loaded_in(came_back) for skill in skills)
        servers = [server for context in self.contexts for server in context.servers]
        for server, tool in sorted({(each.name, name) for each in servers for name in each.config.docs}):
            if (found := (yield from dialect.call_mcp(server, tool, self.eval.prompt[:500]))) and not found.failed:
                informed |= len(found.result) >= MIN_DOCS_LENGTH and not re.match(
                    r"\W*(MCP )?error", found.result, re.I
                )
        return informed


def _commands_to_write(path: str, file: File) -> Iterator[str]:
    target, encoded = shlex.quote(f"./{path}"), base64.b64encode(file.data).decode()
    folder = f"mkdir -p {shlex.quote('./' + path.rpartition('/')[0])}"
    if file.link:
        yield f"{folder} && ln -sf -- {shlex.quote(file.data.decode())} {target}"
        return
    for start in range(0, max(len(encoded), 1), MAX_ARGUMENT):
        part = f"echo '{encoded[start : start + MAX_ARGUMENT]}' | base64 -d {'>>' if start else '>'} {target}"
        yield f"{folder} && {part} && chmod {'+' if file.executable else '-'}x {target}"
