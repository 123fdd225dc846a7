"""Reading a skill, or a Claude Code plugin or marketplace, as leniently as the agents do."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from cohortlab.errors import LabError
from cohortlab.files import File, Tree, decode
from cohortlab.lab.contexts import Plugin, Skill
from cohortlab.lab.links import cut_out, followed
from cohortlab.lab.parsing import FRONTMATTER, split_frontmatter

FOLDER_NAME = re.compile(r"\w[\w.-]*")
MANIFEST, MARKETPLACE = ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"


def read_skill(where: str, files: Tree, default_name: str) -> Skill:
    if not (main := followed(files).get("SKILL.md")):
        raise LabError(f"{where}: a skill needs a SKILL.md that is a plain file, or a link to one in its repository.")
    path = f"{where}/SKILL.md"
    text = decode(path, main.data).lstrip()
    fields, body = split_leniently(path, text)
    given, description = str(fields.get("name") or default_name), fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise LabError(f"{path}: the frontmatter needs a `description`, which is how an agent chooses a skill.")
    name = re.sub(r"[ :]+", "-", given).lower() if re.search("[ :]", given) else given
    if not FOLDER_NAME.fullmatch(name):
        raise LabError(f"{path}: name: '{given}' cannot be a folder's name. Use letters, digits and hyphens.")
    # Agents get the cleaned text: with a BOM or a blank first line, some would not see the frontmatter.
    return Skill(name, description.strip(), body.strip(), {**files, "SKILL.md": File(text.encode())}, fields)


def split_leniently(path: str, text: str) -> tuple[dict[str, Any], str]:
    """Published skills hold values that YAML refuses, such as `Use when: ...`. Agents take those as text."""
    try:
        return split_frontmatter(path, text)
    except LabError:
        if not (match := FRONTMATTER.match(text)):
            raise
    fields: dict[str, Any] = {}
    for entry in re.finditer(r"^([\w-]+):(.*(?:\n(?![\w-]+:).*)*)", match[1], re.MULTILINE):
        try:
            fields |= split_frontmatter(path, f"---\n{entry[0]}\n---")[0]
        except LabError:
            fields[entry[1]] = " ".join(entry[2].split())
    return fields, text[match.end() :]


def read_plugins(where: str, files: Tree, default_name: str) -> list[Plugin]:
    """One plugin, or those that a marketplace holds in its own folders."""
    market = _read_json(where, files, MARKETPLACE)
    if MANIFEST in files:
        return [_read_plugin(where, files, default_name)]
    if not market:
        raise LabError(f"{where}: has neither {MANIFEST} nor {MARKETPLACE}.")
    plugins = []
    for entry in market.get("plugins") or [{}]:
        if not isinstance(entry, dict) or not isinstance(source := entry.get("source"), str):
            raise LabError(f"{where}: a marketplace's plugins must be folders in it. Declare others under [plugins].")
        folder = posixpath.normpath(posixpath.join(market.get("metadata", {}).get("pluginRoot", "."), source))
        inside = cut_out(files, folder)
        if folder == "." and (own := _paths(entry, "skills")) and own != ["."]:  # the others belong to other entries
            for path in set(_skills_in(inside, ["skills"])) - set(_skills_in(inside, own)):
                del inside[path]
        manifest = {key: value for key, value in entry.items() if key not in ("source", "strict", "category", "tags")}
        inside.setdefault(MANIFEST, File(json.dumps(manifest).encode()))
        # A marketplace may keep a plugin's old names as further entries.
        if (plugin := _read_plugin(f"{where}/{source}", inside, str(entry.get("name")))) not in plugins:
            plugins.append(plugin)
    return plugins


def _read_plugin(where: str, files: Tree, default_name: str) -> Plugin:
    found = followed(files)
    manifest = _read_json(where, found, MANIFEST)
    if not FOLDER_NAME.fullmatch(name := str(manifest.get("name", default_name))):
        raise LabError(f"{where}: '{name}' cannot be a plugin's name. Use letters, digits and hyphens.")

    def listed(kind: str, paths: Iterator[str]) -> Iterator[Skill]:
        for path in paths:
            fields, body = split_leniently(f"{where}/{path}", decode(f"{where}/{path}", found[path].data))
            own = posixpath.basename(posixpath.dirname(path) if kind == "skills" else path.removesuffix(".md"))
            if kind == "agents" or not own:
                own = fields.get("name") or own or name
            if description := fields.get("description"):
                yield Skill(f"{name}:{own}", str(description).strip(), body, fields=fields)

    # A manifest's skills add to the usual folder, while its commands and agents take that folder's place.
    skills = listed("skills", _skills_in(found, ["skills", *_paths(manifest, "skills")]))
    helpers = [
        helper
        for kind in ("commands", "agents")
        for helper in listed(kind, _pages_in(found, _paths(manifest, kind) if kind in manifest else [kind]))
    ]
    declared = _read_json(where, found, ".mcp.json")
    inline = manifest.get("mcpServers")
    servers = [*declared.get("mcpServers", declared), *(inline if isinstance(inline, dict) else ())]
    return Plugin(name, files, tuple(skills), tuple(helpers), tuple(servers))


def _paths(manifest: dict[str, Any], key: str) -> list[str]:
    given = manifest.get(key)
    return [
        posixpath.normpath(each) for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)
    ]


def _skills_in(files: Tree, folders: list[str]) -> Iterator[str]:
    """Each folder is a skill, or holds skills."""
    prefixes = [f"{folder}/".removeprefix("./") for folder in folders]
    either = "|".join(re.escape(each) + ("" if f"{each}SKILL.md" in files else "[^/]+/") for each in prefixes)
    return filter(re.compile(rf"({either})SKILL\.md").fullmatch, files)


def _pages_in(files: Tree, paths: list[str]) -> Iterator[str]:
    """Each path is a Markdown file, or holds some."""
    return (name for name in files if name.endswith(".md") and (name in paths or posixpath.dirname(name) in paths))


def _read_json(where: str, files: Tree, path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(files[path].data)) if path in files else {}
    except (ValueError, TypeError) as error:
        raise LabError(f"{where}/{path}: is not a JSON object: {error}") from None
