"""Gathering a context's files from where its suite says that they are."""

import posixpath
from collections.abc import Mapping

from cohortlab.environments import git
from cohortlab.environments.builder import Builder
from cohortlab.environments.layers import image_files
from cohortlab.errors import LabError
from cohortlab.files import Tree, read_text, read_tree, unpack
from cohortlab.lab.contexts import Context, Server, read_plugins, read_skill
from cohortlab.lab.models import ContextConfig, McpServer, Source
from cohortlab.lab.suites import Suite
from cohortlab.sandbox.container import Capture, trial_container
from cohortlab.sandbox.engine import Engine

OVERRIDE = "MCP_SERVER_URL_OVERRIDE"


def check_context(suite: Suite, name: str, variables: Mapping[str, str]) -> None:
    """Read all of it that needs no engine, so that a mistake is found before anything is built."""
    config = suite.contexts[name]
    for sources, labels, read in (
        (suite.skills, config.skills, read_skill),
        (suite.plugins, config.plugins, read_plugins),
    ):
        for label in labels:
            if not (sources[label].git or sources[label].package):
                read(*_folder(suite, sources[label]), label)
    if config.instructions:
        read_text(suite.folder / config.instructions)
    if OVERRIDE in variables and sum(bool(suite.config.mcp[server].url) for server in config.mcp) > 1:
        raise LabError(f"{OVERRIDE} is set, but the context '{name}' has more than one server with a URL. Unset it.")


async def gather_context(
    engine: Engine, builder: Builder, suite: Suite, name: str, config: ContextConfig, variables: Mapping[str, str]
) -> Context:
    skills = [read_skill(*await _fetch(engine, builder, suite, suite.skills[label]), label) for label in config.skills]
    plugins = [
        plugin
        for label in config.plugins
        for plugin in read_plugins(*await _fetch(engine, builder, suite, suite.plugins[label]), label)
    ]
    for kind, names in (("skills", [each.name for each in skills]), ("plugins", [each.name for each in plugins])):
        if len(set(names)) < len(names):
            raise LabError(f"{suite.file}: the context '{name}' has two {kind} of one name. Give each its own context.")
    servers = []
    for server in config.mcp:
        locks = [await builder.files(engine, lock) for lock in builder.server_locks(suite, server).values()]
        files = read_tree(suite.folder / "mcp" / server)
        servers.append(Server(server, _redirected(suite.config.mcp[server], variables), files, tuple(locks)))
    instructions = read_text(suite.folder / config.instructions) if config.instructions else None
    return Context(name, tuple(skills), tuple(servers), tuple(plugins), instructions)


def _redirected(server: McpServer, variables: Mapping[str, str]) -> McpServer:
    if not (server.url and OVERRIDE in variables):
        return server
    if not variables[OVERRIDE].startswith(("http://", "https://")):
        raise LabError(f"{OVERRIDE} must be an http:// or https:// address.")
    return server.model_copy(update={"url": variables[OVERRIDE]})


def _folder(suite: Suite, source: Source) -> tuple[str, Tree]:
    if not (folder := suite.folder / source.path).is_dir():
        raise LabError(f"{suite.file}: there is no folder {folder}.")
    return str(folder), read_tree(folder, skip={".git"})


async def _fetch(engine: Engine, builder: Builder, suite: Suite, source: Source) -> tuple[str, Tree]:
    """Where the files are from, for messages, and the files."""
    if source.git:
        commit = (await builder.files(engine, builder.git_lock(source)))["commit.txt"].data.decode().strip()
        return posixpath.normpath(f"{commit[:10]}:{source.path}"), git.files_at(source.git, commit, source.path)
    if not source.package:
        return _folder(suite, source)
    script = image_files("base", "package_files.py")["package_files.py"].data
    archive, complaints = bytearray(), Capture()
    async with trial_container(engine, (await builder.image(engine, suite)).id, suite.config.limits) as container:
        argv = ["python", "-I", "-", source.package, source.path]
        if await container.execute(argv, archive.extend, complaints, stdin=[script]):
            raise LabError(f"{suite.file}: {complaints.text.strip()}")
    return f"{source.package}:{source.path}", unpack(bytes(archive))
