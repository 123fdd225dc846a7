"""Reaching a Docker engine."""

import asyncio
import contextlib
import os
import ssl
import time
import uuid
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import docker
from docker.context import ContextAPI
from docker.errors import DockerException, ImageNotFound
from docker.utils import kwargs_from_env, parse_host
from filelock import FileLock, Timeout

from cohortlab.errors import CohortlabError, InfraError, Reason
from cohortlab.files import digest, user_cache
from cohortlab.sandbox import provision

RESTART_S = 60
CALL_TIMEOUT_S = 900  # a build step can be silent for long; a trial's channel has no timeout
LABEL = "cohortlab.owner"
ENGINE_ERRORS = (DockerException, OSError)  # the HTTP client's errors are OSErrors


class Engine:
    def __init__(self) -> None:
        settings = kwargs_from_env()
        if "base_url" not in settings:
            settings = {**ContextAPI.kwargs_from_context(), **settings}
        self._tls = settings.get("tls")
        self.address = urlsplit(str(parse_host(settings.get("base_url"), tls=bool(self._tls))))
        if self.address.scheme not in ("http+unix", "http", "https"):
            raise CohortlabError(
                f"A Docker engine over {self.address.scheme} is not supported. "
                "Set DOCKER_HOST to a unix:// or tcp:// address; ssh -L can forward a remote socket."
            )
        self.api = docker.APIClient(version="auto", timeout=CALL_TIMEOUT_S, max_pool_size=64, **settings)
        self.owner = uuid.uuid4().hex
        self.state = user_cache() / "engines" / digest(self.address.geturl())

    @cached_property
    def info(self) -> dict[str, Any]:
        return dict(self.api.info())

    @property
    def architecture(self) -> str:
        return str(self.info["Architecture"])

    def image_id(self, tag: str) -> str | None:
        try:
            return str(self.api.inspect_image(tag)["Id"])  # type: ignore[no-untyped-call]
        except ImageNotFound:
            return None

    def tags_under(self, image: str) -> list[str]:
        """Of an image and of each that it was built on, the topmost first."""
        return [tag for layer in self.api.history(image) for tag in layer["Tags"] or ()]  # type: ignore[no-untyped-call]

    def pull(self, tag: str) -> str:
        """An image's id, fetched first if the engine lacks it."""
        if not self.image_id(tag):
            with contextlib.suppress(*ENGINE_ERRORS):
                self.api.pull(tag)
        if not (image := self.image_id(tag)):
            raise CohortlabError(
                f"The image {tag} is not on the engine, and could not be pulled. Try `docker pull {tag}`."
            )
        return image

    async def wait_until_up(self) -> None:
        """An engine that is restarting gets a minute."""
        deadline = time.monotonic() + RESTART_S
        while time.monotonic() < deadline:
            with contextlib.suppress(*ENGINE_ERRORS):
                await asyncio.to_thread(self.api.ping)
                return
            await asyncio.sleep(0.5)
        raise InfraError(Reason.ENGINE_DOWN, "the Docker engine stopped answering")

    def remove_containers(self, owner: str) -> None:
        """Remove an owner's containers, and wait for those that the engine is already removing."""
        deadline = time.monotonic() + 15
        while left := self.api.containers(all=True, quiet=True, filters={"label": f"{LABEL}={owner}"}):
            if time.monotonic() > deadline:
                raise TimeoutError("the engine does not remove its containers")
            for container in left:
                with contextlib.suppress(DockerException):
                    self.api.remove_container(container["Id"], force=True, v=True)
            time.sleep(0.01)

    async def attach(self, container: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """A container's stdin and output. docker-py's own attach socket is a blocking one."""
        if self.address.scheme == "http+unix":
            reader, writer = await asyncio.open_unix_connection(self.address.path, limit=2**20)
        else:
            reader, writer = await asyncio.open_connection(
                self.address.hostname, self.address.port, ssl=self._ssl_context, limit=2**20
            )
        writer.write(
            f"POST /v{self.api.api_version}/containers/{container}/attach?stream=1&stdin=1&stdout=1&stderr=1"
            " HTTP/1.1\r\nHost: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\nContent-Length: 0\r\n\r\n".encode()
        )
        status = await reader.readline()
        if status.split()[1:2] not in ([b"101"], [b"200"]):
            writer.close()
            raise ConnectionError(f"attach was answered with {status!r}")
        while (await reader.readline()).strip():
            pass
        return reader, writer

    @cached_property
    def _ssl_context(self) -> ssl.SSLContext | None:
        if not self._tls:
            return None
        context = ssl.create_default_context(cafile=self._tls.ca_cert)
        if self._tls.cert:
            context.load_cert_chain(*map(os.fspath, self._tls.cert))
        if not self._tls.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


@contextlib.contextmanager
def connected(start: bool = False) -> Iterator[Engine]:
    """The engine that answers, with none of our containers left on it afterwards.

    With `start`, root on Debian or Ubuntu gets an engine installed and started where none answers.
    """
    try:
        engine = Engine()
    except DockerException as error:
        if not (start and provision.is_possible()):
            raise CohortlabError(f"No Docker engine answers. {provision.advice(str(error))}") from None
        engine = provision.start_engine(Engine)
    try:
        with FileLock(engine.state / f"{engine.owner}.owner"):
            yield engine
    finally:
        _sweep(engine)
        engine.api.close()


def _sweep(engine: Engine) -> None:
    """Clear up after every process that has ended: each holds a lock on its owner file while it lives.

    A running container ends with its owner. One that was never started, or was paused, does not.
    """
    for path in engine.state.glob("*.owner"):
        with contextlib.suppress(Timeout, *ENGINE_ERRORS), FileLock(path, timeout=0):
            engine.remove_containers(path.stem)
            path.unlink()
