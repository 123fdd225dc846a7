"""Gathering a context's files from where its suite says that they are."""

import os.path
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path
from weakref import WeakKeyDictionary

from cohortlab.environments import git
from cohortlab.environments.builder import Builder
from cohortlab.environments.layers import image_files
from cohortlab.environments.source_files import read_shareable, shareable
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, decode, digest, pack, read_text, read_tree, subtree, unpack
from cohortlab.lab.contexts import Context, Server
from cohortlab.lab.links import cut_out, levels_above
from cohortlab.lab.models import ContextConfig, McpServer, Source
from cohortlab.lab.skills import read_plugins, read_skill
from cohortlab.lab.suites import Suite
from cohortlab.sandbox.container import Capture, trial_container
from cohortlab.sandbox.engine import Engine

OVERRIDE = "MCP_SERVER_URL_OVERRIDE"
_carried: WeakKeyDictionary[Suite, dict[str, Tree]] = WeakKeyDictionary()


def check_context(suite: Suite, name: str, variables: Mapping[str, str]) -> None:
    """Read all of it that needs no engine, so that a mistake is found before anything is built."""
    config, ref = suite.contexts[name], suite.contexts.split(name)[1]
    found = bool(_instructions(suite, config, ref))
    for kind, read in (("skills", read_skill), ("plugins", read_plugins)):
        for label, source in _sources(suite, name, kind).items():
            if _is_local(source):
                where, files = _folder(suite, source, ref)
                if around := _around(suite, source, where, files):
                    files = cut_out(_folder(suite, around[0], ref)[1], around[1])
                read(where, files, label)
                found = True
    if ref and not (found or any(_server_files(suite, server, ref) for server in config.mcp)):
        raise LabError(
            f"The context '{name}' has no file of its own at '{ref}'. Commit its skill there, or compare with cold."
        )
    if OVERRIDE in variables and sum(bool(suite.config.mcp[server].url) for server in config.mcp) > 1:
        raise LabError(f"{OVERRIDE} is set, but the context '{name}' has more than one server with a URL. Unset it.")


async def gather_context(
    engine: Engine,
    builder: Builder,
    suite: Suite,
    name: str,
    config: ContextConfig,
    variables: Mapping[str, str],
    given: Tree | None,
) -> Context:
    """The skills that are `given`, by `<skill>/<path>`, take the place of its own."""
    ref = suite.contexts.split(name)[1]
    skills = [
        read_skill(*await _fetch(engine, builder, suite, source, ref), label)
        for label, source in (_sources(suite, name, "skills") if given is None else {}).items()
    ]
    for label in sorted({path.partition("/")[0] for path in given or ()}):
        skills.append(read_skill(label, subtree(given or {}, label), label))
    plugins = [
        plugin
        for label, source in _sources(suite, name, "plugins").items()
        for plugin in read_plugins(*await _fetch(engine, builder, suite, source, ref), label)
    ]
    for kind, names in (("skills", [each.name for each in skills]), ("plugins", [each.name for each in plugins])):
        if len(set(names)) < len(names):
            raise LabError(f"{suite.file}: the context '{name}' has two {kind} of one name. Give each its own context.")
    servers = []
    for server in config.mcp:
        locks = [await builder.files(engine, lock) for lock in builder.server_locks(suite, server).values()]
        files = _server_files(suite, server, ref if server in suite.contexts[name].mcp else None)
        servers.append(Server(server, _redirected(suite.config.mcp[server], variables), files, tuple(locks)))
    return Context(name, tuple(skills), tuple(servers), tuple(plugins), _instructions(suite, config, ref))


def _is_local(source: Source) -> bool:
    return not (source.git or source.package)


def _sources(suite: Suite, name: str, kind: str) -> dict[str, Source]:
    """A context's skills or plugins. At a ref they are those that it had there, which may be more or fewer."""
    base, ref = suite.contexts.split(name)
    sources: dict[str, Source] = {label: getattr(suite, kind)[label] for label in getattr(suite.contexts[name], kind)}
    if not ref:
        return sources
    usual = kind.removesuffix("s")
    if base in (usual, f"{usual}_mcp") and suite.config.contexts.keys().isdisjoint((base, usual)):
        paths = _committed(suite, kind, ref) if (suite.folder / kind).is_dir() else {}
        labels = {path.partition("/")[0] for path in paths if "/" in path and not path.startswith((".", "_"))}
        sources = {label: Source(path=f"{kind}/{label}") for label in sorted(labels)} | sources
    return {
        label: source
        for label, source in sources.items()
        if not _is_local(source) or _committed(suite, source.path, ref)
    }


def _instructions(suite: Suite, config: ContextConfig, ref: str | None) -> str | None:
    if not config.instructions:
        return None
    path = suite.folder / config.instructions
    if not ref:
        return read_text(path)
    return next(
        (decode(f"{ref}:{path}", file.data) for file in _committed(suite, config.instructions, ref).values()), None
    )


def _server_files(suite: Suite, server: str, ref: str | None) -> Tree:
    folder = suite.folder / "mcp" / server
    return _committed(suite, f"mcp/{server}", ref) if ref and folder.is_dir() else read_tree(folder)


def _redirected(server: McpServer, variables: Mapping[str, str]) -> McpServer:
    if not (server.url and OVERRIDE in variables):
        return server
    if not variables[OVERRIDE].startswith(("http://", "https://")):
        raise LabError(f"{OVERRIDE} must be an http:// or https:// address.")
    return server.model_copy(update={"url": variables[OVERRIDE]})


def _committed(suite: Suite, path: str, ref: str) -> Tree:
    return carried(suite, (path, ref), lambda: git.committed(suite.folder / path, ref))


def _folder(suite: Suite, source: Source, ref: str | None) -> tuple[str, Tree]:
    folder = suite.folder / source.path
    if ref:
        return (where := f"{ref}:{source.path}"), shareable(where, _committed(suite, source.path, ref))

    def read() -> Tree:
        if not folder.is_dir():
            raise LabError(f"{suite.file}: there is no folder {folder}.")
        return read_shareable(folder)

    return str(folder), carried(suite, source.path, read)


async def _fetch(engine: Engine, builder: Builder, suite: Suite, source: Source, ref: str | None) -> tuple[str, Tree]:
    """Where the files are from, for messages, and the files, with those that their links lead to."""
    where, files = await _read(engine, builder, suite, source, ref)
    if around := _around(suite, source, where, files):
        files = cut_out((await _read(engine, builder, suite, around[0], ref))[1], around[1])
    return where, files


def _around(suite: Suite, source: Source, where: str, files: Tree) -> tuple[Source, str] | None:
    """The wider folder that a source's links reach into, and the source's path in that.

    It is never more than the source's own repository or package, or else the folder that holds the source.
    """
    if not (levels := levels_above(files)):
        return None
    path = posixpath.normpath(posixpath.join(source.path, *[".."] * levels))
    inner, outer = (Path(os.path.normpath(suite.folder / each)) for each in (source.path, path))
    way = inner.relative_to(outer)

    def check() -> Tree:
        in_repository = any((folder / ".git").exists() for folder in (outer, *outer.parents))
        left_it = any((outer / folder / ".git").exists() for folder in (way, *way.parents[:-1]))
        if (left_it or not (in_repository or levels == 1)) if _is_local(source) else path.startswith(".."):
            link = max(files, key=lambda name: levels_above({name: files[name]}))
            raise LabError(f"{where}/{link}: is a link that leads out of its repository. Put a copy in its place.")
        return {}

    carried(suite, ("links", source.model_dump()), check)  # a worker has no such folders to look at
    return source.model_copy(update={"path": path}), way.as_posix()


async def _read(engine: Engine, builder: Builder, suite: Suite, source: Source, ref: str | None) -> tuple[str, Tree]:
    if url := source.git:
        commit = (await builder.files(engine, builder.git_lock(source)))["commit.txt"].data.decode().strip()
        where = posixpath.normpath(f"{commit[:10]}:{source.path}")
        return where, carried(
            suite, (url, commit, source.path), lambda: shareable(where, git.files_at(url, commit, source.path))
        )
    if not source.package:
        return _folder(suite, source, ref)
    script = image_files("base", "package_files.py")["package_files.py"].data
    archive, complaints = bytearray(), Capture()
    async with trial_container(engine, (await builder.image(engine, suite)).id, suite.config.limits) as container:
        argv = ["python", "-I", "-", source.package, source.path]
        if await container.execute(argv, archive.extend, complaints, stdin=[script]):
            raise LabError(f"{suite.file}: {complaints.text.strip()}")
    return f"{source.package}:{source.path}", unpack(bytes(archive))


def carried(suite: Suite, key: object, read: Callable[[], Tree]) -> Tree:
    """Read once in a run. `key` says what `read` reads, and is the same on every machine.

    A copy of the lab on another machine has neither the folders nor the logins, so it is given what was read here.
    """
    known, name = _carried.setdefault(suite, {}), f".carried/{digest(suite.name, key)}.tar"
    if name not in known:
        given = suite.folder.parent.parent / name
        known[name] = unpack(given.read_bytes()) if given.is_file() else read()
    return known[name]


def carried_files(suite: Suite) -> Tree:
    """All that has been read, to lay over the root of such a copy."""
    return {name: File(pack(files)) for name, files in _carried.get(suite, {}).items()}
