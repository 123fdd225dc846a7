"""What an agent is given beside the prompt."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cohortlab.files import File, Tree, digest, under
from cohortlab.lab.models import McpServer

PLACEHOLDER = re.compile(r"\$\w+|\$\{\w+\}|!`[^`]*`|```!.*?```", re.DOTALL)  # Claude Code fills these in on loading


@dataclass(frozen=True)
class Skill:
    """A SKILL.md and the files beside it."""

    name: str
    description: str
    body: str
    files: Tree = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)  # its frontmatter

    @property
    def own_name(self) -> str:
        """Without its plugin's."""
        return self.name.rpartition(":")[2]

    @cached_property
    def names(self) -> set[str]:
        """Some agents call it by its folder, and some by the name in its frontmatter."""
        plugin, given = self.name.removesuffix(self.own_name), str(self.fields.get("name") or self.own_name)
        return {self.name, plugin + given, plugin + given.replace(":", "-")}

    def is_called_for(self, prompt: str) -> bool:
        """With `/name` or `$name`, an agent puts the skill's text in its first request."""
        return any(re.search(rf"(?<!\S)[/$]{re.escape(name)}(?![\w-])", prompt) for name in self.names)

    def is_loaded_in(self, text: str) -> bool:
        return is_quoted(max(PLACEHOLDER.split(self.body[:2000]), key=len), text)

    def is_listed_in(self, listings: str) -> bool:
        """Whether its entry is there: its name, closely followed by the start of its description."""
        name, opening = re.escape(words(self.name)), re.escape(words(self.description)[:30])
        return bool(re.search(rf"\b{name} (\w+ ){{0,4}}{opening}", words(listings)))


@dataclass(frozen=True)
class Plugin:
    name: str
    files: Tree
    skills: tuple[Skill, ...]  # each named `plugin:skill`; commands and subagents are listed in the same way
    helpers: tuple[Skill, ...]
    servers: tuple[str, ...]


@dataclass(frozen=True)
class Server:
    name: str
    config: McpServer
    files: Tree
    locks: tuple[Tree, ...] = ()


@dataclass(frozen=True, eq=False)
class Context:
    name: str
    skills: tuple[Skill, ...] = ()
    servers: tuple[Server, ...] = ()
    plugins: tuple[Plugin, ...] = ()
    instructions: str | None = None

    @property
    def all_skills(self) -> list[Skill]:
        return [*self.skills, *(skill for plugin in self.plugins for skill in plugin.skills)]

    @property
    def listable(self) -> list[Skill]:
        """All that an agent may list as it does a skill."""
        return [*self.all_skills, *(helper for plugin in self.plugins for helper in plugin.helpers)]

    @property
    def server_names(self) -> list[str]:
        """Of its MCP servers and its plugins', as an agent names them."""
        of_plugins = (f"plugin_{plugin.name}_{server}" for plugin in self.plugins for server in plugin.servers)
        return [*(server.name for server in self.servers), *of_plugins]

    @cached_property
    def skill_files(self) -> Tree:
        """All skills' files, by `<skill>/<path>`."""
        return {path: file for skill in self.skills for path, file in under(skill.name, skill.files).items()}

    @cached_property
    def files(self) -> Tree:
        files = under("skills", self.skill_files)
        for plugin in self.plugins:
            files |= under(f"plugins/{plugin.name}", plugin.files)
        for server in self.servers:
            files |= under(f"mcp/{server.name}", server.files)
        return files if self.instructions is None else {**files, "instructions.md": File(self.instructions.encode())}

    @cached_property
    def parts(self) -> dict[str, str]:
        """A hash for each thing in it. A server's headers stay out, since they may hold a secret."""
        parts = {f"skill:{skill.name}": digest(skill.files) for skill in self.skills}
        parts |= {f"plugin:{plugin.name}": digest(plugin.files) for plugin in self.plugins}
        for server in self.servers:
            settings = server.config.model_dump(include={"command", "env", "url"}, exclude_defaults=True)
            parts[f"mcp:{server.name}"] = digest(settings, server.files, server.locks)
        return parts if self.instructions is None else {**parts, "instructions": digest(self.instructions)}

    @property
    def hash(self) -> str:
        return digest(self.parts)


def words(text: str) -> str:
    """Text without the punctuation, markup and line breaks that each agent adds in its own way."""
    return " ".join(re.findall(r"\w+", html.unescape(text)))


def is_quoted(original: str, text: str) -> bool:
    """Whether `text` holds the start of `original`. An empty original is never quoted."""
    return bool(opening := words(original)[:200]) and opening in words(text)
