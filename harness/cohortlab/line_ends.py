"""Telling the CRLF that a checkout or an editor added from the CRLF that a file is meant to have."""

import os
import re
from pathlib import Path

SCRIPT_ENDINGS = (".sh", ".bash")


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def may_have_crlf(data: bytes) -> bool:
    return b"\0" not in data and b"\r\n" in data


def is_crlf_text(data: bytes) -> bool:
    """UTF-8 text in which every line ends with CRLF, as in a file that git has converted."""
    if not (may_have_crlf(data) and data.count(b"\r") == data.count(b"\r\n") == data.count(b"\n")):
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def is_script(name: str, data: bytes) -> bool:
    """With CRLF, one could not run in a container."""
    return data.startswith(b"#!") or name.endswith(SCRIPT_ENDINGS)


def converted_by_git(folder: Path) -> set[str]:
    """The files under `folder` that have LF in git and CRLF here, unless .gitattributes asks for them as they are.

    The settings are no guide, since the git that made the checkout may have had others.
    """
    import subprocess

    try:
        listed = subprocess.run(["git", "ls-files", "--eol", "-z"], cwd=folder, capture_output=True).stdout
    except FileNotFoundError:
        return set()
    entries = (os.fsdecode(entry).partition("\t") for entry in listed.split(b"\0"))
    return {name for ends, _, name in entries if re.match(r"i/lf +w/crlf +attr/(?!-text|.*eol=crlf)", ends)}
