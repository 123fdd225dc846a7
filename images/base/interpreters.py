"""Locks and installs a cohort's Python and Node from conda-forge. Runs inside a build container.

interpreters.py lock CUTOFF SPEC...     prints the lock; CUTOFF is an ISO time, or empty for now
interpreters.py install LOCK_FILE
"""

import asyncio
import datetime
import json
import os
import sys
from pathlib import Path

import rattler
from rattler.exceptions import SolverError

CHANNEL = rattler.Channel("conda-forge")
PLATFORMS = ("linux-64", "linux-aarch64")
SYSTEM = {"__unix": "0", "__linux": "5.10", "__glibc": "2.41"}  # Debian 13


async def lock(cutoff: str, *specs: str) -> None:
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in SYSTEM.items()
    ]
    locked = {}
    for platform in PLATFORMS:
        try:
            records = await rattler.solve(
                [CHANNEL],
                specs,
                platforms=[platform, "noarch"],
                virtual_packages=system,
                exclude_newer=datetime.datetime.fromisoformat(cutoff) if cutoff else None,
            )
        except SolverError as error:
            if platform == str(rattler.Subdir.current()):
                sys.exit(str(error))
            continue
        locked[platform] = dict(sorted((f"{each.subdir}/{each.file_name}", each.sha256.hex()) for each in records))
    print(json.dumps(locked, indent=2))


async def install(lock_file: str) -> None:
    platform = str(rattler.Subdir.current())
    locked = json.loads(Path(lock_file).read_text())
    if platform not in locked:
        sys.exit(f"The cohort's interpreters are not locked for {platform}. Lock it again here, with --refresh.")
    records = []
    for path, sha256 in locked[platform].items():
        subdir, file_name = path.split("/")
        name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
        record = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
        )
        records.append(rattler.RepoDataRecord(record, file_name, CHANNEL.base_url + path, CHANNEL.base_url))
    await rattler.install(records, "/opt/toolchain", cache_dir=Path("/tmp/conda"), show_progress=False)


asyncio.run(lock(*sys.argv[2:]) if sys.argv[1] == "lock" else install(sys.argv[2]))
sys.stdout.flush()
os._exit(0)  # rattler's threads can crash while Python shuts down
