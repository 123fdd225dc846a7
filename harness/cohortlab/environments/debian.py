"""A Debian image for an engine that reaches no registry, made from Debian's own packages.

Nothing is unpacked on the host, so this needs neither root nor Linux. Packages are checked against the hashes in the
index, which comes over HTTPS.
"""

import asyncio
import hashlib
import io
import lzma
import re
import tarfile

import aiohttp

from cohortlab.errors import CohortlabError
from cohortlab.files import File, bundled, pack, under

RELEASE = "trixie"
MIRROR = "deb.debian.org"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
WANTED = ("apt", "mawk", "passwd")  # beside the packages that Debian marks essential
SOURCES = f"""deb http://{MIRROR}/debian {RELEASE} main
deb http://{MIRROR}/debian-security {RELEASE}-security main
"""
DOCKERFILE = b"""FROM scratch
ADD root.tar /
RUN ["/usr/bin/dash", "/configure-debian.sh"]
"""


async def build_context(architecture: str) -> dict[str, File]:
    if architecture not in ARCHITECTURES:
        raise CohortlabError(f"The engine runs on {architecture}; cohortlab builds for x86_64 and aarch64.")
    try:
        async with aiohttp.ClientSession(f"https://{MIRROR}/debian/", trust_env=True, raise_for_status=True) as session:

            async def download(path: str, sha256: str | None = None) -> bytes:
                async with session.get(path) as response:
                    data = await response.read()
                if sha256 and hashlib.sha256(data).hexdigest() != sha256:
                    raise CohortlabError(f"Debian's {path} does not match its hash. Try again.")
                return data

            index = await download(f"dists/{RELEASE}/main/binary-{ARCHITECTURES[architecture]}/Packages.xz")
            needed = essential_packages(lzma.decompress(index).decode())
            debs = await asyncio.gather(*(download(each["Filename"], each["SHA256"]) for each in needed.values()))
    except aiohttp.ClientError as error:
        raise CohortlabError(f"Neither an image registry nor Debian's packages can be reached: {error}") from None
    extras = {
        "configure-debian.sh": File(bundled("images/base/configure-debian.sh").read_bytes()),
        "etc/apt/sources.list": File(SOURCES.encode()),
        "usr/sbin/policy-rc.d": File(b"#!/bin/sh\nexit 101\n", executable=True),  # packages start no service
        "etc/dpkg/dpkg.cfg.d/no-sync": File(b"force-unsafe-io\n"),
        **under("debs", {f"{name}.deb": File(deb) for name, deb in zip(needed, debs, strict=True)}),
    }
    root = io.BytesIO()
    with tarfile.open(fileobj=root, mode="w") as merged:
        for archive in (*map(_payload, debs), pack(extras)):
            with tarfile.open(fileobj=io.BytesIO(archive)) as part:
                for member in part:
                    merged.addfile(member, part.extractfile(member) if member.isreg() else None)
    return {"Dockerfile": File(DOCKERFILE), "root.tar": File(root.getvalue())}


def essential_packages(index: str) -> dict[str, dict[str, str]]:
    """The essential and wanted packages with all that they depend on, taking the first real one of any choice."""
    field = re.compile(r"^(Package|Essential|Depends|Pre-Depends|Filename|SHA256): (.*)", re.MULTILINE)
    stanzas = (dict(field.findall(stanza)) for stanza in index.strip().split("\n\n"))
    packages = {stanza["Package"]: stanza for stanza in stanzas}
    pending = [*WANTED, *(name for name, stanza in packages.items() if stanza.get("Essential") == "yes")]
    needed: dict[str, dict[str, str]] = {}
    while pending:
        if (name := pending.pop()) not in needed:
            stanza = needed[name] = packages[name]
            for choice in f"{stanza.get('Pre-Depends', '')},{stanza.get('Depends', '')}".split(","):
                names = re.findall(r"(?:^|\|)\s*([a-z0-9.+-]+)", choice)
                pending += [name for name in names if name in packages][:1]
    return dict(sorted(needed.items()))


def _payload(deb: bytes) -> bytes:
    """A .deb is an `ar` archive: 8 bytes of magic, then members with 60-byte headers. The last holds the files."""
    start = 8
    while not deb.startswith(b"data.tar", start):
        size = int(deb[start + 48 : start + 58])
        start += 60 + size + size % 2
    return deb[start + 60 : start + 60 + int(deb[start + 48 : start + 58])]
