"""From a package's own source to an archive that can be installed, and which package a command line means."""

import base64
import configparser
import re
import tarfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from cohortlab.environments.builds import Build
from cohortlab.environments.ecosystems import ecosystem
from cohortlab.environments.layers import BuildError, Layer, bash_file, image_files, workshop
from cohortlab.environments.source_files import is_archive, read_origin
from cohortlab.errors import LabError
from cohortlab.files import Tree, decode, exact_digest, pack, under, unpack, write_atomically
from cohortlab.gateway.redaction import Secrets, filled_in
from cohortlab.lab.packages import ECOSYSTEMS, Origin, PackageSource, read_source
from cohortlab.notices import say
from cohortlab.sandbox.container import Capture
from cohortlab.sandbox.engine import Engine

DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, OSError, EOFError, KeyError, ValueError, StopIteration)


def identify(spec: str) -> tuple[str, str, PackageSource | None]:
    """The ecosystem, the requirement, and any source. `ECOSYSTEM:NAME=SOURCE` says them all."""
    kind, _, requirement = spec.partition(":") if spec.partition(":")[0] in ECOSYSTEMS else ("", "", spec)
    named = re.fullmatch(r"([@\w][\w./-]*)=([^=].*)", requirement) if kind else None
    if source := read_source(named[2] if named else spec, "--package"):
        kind, name = (kind, named[1]) if named else _read(spec, Origin("", "", source, Path.cwd()))
        requirement = ecosystem(kind).name_in(name)
    elif not kind:
        kind = "npm" if spec.startswith("@") else "python"
        if Path(spec).is_dir():
            fix = f"write ./{spec} for the folder, or {kind}:{spec} for the published package"
            raise LabError(f"--package {spec}: {fix}.")
    if not ecosystem(kind).is_requirement(requirement):
        others = f"To name its ecosystem, write {' or '.join(f'{each}:NAME' for each in ECOSYSTEMS)}."
        raise LabError(f"--package: '{requirement}' is not a path, git+URL@REF, or a {kind} requirement. {others}")
    return kind, requirement, source


def _read(spec: str, origin: Origin) -> tuple[str, str]:
    def text(name: str) -> str:
        return decode(f"{spec}/{name}", files[name].data) if name in files else ""

    files = read_origin(origin)[0]
    try:
        if is_archive(origin):
            ((filename, file),) = files.items()
            for kind in ECOSYSTEMS if not filename.endswith((".tar.gz", ".tgz")) else ():
                if filename.endswith(ecosystem(kind).endings):
                    return kind, _contents(kind, filename, file.data)[0]
            files = {path.partition("/")[2]: each for path, each in unpack(file.data).items()}
        names = {kind: str(name) for kind in ECOSYSTEMS if (name := ecosystem(kind).project_name(text))}
    except (*DAMAGED, configparser.Error) as error:
        raise LabError(f"{spec}: its package's name cannot be read: {error}") from None
    if len(names) != 1:
        problem = "holds packages of two ecosystems" if names else "has no pyproject.toml or package.json with a name"
        choices = " or ".join(f"{kind}:NAME={spec}" for kind in names or ECOSYSTEMS)
        raise LabError(f"{spec}: {problem}. Say which it is: --package {choices}")
    return names.popitem()


async def build(engine: Engine, layer: Layer, origin: Origin, spec: str, variables: Mapping[str, str]) -> Build:
    """`spec` is what the suite asks for, which chooses among an index's releases."""
    if not ecosystem(origin.kind).endings:
        raise LabError(f"{origin.name}: a {origin.kind} package cannot have a source of its own. Use a released one.")
    commit = None
    if origin.source.index:
        packed = await _download(engine, layer, origin, spec, variables)
    else:
        packed, commit = read_origin(origin)
        if not is_archive(origin):
            packed = await _pack(engine, layer, origin, under("source", packed))
        elif not min(packed).endswith(ecosystem(origin.kind).endings):
            packed = await _pack(engine, layer, origin, under("sdist", packed))
    ((filename, file),) = packed.items()
    name, filename, files = _contents(origin.kind, filename, file.data)
    if name != origin.name:
        raise LabError(f"The source that is given for {origin.name} holds {name}. Mend the name or the source.")
    content = exact_digest(files)  # which dates, compression and the packing tool do not change
    return Build(f"sources/{content}/{filename}", content, commit, file.data)


def _contents(kind: str, filename: str, data: bytes) -> tuple[str, str, Mapping[str, bytes]]:
    try:
        return ecosystem(kind).contents(filename, data)
    except DAMAGED:
        raise LabError(f"{filename}: is not {ecosystem(kind).archive}. Build it again.") from None


async def _pack(engine: Engine, layer: Layer, origin: Origin, files: Tree) -> Tree:
    """The same files on the same interpreters are built once."""
    files = {**files, **image_files("base", "pack.sh"), **bash_file("package.sh", ecosystem(origin.kind).pack_script)}
    argv = ["bash", "pack.sh", origin.source.build or ""]
    if not (kept := engine.state / "builds" / f"{exact_digest(layer.tag, files, argv)}.tar").is_file():
        say(f"Building {origin.name} from its source")
        try:
            write_atomically(kept, pack(await _produce(engine, layer, files, argv, {})))
        except BuildError as error:
            raise LabError(f"{origin.name} does not build:\n{error}") from None
    return unpack(kept.read_bytes())


async def _download(engine: Engine, layer: Layer, origin: Origin, spec: str, variables: Mapping[str, str]) -> Tree:
    """Only this container has the login. It runs none of the package's code, and no image is made of it."""
    source, kind = origin.source, ecosystem(origin.kind)
    who = f"The index of {origin.name}"
    user, password = (filled_in(text or "", variables, who)[0] for text in (source.username, source.password))
    pair = base64.b64encode(f"{user}:{password}".encode()).decode()
    settings = kind.index_variables(str(source.index), user, password)
    say(f"Fetching {origin.name} from its index")
    try:
        files = bash_file("download.sh", f"mkdir /tmp/out\n{kind.download_script}")
        return await _produce(engine, layer, files, ["bash", "download.sh", spec], settings)
    except BuildError as error:
        said = Secrets([password, pair] if password else []).redact(str(error).encode(), all_lengths=True).decode()
        raise LabError(
            f"{spec} could not be fetched from {source.index}:\n{said}\n"
            f"Check the index, its `username` and `password`, and that the release has {kind.archive}."
        ) from None


async def _produce(engine: Engine, layer: Layer, files: Tree, argv: Sequence[str], settings: dict[str, str]) -> Tree:
    """The one file that a script leaves in /tmp/out."""
    output = bytearray()
    async with workshop(engine, layer, files, **settings) as shop:
        await shop.run(*argv)
        await shop.container.execute(["tar", "-c", "-C", "/tmp/out", "."], output.extend, Capture())
    return {name: file for name, file in unpack(bytes(output)).items() if not name.startswith(".")}
