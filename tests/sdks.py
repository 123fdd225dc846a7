"""A small private package in each form that a suite can take it, and an index that asks for a password."""

import base64
import hashlib
import io
import json
import subprocess
import zipfile

from cohortlab.files import File, pack
from provider import Reply

PASSWORD = "pass:w@rd/for+the#index-7391"


def git(folder, *args):
    argv = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false", *args]
    return subprocess.run(argv, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit_all(folder):
    git(folder, "init", "--initial-branch", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "All")
    return git(folder, "rev-parse", "HEAD")


def wheel(number, *requires, name="acme", version="1.0"):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"NUMBER = {number}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return buffer.getvalue()


def npm_files(number, name="@acme/sdk", **fields):
    manifest = json.dumps({"name": name, "version": "1.0.0", **fields})
    return {"package.json": manifest, "index.js": f"module.exports = {number};\n"}


def tarball(number):
    return pack({f"package/{name}": File(text.encode()) for name, text in npm_files(number).items()})


def index_at(url):
    """It serves `acme` to pip and `@acme/sdk` to npm."""
    integrity = f"sha512-{base64.b64encode(hashlib.sha512(tarball(42)).digest()).decode()}"
    release = {
        "name": "@acme/sdk",
        "version": "1.0.0",
        "dist": {"tarball": f"{url}/files/a.tgz", "integrity": integrity},
    }
    packument = {"name": "@acme/sdk", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    pages = {
        "/simple/acme/": Reply(
            f'<a href="{url}/files/acme-1.0-py3-none-any.whl">acme</a>'.encode(), headers={"content-type": "text/html"}
        ),
        "/files/acme-1.0-py3-none-any.whl": Reply(wheel(42)),
        "/npm/@acme%2fsdk": Reply(json.dumps(packument).encode()),
        "/files/a.tgz": Reply(tarball(42)),
    }
    logins = (f"Basic {base64.b64encode(f'ci:{PASSWORD}'.encode()).decode()}", f"Bearer {PASSWORD}")

    def respond(request):
        if request.headers.get("authorization") not in logins:
            return Reply(b"{}", 401)
        return pages.get(request.path, Reply(b"{}", 404))

    return respond
