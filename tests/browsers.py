"""Headless Chromium, for the tests of the report. They get one, or fail. They are never skipped."""

import contextlib
import os
import shutil
import subprocess

from filelock import FileLock
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def installed():
    return next(filter(None, map(shutil.which, (*NAMES, ON_MACOS))), None)


def executable():
    if not installed() and os.geteuid() == 0 and shutil.which("apt-get"):
        with FileLock("/run/lock/cohortlab-chromium.lock"):  # test processes run side by side
            for command in (["update"], ["install", "-y", "--no-install-recommends", "chromium", "fonts-liberation"]):
                if not installed():
                    # Another may be installing Docker, so only the outcome is checked.
                    argv = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600", *command]
                    subprocess.run(argv, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
    assert installed(), "The report's tests need Chromium or Chrome on the PATH. Install one."
    return installed()


@contextlib.contextmanager
def chromium():
    path = executable()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)
