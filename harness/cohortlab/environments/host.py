"""The host's package indexes, proxies and certificates, in the form that a build needs.

These may hold credentials, so they reach a build through its relay and a tmpfs, never as a build argument or a layer.
This module needs no installed package: scripts/bootstrap.py imports it before anything is installed.
"""

import configparser
import os
import re
from pathlib import Path

from cohortlab.errors import LabError

FOLDER = "/run/host"
PROXIES = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
INDEXES = re.compile(r"UV_(DEFAULT_INDEX|INDEX|INDEX_\w+|EXTRA_INDEX_URL)", re.IGNORECASE)
NPM_SETTING = re.compile(r"\s*(registry|@[^:]+:registry|//\S+:\w+|strict-ssl|(https-)?proxy)\s*=")
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
PIP_FILES = ("/etc/pip.conf", "~/Library/Application Support/pip/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")


def _text(file: Path) -> str:
    """Empty if it cannot be read. A comment may be in any encoding."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def proxies() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if PROXIES.fullmatch(name)}


def indexes() -> dict[str, str]:
    """Variables that point pip and uv at the host's indexes. uv does not read pip's settings by itself."""
    pip = configparser.RawConfigParser(strict=False)
    for file in map(Path, (*map(os.path.expanduser, PIP_FILES), os.environ.get("PIP_CONFIG_FILE", ""))):
        try:
            pip.read_string(_text(file))
        except configparser.Error:  # its message quotes the line, which may hold a password
            raise LabError(f"{file}: is not a pip settings file. `pip config list` shows what is wrong.") from None
    found = {}
    for option in ("index-url", "extra-index-url"):
        suffix = option.upper().replace("-", "_")
        value = os.environ.get(f"PIP_{suffix}") or pip.get("global", option, fallback="")
        if urls := " ".join(url for url in value.split() if url.startswith("http")):
            found[f"PIP_{suffix}"] = found[f"UV_{suffix}"] = urls
    found |= {name: value for name, value in os.environ.items() if INDEXES.fullmatch(name)}
    if default := found.get("UV_DEFAULT_INDEX") or found.get("UV_INDEX_URL"):
        found["PIP_INDEX_URL"] = default
    return found


def build_settings(mirrors: tuple[str, ...] = ()) -> tuple[dict[str, str], dict[str, bytes]]:
    """Variables for a build's commands, and the files under FOLDER that they name."""
    variables = {**proxies(), **indexes(), "NPM_CONFIG_USERCONFIG": f"{FOLDER}/npmrc"}
    variables |= {name: value for name, value in os.environ.items() if name.lower() in mirrors}
    npmrc = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc")
    lines = _text(npmrc).splitlines()
    files = {"npmrc": os.path.expandvars("\n".join(filter(NPM_SETTING.match, lines))).encode()}
    bundles = sorted({os.environ[name] for name in CA_VARIABLES if os.path.isfile(os.environ.get(name, ""))})
    files["ca.pem"] = b"".join(Path(bundle).read_bytes() + b"\n" for bundle in bundles)
    variables |= dict.fromkeys((*CA_VARIABLES, "GIT_SSL_CAINFO"), f"{FOLDER}/ca.pem")
    return variables, files
