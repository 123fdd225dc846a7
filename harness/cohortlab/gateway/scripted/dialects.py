"""How to load a skill, write a file and run a command with each agent's tools."""

from dataclasses import dataclass

from cohortlab.gateway.wires.base import Conversation, ToolCall


@dataclass(frozen=True)
class Dialect:
    """Each field is a tool's name, and then the names of its arguments."""

    skill: tuple[str, str]
    write: tuple[str, str, str]
    run: tuple[str, str]

    def load_skill(self, name: str) -> ToolCall:
        return _call(self.skill, name)

    def write_file(self, path: str, content: str) -> ToolCall:
        return _call(self.write, f"/workspace/{path}", content)

    def shell(self, command: str) -> ToolCall:
        return _call(self.run, command)


DIALECTS = (Dialect(("Skill", "skill"), ("Write", "file_path", "content"), ("Bash", "command")),)


def dialect_of(conversation: Conversation) -> Dialect | None:
    return next((dialect for dialect in DIALECTS if dialect.run[0] in conversation.tools), None)


def _call(tool: tuple[str, ...], *values: str) -> ToolCall:
    return ToolCall(tool[0], dict(zip(tool[1:], values, strict=True)))
