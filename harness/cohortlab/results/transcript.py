"""What an agent said and did, in one format for all agents: ATIF, which other tools read too."""

import datetime
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cohortlab.files import write_atomically
from cohortlab.results.records import Usage

MAX_TEXT = 2**20  # characters in one message or result
NO_RESULT = {"content": None, "extra": {"failed": False}}
MAX_TOTAL = 32 * 2**20  # past this, results and arguments are left out
SKILL_FILE = re.compile(r"skills/([\w.@+-]+)/SKILL\.md")
SKILL_REFERENCE = re.compile(r"/skills/([\w.-]+/(?!SKILL\.md)[\w./-]{1,100}\.md)")


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]
    result: str | None
    failed: bool
    command: str | None = None  # for a shell tool
    skill: str | None = None  # for a tool that loads a skill
    mcp: str | None = None  # `server/tool`
    url: str | None = None  # for a tool that fetches a page


class Transcript:
    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self._steps: list[dict[str, Any]] = document["steps"]
        self._open: dict[str, dict[str, Any]] = {}
        self._size = 0

    @classmethod
    def begin(cls, session: str, agent: str, version: str | None, model: str | None, prompt: str) -> Self:
        about = {"name": agent, "version": version or "unknown", "model_name": model}
        transcript = cls({"schema_version": "ATIF-v1.8", "session_id": session, "agent": about, "steps": []})
        transcript._add("user", prompt)
        return transcript

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(json.loads(path.read_bytes()))

    def save(self, path: Path, usage: Usage) -> None:
        self.document["final_metrics"] = {
            "total_prompt_tokens": usage.input_tokens,
            "total_completion_tokens": usage.output_tokens,
            "total_cached_tokens": usage.cache_read_tokens,
            "total_cost_usd": usage.cost_usd,
            "total_steps": len(self._steps),
        }
        write_atomically(path, json.dumps(self.document, indent=1, ensure_ascii=False))

    def say(self, text: str, continues: bool = False) -> None:
        """With `continues`, the text joins the last step if that is a message too."""
        last = self._steps[-1]
        if continues and last["source"] == "agent" and 0 < len(last["message"]) < MAX_TEXT:
            last["message"] += self._bounded(text, always=True)
        elif text.strip():
            self._add("agent", self._bounded(text, always=True))

    def awaits(self, call_id: str) -> bool:
        """Whether this call has been noted, and its result has not."""
        return call_id in self._open

    def call(self, call_id: str, name: str, arguments: dict[str, Any], **meaning: str | None) -> None:
        """`meaning` gives the fields of ToolUse that say what the call does, whatever this agent names its tools."""
        if not self._fits(len(str(arguments))):
            arguments = {}
        extra = {key: self._bounded(str(value), always=True) for key, value in meaning.items() if value is not None}
        call = {"tool_call_id": str(call_id), "function_name": str(name), "arguments": dict(arguments), "extra": extra}
        self._open[str(call_id)] = self._add("agent", "", tool_calls=[call])

    def result(self, call_id: str, content: str, failed: bool = False) -> None:
        if step := self._open.pop(str(call_id), None):
            result = {"source_call_id": str(call_id), "content": self._bounded(content), "extra": {"failed": failed}}
            step["observation"] = {"results": [result]}

    @property
    def prompt(self) -> str:
        return str(self._steps[0]["message"])

    @property
    def reply(self) -> str:
        """The agent's last message."""
        return next((step["message"] for step in reversed(self._steps[1:]) if step["message"]), "")

    @property
    def tool_calls(self) -> list[ToolUse]:
        uses = []
        for step in self._steps:
            for call in step.get("tool_calls", ()):
                (result,) = step.get("observation", {}).get("results") or [NO_RESULT]
                name, arguments = call["function_name"], call["arguments"]
                uses.append(ToolUse(name, arguments, result["content"], **result["extra"], **call["extra"]))
        return uses

    @property
    def commands(self) -> list[str]:
        return [use.command for use in self.tool_calls if use.command]

    @property
    def skills_loaded(self) -> set[str]:
        """Through a skill tool, or by reading the file."""
        worked = [use for use in self.tool_calls if not use.failed]
        read = {name for use in worked for name in SKILL_FILE.findall(str(use.arguments))}
        return read | {use.skill.rpartition(":")[2] for use in worked if use.skill}

    @property
    def mcp_tools_called(self) -> set[str]:
        return {use.mcp[:200] for use in self.tool_calls if use.mcp}

    def docs_read(self, docs_tools: Collection[str]) -> set[str]:
        """Documentation tools that answered, pages that were fetched, and skills' further files."""
        worked = [use for use in self.tool_calls if not use.failed and use.result]
        found = {use.mcp for use in worked if use.mcp and use.mcp in docs_tools}
        found |= {use.url.partition("?")[0][:200] for use in worked if use.url}
        return found | {path for use in worked for path in SKILL_REFERENCE.findall(str(use.arguments))}

    def mark_truncated(self) -> None:
        self.document["extra"] = {"truncated": True}

    def _add(self, source: str, message: str, **fields: object) -> dict[str, Any]:
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        step = {"step_id": len(self._steps) + 1, "timestamp": now, "source": source, "message": message, **fields}
        if self._size < 2 * MAX_TOTAL:
            self._size += 200
            self._steps.append(step)
        return step

    def _fits(self, size: int) -> bool:
        if fits := self._size + size <= MAX_TOTAL:
            self._size += size
        else:
            self.mark_truncated()
        return fits

    def _bounded(self, text: str, always: bool = False) -> str:
        text = text.encode(errors="replace").decode()  # JSON can hold half a character, which could not be sent on
        if len(text) > MAX_TEXT:
            self.mark_truncated()
            text = f"{text[: MAX_TEXT // 2]}\n[cut]\n{text[-MAX_TEXT // 2 :]}"
        if always:
            self._size += len(text)
        return text if always or self._fits(len(text)) else "[cut]"
