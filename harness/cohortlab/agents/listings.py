"""Finding a skill in the list of skills that an agent shows its model."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cohortlab.environments.recipes import AGENT_PREFIX
from cohortlab.lab.contexts import Context, Skill, words

OPENING = 30  # characters of a description, which agents cut to fit a budget
CLAUDE_CODE = re.compile(
    r"^(?:The following skills are available for use with the Skill tool|Available agent types for the Agent tool):\n"
    r"(.*?)(?:^</system-reminder>|\Z)",
    re.DOTALL | re.MULTILINE,
)
CLAUDE_CODE_ENTRY = re.compile(r"^- (\S+?)(?:: (.*))?$", re.MULTILINE)
FIRST_BUNDLED = ("dataviz", "update-config")  # Claude Code lists its own skills last, with no other mark
CODEX = re.compile(r"<skills_instructions>(.*?)</skills_instructions>", re.DOTALL)
CODEX_ENTRY = re.compile(r"^- (.+?)(?:: (.*?))? ?\(file: ([^()]+)\)$", re.MULTILINE)
CODEX_BUNDLED_ROOT = re.compile(r"^- `(\w+)` = `.*/\.system`$", re.MULTILINE)
XML_ENTRY = re.compile(  # OpenCode and Gemini, which do not escape a description
    r"<name>([^<]*)</name>\s*<description>((?:(?!<name>[^<]*</name>\s*<description>).)*?)</description>"
    r"\s*<location>([^<]*)</location>",
    re.DOTALL,
)


class Entry(NamedTuple):
    name: str  # by which the model asks for it
    description: str  # empty if the name stands alone
    bundled: bool = False  # it comes with the agent


class Listing:
    """`text` is all that the agent itself tells the model, and `contexts` are those whose skills it may hold."""

    def __init__(self, text: str, contexts: Sequence[Context]) -> None:
        known = [skill for context in contexts for skill in context.listable]
        for instructions in (context.instructions.strip() for context in contexts if context.instructions):
            if not any(instructions in skill.description for skill in known):
                text = text.replace(instructions, "")  # they may quote a skill, or a whole list of them
        self._entries = [*_of_claude_code(text, known), *_of_codex(text), *_of_xml(text)]
        for entry in self._entries:  # a plugin's entry would also read as that of its skill alone
            text = text.replace(entry.description, "", 1)
        self._rest = text

    def entry_of(self, skill: Skill) -> Entry | None:
        """Outside a list whose form is known here, only its description tells an entry from a mention."""
        if not any(entry.name in skill.names for entry in self._entries):
            listed = skill.own_name in self._rest and skill.is_listed_in(self._rest)
            return Entry(skill.name, skill.description) if listed else None
        for entry in self.named_like(skill):
            if _agree(entry.description, skill.description):
                return entry
            if _agree(entry.description, skill.body):  # Claude Code's stand-in for frontmatter that it cannot read
                return Entry(entry.name, "")
        return None

    def named_like(self, skill: Skill) -> list[Entry]:
        return [entry for entry in self._entries if not entry.bundled and entry.name in skill.names]


def _agree(shown: str, whole: str) -> bool:
    one, other = words(shown)[:OPENING], words(whole)[:OPENING]
    return other.startswith(one) or (bool(other) and one.startswith(other))


def _of_claude_code(text: str, known: Sequence[Skill]) -> Iterator[Entry]:
    for block in CLAUDE_CODE.findall(text):
        position, bundled = 0, False
        while match := CLAUDE_CODE_ENTRY.search(block, position):
            name, position = match[1], match.end()
            # A description keeps its line breaks, so one of its lines can look like an entry.
            for skill in known:
                if match[2] and name in skill.names:
                    position = max(position, _end_of(skill.description, block, match.start(2)))
            description = block[match.start(2) : position] if match[2] else ""
            if name in FIRST_BUNDLED and description:
                shown = description.removesuffix("…")
                own = (skill.description for skill in known if name in skill.names)
                bundled |= not any(each.startswith(shown) or shown.startswith(each) for each in own)
            yield Entry(name, description, bundled)


def _end_of(description: str, text: str, start: int) -> int:
    """Where the text stops following the description."""
    differences = (at for at, letter in enumerate(description, start) if text[at : at + 1] != letter)
    return next(differences, start + len(description))


def _of_codex(text: str) -> Iterator[Entry]:
    for block in CODEX.findall(text):
        roots = CODEX_BUNDLED_ROOT.findall(block)
        for name, description, path in CODEX_ENTRY.findall(block):
            yield Entry(name, description, "/.system/" in path or path.partition("/")[0] in roots)


def _of_xml(text: str) -> Iterator[Entry]:
    for name, description, place in XML_ENTRY.findall(text):
        yield Entry(html.unescape(name), description, place.startswith(f"{AGENT_PREFIX}/") or "/" not in place)
