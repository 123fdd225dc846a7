"""Finding a skill in the list of skills that an agent shows its model."""

from collections.abc import Sequence

from cohortlab.agents import with_built_in
from cohortlab.agents.base import Agent
from cohortlab.agents.dialect import Entry
from cohortlab.lab.contexts import Context, Skill, words

OPENING = 30  # characters of a description, which agents cut to fit a budget


class Listing:
    """`text` is all that the agent itself tells the model, and `contexts` are those whose skills it may hold."""

    def __init__(self, text: str, contexts: Sequence[Context], agent: Agent | None = None) -> None:
        known = [skill for context in contexts for skill in context.listable]
        for instructions in (context.instructions.strip() for context in contexts if context.instructions):
            if not any(instructions in skill.description for skill in known):
                text = text.replace(instructions, "")  # they may quote a skill, or a whole list of them
        forms = dict.fromkeys(dialect.entries for each in with_built_in(agent) for dialect in each.dialects)
        self._entries = [entry for read in forms for entry in read(text, known)]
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
