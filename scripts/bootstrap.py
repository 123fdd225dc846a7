"""Makes .venv match requirements.lock, on the Python that .python-version names. Does nothing when it already does."""

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
LOCK = ROOT / "requirements.lock"


def run(*argv: object) -> None:
    from cohortlab.environments.host import indexes

    if subprocess.run([str(part) for part in argv], env={**os.environ, **indexes()}, stdout=sys.stderr).returncode:
        sys.exit(f"Set-up failed at: {' '.join(map(str, argv))}")


def find_uv(scratch: Path) -> str:
    """The uv on the PATH, or else the locked one, installed for the moment."""
    if found := shutil.which("uv"):
        return found
    python = sys.executable
    if not importlib.util.find_spec("pip"):
        if not importlib.util.find_spec("ensurepip"):  # Debian and Ubuntu package it apart
            if os.geteuid() != 0 or not shutil.which("apt-get"):
                sys.exit("This Python has no pip. Run `sudo apt-get install python3-venv`, or install uv.")
            print("This Python has no pip. Installing python3-venv with apt-get.", file=sys.stderr)
            run("apt-get", "update", "-qq")
            run("apt-get", "install", "-qq", "-y", "python3-venv")
        run(python, "-m", "venv", scratch / "venv")
        python = str(scratch / "venv/bin/python")
    (scratch / "uv.txt").write_text(re.findall(r"(?m)^uv==.*\n(?: .*\n)*", LOCK.read_text())[0])
    run(python, "-m", "pip", "install", "-qq", "--target", scratch / "uv", "--require-hashes", "-r", scratch / "uv.txt")
    return str(scratch / "uv/bin/uv")


def main() -> None:
    if sys.version_info < (3, 14):
        sys.exit("cohortlab needs Python 3.14 or later. Name one: make PYTHON=python3.14 ...")
    version = (ROOT / ".python-version").read_text().strip()
    stamp = VENV / "bootstrapped"
    wanted = hashlib.sha256(f"{LOCK.read_text()}{(ROOT / 'pyproject.toml').read_text()}{ROOT}{version}".encode())
    if (VENV / "bin/python").exists() and stamp.is_file() and stamp.read_text() == wanted.hexdigest():
        return
    print("Setting up .venv from requirements.lock.", file=sys.stderr)
    sys.path.insert(0, str(ROOT / "harness"))
    with tempfile.TemporaryDirectory() as scratch:
        uv = find_uv(Path(scratch))
        if not ((VENV / "bin/python").exists() and (VENV / f"bin/python{version}").exists()):
            run(uv, "venv", "--quiet", "--clear", "--python", version, VENV)
        run(uv, "pip", "sync", "--quiet", "--python", VENV, "--require-hashes", "--compile-bytecode", LOCK)
        run(uv, "pip", "install", "--quiet", "--python", VENV, "--no-deps", "--no-build-isolation", "--editable", ROOT)
    stamp.write_text(wanted.hexdigest())


if __name__ == "__main__":
    main()
