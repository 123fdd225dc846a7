"""An HTTP proxy that lets a trial reach named hosts and nothing else, and logs every attempt."""

import asyncio
import contextlib
import fnmatch
import ipaddress
import re
import socket
from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from cohortlab.results.records import Egress

PORTS = (80, 443)
MAX_LOGGED_TARGETS = 200
NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or inner or address
    return address.is_global and not address.is_multicast


class EgressLog:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, bool]] = Counter()

    def add(self, target: str, allowed: bool) -> None:
        if (key := (target[:255], allowed)) not in self._counts and len(self._counts) >= MAX_LOGGED_TARGETS:
            key = ("others", allowed)
        self._counts[key] += 1

    @property
    def entries(self) -> list[Egress]:
        return [
            Egress(target=target, allowed=allowed, count=count) for (target, allowed), count in self._counts.items()
        ]


class Proxy:
    def __init__(self, hosts: Sequence[str], log: EgressLog) -> None:
        self._hosts, self._log = hosts, log

    async def serve(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            first, _, headers = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
            method, target, version = first.decode().split()
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            host, port = (url.hostname or "").rstrip("."), url.port or 80
            address = await self._address(host, port)
            self._log.add(f"{host}:{port}", address is not None)
            if address is None:
                text = f"This trial may not reach {host}.\n".encode()
                writer.write(
                    b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(text), text)
                )
                return
            # The address that was checked is the one that is used, so a name cannot change in between.
            far_reader, far_writer = await asyncio.wait_for(asyncio.open_connection(address, port), 30)
            with contextlib.closing(far_writer):
                if method == "CONNECT":
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                else:  # a client would otherwise reuse this connection for its next host
                    path = url._replace(scheme="", netloc="").geturl() or "/"
                    kept = re.sub(rb"(?im)^(connection:|proxy-).*\n", b"", headers)
                    far_writer.write(f"{method} {path} {version}\r\nConnection: close\r\n".encode() + kept)
                sending = asyncio.create_task(copy(reader, far_writer))
                try:
                    await copy(far_reader, writer)
                finally:
                    sending.cancel()

    async def _address(self, host: str, port: int) -> str | None:
        """A name that is not allowed is not even looked up, since a look-up can carry data out."""
        if port not in PORTS or not any(fnmatch.fnmatchcase(host, allowed.lower()) for allowed in self._hosts):
            return None
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError:
            return None
        addresses = [str(entry[4][0]) for entry in found]
        return addresses[0] if all(map(is_public, addresses)) else None


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
