"""From a package's own source to a wheel or an npm tarball, known by what is in it.

A lock that has such builds carries them under sources/, so a run's kept locks are enough to install them again.
"""

import base64
import email
import io
import json
import re
import tarfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from cohortlab.environments.layers import INPUTS, BuildError, Layer, image_files, workshop
from cohortlab.environments.source_files import is_archive, read_origin
from cohortlab.errors import LabError, MissingKey
from cohortlab.files import File, Tree, exact_digest, pack, under, unpack, write_atomically
from cohortlab.gateway.secrets import Secrets
from cohortlab.lab.origins import Origin, canonical
from cohortlab.notices import say
from cohortlab.sandbox.container import Capture
from cohortlab.sandbox.engine import Engine

INDEX = "sources/index.json"
DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, OSError, EOFError, KeyError, ValueError, StopIteration)


@dataclass(frozen=True)
class Build:
    path: str  # beside the lock's files
    hash: str
    commit: str | None
    data: bytes

    @property
    def location(self) -> str:
        """Where it is in a build's container."""
        return f"{INPUTS}/{self.path}"

    def version(self, declared: str) -> str:
        """Two builds of one version are told apart by their content."""
        return f"{declared}{'.' if '+' in declared else '+'}sha.{self.hash}"


def builds_in(files: Tree) -> dict[str, Build]:
    index = json.loads(files[INDEX].data) if INDEX in files else {}
    return {name: Build(**entry, data=files[entry["path"]].data) for name, entry in index.items()}


def archives(builds: Mapping[str, Build]) -> dict[str, File]:
    return {build.path: File(build.data) for build in builds.values()}


def as_files(builds: Mapping[str, Build]) -> dict[str, File]:
    index = {name: {"path": each.path, "hash": each.hash, "commit": each.commit} for name, each in builds.items()}
    return {**archives(builds), INDEX: File(json.dumps(index, indent=2, sort_keys=True).encode())}


async def build(engine: Engine, layer: Layer, origin: Origin, spec: str, variables: Mapping[str, str]) -> Build:
    """`spec` is what the suite asks for, which chooses among an index's releases."""
    commit = None
    if origin.source.index:
        packed = await _download(engine, layer, origin, spec, variables)
    else:
        packed, commit = read_origin(origin)
        if not is_archive(origin):
            packed = await _pack(engine, layer, origin, under("source", packed))
        elif origin.kind == "python" and not min(packed).endswith(".whl"):
            packed = await _pack(engine, layer, origin, under("sdist", packed))
    ((filename, file),) = packed.items()
    name, content = inspect(origin.kind, filename, file.data)
    if name != origin.name:
        raise LabError(f"The source that is given for {origin.name} holds {name}. Mend the name or the source.")
    filename = filename if origin.kind == "python" else "package.tgz"
    return Build(f"sources/{content}/{filename}", content, commit, file.data)


def inspect(kind: str, filename: str, data: bytes) -> tuple[str, str]:
    """An archive's package, and a hash of its files that dates, compression and the packing tool do not change."""
    try:
        if kind == "npm":
            files = {path.partition("/")[2]: file.data for path, file in unpack(data).items()}
            return str(json.loads(files["package.json"])["name"]), exact_digest(files)
        with zipfile.ZipFile(io.BytesIO(data)) as wheel:
            names = [name for name in wheel.namelist() if not re.search(r"(\.dist-info/(RECORD|WHEEL)|/)$", name)]
            files = {name: wheel.read(name) for name in names}
        metadata = next(files[name] for name in files if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        return canonical(email.message_from_bytes(metadata)["Name"] or ""), exact_digest(files)
    except DAMAGED:
        raise LabError(
            f"{filename}: is not {'an npm tarball' if kind == 'npm' else 'a wheel'}. Build it again."
        ) from None


async def _pack(engine: Engine, layer: Layer, origin: Origin, files: Tree) -> Tree:
    """The same files on the same interpreters are built once."""
    files = {**files, **image_files("base", "pack.sh")}
    argv = ["bash", "pack.sh", origin.kind, origin.source.build or ""]
    if not (kept := engine.state / "builds" / f"{exact_digest(layer.tag, files, argv)}.tar").is_file():
        say(f"Building {origin.name} from its source")
        try:
            write_atomically(kept, pack(await _produce(engine, layer, files, argv, {})))
        except BuildError as error:
            raise LabError(f"{origin.name} does not build:\n{error}") from None
    return unpack(kept.read_bytes())


async def _download(engine: Engine, layer: Layer, origin: Origin, spec: str, variables: Mapping[str, str]) -> Tree:
    """Only this container has the login. It runs none of the package's code, and no image is made of it."""
    source, url = origin.source, urlsplit(str(origin.source.index))
    user, password = (_filled(origin, text or "", variables) for text in (source.username, source.password))
    pair = base64.b64encode(f"{user}:{password}".encode()).decode()
    login = f"{quote(user or '__token__', safe='')}:{quote(password, safe='')}@" if password else ""
    settings = {"SOURCE_INDEX": url._replace(netloc=login * (origin.kind == "python") + url.netloc).geturl()}
    if password and origin.kind == "npm":
        settings["SOURCE_LOGIN"] = f"//{url.netloc}/:" + (
            f"_auth={pair}" if user else f"_authToken={json.dumps(password)}"
        )
    say(f"Fetching {origin.name} from its index")
    try:
        argv = ["bash", "download.sh", origin.kind, spec]
        return await _produce(engine, layer, image_files("base", "download.sh"), argv, settings)
    except BuildError as error:
        said = Secrets([password, pair] if password else []).redact(str(error).encode(), all_lengths=True).decode()
        wheel = ", and that the release has a wheel" * (origin.kind == "python")
        raise LabError(
            f"{spec} could not be fetched from {source.index}:\n{said}\n"
            f"Check the index, its `username` and `password`{wheel}."
        ) from None


def _filled(origin: Origin, text: str, variables: Mapping[str, str]) -> str:
    if not (match := re.fullmatch(r"\$\{(\w+)\}", text)):
        return text
    if match[1] not in variables:
        raise MissingKey(f"The index of {origin.name} needs {match[1]}.", "Set it in the shell or in .env.")
    return variables[match[1]].strip()


async def _produce(engine: Engine, layer: Layer, files: Tree, argv: Sequence[str], settings: dict[str, str]) -> Tree:
    """The one file that a script leaves in /tmp/out."""
    output = bytearray()
    async with workshop(engine, layer, files, settings) as (container, shell):
        await shell(argv)
        await container.execute(["tar", "-c", "-C", "/tmp/out", "."], output.extend, Capture())
    return {name: file for name, file in unpack(bytes(output)).items() if not name.startswith(".")}
