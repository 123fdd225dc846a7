import os

import pytest

import mcp_server
from cohortlab.sandbox.engine import connected
from labs import TestLab
from provider import Provider


@pytest.fixture(scope="session")
def engine():
    """A test that needs an engine gets one, or fails. It is never skipped."""
    with connected(start=True) as engine:
        yield engine


@pytest.fixture(autouse=True)
def _surroundings(request, monkeypatch):
    """No test sees the developer's keys or reaches a real provider, and only slow ones can reach Docker."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_GEMINI_", "CURSOR_", "MCP_", "COHORTLAB_")):
            monkeypatch.delenv(name)
    if request.node.get_closest_marker("slow"):
        request.getfixturevalue("engine")
    else:
        monkeypatch.setenv("DOCKER_HOST", "unix:///nonexistent/docker.sock")


@pytest.fixture
def lab(tmp_path):
    """A lab with the suite `demo`, which has no packages and no evals yet."""
    return TestLab.empty(tmp_path / "my lab é")


@pytest.fixture
def starter(tmp_path):
    """A lab as `cohortlab init` makes it."""
    return TestLab.starter(tmp_path / "starter lab")


@pytest.fixture
def hosted_mcp():
    with Provider() as server:
        server.respond = mcp_server.respond
        yield server


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
