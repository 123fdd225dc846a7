"""What the scripted model does. It knows the eval and the suite's skills, and never the arm.

It loads whatever the request offers, and gives the right answer only once that content has come back to it. So a
working lab shows a lift from 0 to 100 points, and a context that does not arrive, or arrives empty, shows none.
"""

import base64
import shlex
from collections.abc import Generator, Sequence
from dataclasses import dataclass

from cohortlab.gateway.scripted.dialects import Dialect, dialect_of
from cohortlab.gateway.wires.base import Conversation, Exchange, ToolCall
from cohortlab.lab.contexts import Skill
from cohortlab.lab.evals import Answer, Eval

NOTICE = "This is a rehearsal by a scripted model."
Steps = Generator[ToolCall, Exchange, str]


@dataclass(frozen=True)
class Script:
    eval: Eval
    skills: Sequence[Skill]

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

    def _steps(self, conversation: Conversation) -> Steps:
        dialect = dialect_of(conversation)
        listings = conversation.listings(self.eval.prompt)
        informed = False
        for name in dict.fromkeys(skill.name for skill in self.skills if skill.is_listed_in(listings)):
            if dialect:
                came_back = (yield dialect.load_skill(name)).result
                informed |= any(skill.is_quoted_in(came_back) for skill in self.skills if skill.name == name)
        answers = self.eval.right_answers if informed else self.eval.wrong_answers
        answer = answers[0] if answers else Answer("nothing", {})
        if dialect:
            yield from self._write(dialect, answer)
        return f"{answer.reply}\n\n{NOTICE}".strip()

    def _write(self, dialect: Dialect, answer: Answer) -> Generator[ToolCall, Exchange, None]:
        for path, file in answer.files.items():
            # File tools take text alone, and some refuse to replace a file that has not been read.
            if file.data.isascii() and file.data and not (file.link or file.executable or path in self.eval.start):
                yield dialect.write_file(path, file.data.decode())
                continue
            target, encoded = shlex.quote(path), base64.b64encode(file.data).decode()
            folder = f'mkdir -p "$(dirname {target})"'
            if file.link:
                yield dialect.shell(f"{folder} && ln -sf {shlex.quote(file.data.decode())} {target}")
                continue
            for start in range(0, max(len(encoded), 1), 60_000):  # an argument holds 128 KB at most
                part = f"echo '{encoded[start : start + 60_000]}' | base64 -d {'>>' if start else '>'} {target}"
                yield dialect.shell(f"{folder} && {part} && chmod {'+' if file.executable else '-'}x {target}")
        yield dialect.shell(answer.script or "ls")
