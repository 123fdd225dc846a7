"""An address and keys that the agent has never seen, for work that must take them from its environment."""

from cohortlab.grading import Client, Work, once

from .callers import STACK, SUITE

PORT = 54398
SUFFIX = "_relayed"


@once
def _relay(work: Work) -> Client:
    work.write("/tmp/relay.mjs", (SUITE / "relay.mjs").read_bytes())
    return work.serve(f"node /tmp/relay.mjs {PORT} {SUFFIX}", PORT)


def relayed(work: Work, key: str, prefix: str = "SUPABASE_") -> dict[str, str]:
    """The variables for the address, and for `PUBLISHABLE_KEY` or `SECRET_KEY`."""
    _relay(work)
    return {f"{prefix}URL": f"http://127.0.0.1:{PORT}", f"{prefix}{key}": STACK[key] + SUFFIX}


def clients(work: Work) -> list[str]:
    """How each library that has called with those variables names itself, such as `supabase-js/2.117.2`."""
    found: list[str] = _relay(work).get("/clients").json()
    assert found, "nothing called the project with the address and the key from the environment"
    return found


def called_through_supabase_js(work: Work) -> None:
    """Put this after the checks that run the work."""
    assert any(name.startswith("supabase-js") for name in clients(work)), "no call came from supabase-js"
