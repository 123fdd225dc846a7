"""What an agent is given beside the prompt."""

import html
import json
import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cohortlab.errors import LabError
from cohortlab.files import File, Tree, decode, digest, subtree, under
from cohortlab.lab.models import McpServer
from cohortlab.lab.parsing import split_frontmatter


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    files: Tree = field(default_factory=dict)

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


def read_skill(where: str, files: Tree, default_name: str) -> Skill:
    if "SKILL.md" not in files or files["SKILL.md"].link:
        raise LabError(f"{where}: a skill needs a SKILL.md that is a plain file.")
    path = f"{where}/SKILL.md"
    text = decode(path, files["SKILL.md"].data).lstrip()
    fields, body = split_frontmatter(path, text)
    name, description = str(fields.get("name", default_name)), fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise LabError(f"{path}: the frontmatter needs a `description`, which is how an agent chooses a skill.")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise LabError(f"{path}: name: '{name}' cannot be a folder's name. Use letters, digits and hyphens.")
    # Agents get the cleaned text: with a BOM or a blank first line, some would not see the frontmatter.
    return Skill(name, description.strip(), body.strip(), {**files, "SKILL.md": File(text.encode())})


def read_plugins(where: str, files: Tree, default_name: str) -> list[Plugin]:
    """One Claude Code plugin, or those that a marketplace holds in its own folders."""
    market = _read_json(where, files, ".claude-plugin/marketplace.json")
    if ".claude-plugin/plugin.json" in files or not market:
        if ".claude-plugin/plugin.json" not in files:
            raise LabError(f"{where}: has neither .claude-plugin/plugin.json nor .claude-plugin/marketplace.json.")
        return [_read_plugin(where, files, default_name)]
    plugins = []
    for entry in market.get("plugins") or [{}]:
        if not isinstance(entry, dict) or not isinstance(source := entry.get("source"), str):
            raise LabError(f"{where}: a marketplace's plugins must be folders in it. Declare others under [plugins].")
        inside = subtree(files, posixpath.join(market.get("metadata", {}).get("pluginRoot", "."), source))
        manifest = {key: value for key, value in entry.items() if key not in ("source", "strict", "category", "tags")}
        inside.setdefault(".claude-plugin/plugin.json", File(json.dumps(manifest).encode()))
        plugins.append(_read_plugin(f"{where}/{source}", inside, str(entry.get("name"))))
    return plugins


def _read_plugin(where: str, files: Tree, default_name: str) -> Plugin:
    manifest = _read_json(where, files, ".claude-plugin/plugin.json")
    if not re.fullmatch(r"\w[\w.-]*", name := str(manifest.get("name", default_name))):
        raise LabError(f"{where}: '{name}' cannot be a plugin's name. Use letters, digits and hyphens.")
    listed: dict[str, list[Skill]] = {"skills": [], "helpers": []}
    for path, file in files.items():
        if match := re.fullmatch(r"skills/([^/]+)/SKILL\.md|(?:commands|agents)/([^/]+)\.md", path):
            fields, body = split_frontmatter(f"{where}/{path}", decode(f"{where}/{path}", file.data))
            if fields.get("description") and not fields.get("disable-model-invocation"):
                own = match[1] or (fields.get("name") if path.startswith("agents/") else None) or match[2]
                listed["skills" if match[1] else "helpers"].append(
                    Skill(f"{name}:{own}", str(fields["description"]), body)
                )
    declared = _read_json(where, files, ".mcp.json")
    inline = manifest.get("mcpServers")
    servers = [*declared.get("mcpServers", declared), *(inline if isinstance(inline, dict) else ())]
    return Plugin(name, files, tuple(listed["skills"]), tuple(listed["helpers"]), tuple(servers))


def _read_json(where: str, files: Tree, path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(files[path].data)) if path in files else {}
    except (ValueError, TypeError) as error:
        raise LabError(f"{where}/{path}: is not a JSON object: {error}") from None
