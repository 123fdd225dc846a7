"""Reading a Claude Code plugin, or a marketplace of them."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from cohortlab.errors import LabError
from cohortlab.files import File, Tree, decode
from cohortlab.lab.contexts import Plugin, Skill
from cohortlab.lab.links import cut_out, followed
from cohortlab.lab.skills import FOLDER_NAME, split_leniently

MANIFEST, MARKETPLACE = ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"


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
