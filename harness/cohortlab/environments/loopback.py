"""Letting a build reach an index or a proxy on the host's loopback, through the build's relay."""

import asyncio
import contextlib
import functools
import re
import socket
from collections.abc import Iterable

from cohortlab.gateway.egress import copy
from cohortlab.sandbox.container import Container

ADDRESS = re.compile(r"\b(https?)://(?:[^/\s]*@)?(localhost|127\.0\.0\.1)(?::(\d{1,5}))?(?![\w.:@-])", re.IGNORECASE)


def carry_loopback(container: Container, settings: Iterable[str]) -> None:
    """Only the ports that these settings name are carried."""
    found = ADDRESS.findall("\n".join(settings))
    for port, name in {int(port or socket.getservbyname(scheme.lower())): name for scheme, name, port in found}.items():
        container.listen(port, functools.partial(_accept, container, name, port))


async def _accept(container: Container, name: str, port: int, connection: socket.socket) -> None:
    container.background(_join(name, port, connection))


async def _join(name: str, port: int, connection: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=connection)
    with contextlib.closing(writer), contextlib.suppress(OSError):
        far_reader, far_writer = await asyncio.open_connection(name, port)
        with contextlib.closing(far_writer):
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
