"""Images as chains of layers, each tagged by the hash of its content and of all that lies under it."""

import asyncio
import contextlib
import io
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from filelock import AsyncFileLock

from cohortlab.environments import debian, host
from cohortlab.environments.loopback import carry_loopback
from cohortlab.errors import CohortlabError, InfraError
from cohortlab.files import File, Tree, bundled, digest, exact_digest, pack, read_tree, under
from cohortlab.notices import say
from cohortlab.sandbox.container import RELAY, Container, build_container
from cohortlab.sandbox.engine import ENGINE_ERRORS, LABEL, Engine

INPUTS = f"{host.FOLDER}/inputs"
Shell = Callable[[Sequence[str]], Awaitable[str]]


class BuildError(CohortlabError):
    """A layer could not be built, or packages could not be resolved."""


@dataclass(frozen=True, eq=False)
class Layer:
    """With a `command`, that is run beside `files` and the result is kept. Without, `files` holds a Dockerfile."""

    name: str
    parent: "Layer | None"
    files: Tree
    command: tuple[str, ...] = ()

    @cached_property
    def tag(self) -> str:
        return f"cohortlab/{self.name}:{exact_digest(self.parent and self.parent.tag, self.files, self.command)}"


DEBIAN = Layer("debian", None, {"release": File(debian.RELEASE.encode())})


def image_files(folder: str, *names: str) -> dict[str, File]:
    """Files from images/<folder>. Their modes are left out, since a wheel need not keep them."""
    tree = read_tree(bundled(f"images/{folder}"))
    return {name: File(tree[name].data) for name in names}


def with_relay(layer: Layer) -> Layer:
    """The image that a container is started from."""
    return Layer("runnable", layer, image_files("relay", "Dockerfile", "relay.py"))


async def ensure(engine: Engine, layer: Layer) -> str:
    """The layer's image id, built first if the engine lacks it. Processes that race for it wait for one build."""
    if image := await asyncio.to_thread(engine.image_id, layer.tag):
        return image
    if layer.parent:
        await ensure(engine, layer.parent)
    async with AsyncFileLock(engine.state / f"{digest(layer.tag)}.build"):
        if not await asyncio.to_thread(engine.image_id, layer.tag):
            try:
                await _build(engine, layer)
            except (*ENGINE_ERRORS, InfraError, BuildError) as error:
                raise BuildError(f"Could not build the image layer '{layer.name}': {error}") from None
    return await ensure(engine, layer)


async def _build(engine: Engine, layer: Layer) -> None:
    began = time.monotonic()
    if layer.parent is None:
        await _obtain_debian(engine)
    elif layer.command:
        say(f"Building {layer.tag}")
        async with workshop(engine, layer.parent, layer.files) as (container, shell):
            await shell(layer.command)
            await shell(["find", "/tmp", RELAY[-1], "-not", "-path", "/tmp", "-delete"])
            await container.stop_processes()
            # The container's own first process and label must not become the image's.
            config = {"Entrypoint": [""], "Cmd": ["bash"], "Labels": {LABEL: ""}}
            await asyncio.to_thread(engine.api.commit, container.id, layer.tag, conf=config, pause=False)
    else:
        if any(b"\nRUN " in file.data for file in layer.files.values()):
            say(f"Building {layer.tag}")
        await asyncio.to_thread(_docker_build, engine, layer.tag, layer.files, {"BASE": layer.parent.tag})
    if (elapsed := time.monotonic() - began) > 2:
        say(f"  built {layer.name} in {elapsed:.0f} s")


async def _obtain_debian(engine: Engine) -> None:
    official = f"debian:{debian.RELEASE}-slim"
    if not engine.image_id(official):
        say(f"Pulling {official}")
        with contextlib.suppress(*ENGINE_ERRORS):
            await asyncio.to_thread(engine.api.pull, official)
    if engine.image_id(official):
        engine.api.tag(official, DEBIAN.tag)
    else:
        say("No image registry can be reached. Bootstrapping the base image from Debian's packages.")
        await asyncio.to_thread(_docker_build, engine, DEBIAN.tag, await debian.build_context(engine.architecture), {})


def _docker_build(engine: Engine, tag: str, context: Tree, arguments: dict[str, str]) -> None:
    output = ""
    for event in engine.api.build(
        fileobj=io.BytesIO(pack(context)),
        custom_context=True,
        tag=tag,
        buildargs={**host.proxies(), **arguments},  # Docker keeps proxy arguments out of an image's history
        rm=True,
        forcerm=True,
        decode=True,
    ):
        output = (output + event.get("stream", ""))[-3000:]
        if "error" in event:
            raise BuildError(f"{event['error']}\n{output}")


@contextlib.asynccontextmanager
async def workshop(
    engine: Engine, layer: Layer, files: Tree, more: Mapping[str, str] | None = None
) -> AsyncIterator[tuple[Container, Shell]]:
    """A networked container on `layer`, and a way to run commands in it beside `files`, with the host's settings."""
    variables, settings = host.build_settings()
    variables |= {"HOME": "/tmp/home", "UV_HTTP_TIMEOUT": "180"}  # caches land in /tmp, which is emptied
    variables |= more or {}
    async with build_container(engine, await ensure(engine, with_relay(layer))) as container:
        carry_loopback(container, [*variables.values(), settings["npmrc"].decode()])

        async def shell(argv: Sequence[str]) -> str:
            result = await container.run(argv, env=variables, cwd=INPUTS)
            if result.exit_code:
                said = result.stderr.partition("npm error Clean install a project")[0]  # pages of usage follow
                raise BuildError((result.stdout[-1000:] + said[-3000:]).strip())
            return result.stdout

        secrets = {name: File(data) for name, data in settings.items()}
        await container.put({**secrets, **under("inputs", {".keep": File(b""), **files})}, host.FOLDER)
        await shell(["sh", "-c", 'mkdir "$HOME" && cat /etc/ssl/certs/ca-certificates.crt >>"$SSL_CERT_FILE"'])
        yield container, shell
