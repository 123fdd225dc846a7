"""A checksum kept beside the database. DuckDB meets a damaged block only in the query that reads it, which is late."""

import zlib
from pathlib import Path


def _checksum(file: Path) -> bytes:
    value = 0
    with file.open("rb") as stream:
        while block := stream.read(2**18):
            value = zlib.crc32(block, value)
    return b"%08x\n" % value


def move_sealed(draft: Path, database: Path) -> None:
    database.with_suffix(".crc").write_bytes(_checksum(draft))
    draft.replace(database)


def is_sealed(database: Path) -> bool:
    """Whether it is there, and is byte for byte what cohortlab wrote."""
    try:
        return database.with_suffix(".crc").read_bytes() == _checksum(database)
    except OSError:
        return False
