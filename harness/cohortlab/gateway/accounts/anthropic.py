"""Anthropic's own API, a company's gateway to it, and a Claude subscription; and what all routes to Claude share."""

import re
from collections.abc import Iterator
from functools import cached_property

from cohortlab.errors import LabError
from cohortlab.gateway.accounts.base import Account
from cohortlab.gateway.prices import Tariff
from cohortlab.lab.models import Price

HEADER_LINE = re.compile(r"([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*)", re.ASCII)
# The clouds know these models only with their dates. Later ones have no date.
DATES = {
    "claude-haiku-4-5": "20251001",
    "claude-sonnet-4-5": "20250929",
    "claude-opus-4-5": "20251101",
    "claude-opus-4-1": "20250805",
    "claude-sonnet-4-0": "20250514",
    "claude-opus-4-0": "20250514",
}


def name_and_date(model: str) -> tuple[str, str | None]:
    dated = re.fullmatch(r"(.*)[-@](\d{8})", model)
    return (dated[1], dated[2]) if dated else (model.removesuffix("-0"), DATES.get(model))


class ClaudeAccount(Account):
    """Any route to Claude. Each takes the headers that Claude Code would add."""

    def _declared_headers(self) -> Iterator[tuple[str, str]]:
        """A message never quotes a line, since it may be a secret."""
        for number, line in enumerate(self.variables.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines(), 1):
            if header := HEADER_LINE.fullmatch(line.strip()):
                yield header[1], header[2]
            elif line.strip():
                raise LabError(f"ANTHROPIC_CUSTOM_HEADERS, line {number}: is not `Name: value` in plain ASCII.")


class AnthropicAccount(ClaudeAccount):
    @property
    def key_variable(self) -> str:
        """A token is for the gateway at ANTHROPIC_BASE_URL, so with that address it comes before a key."""
        has_token, has_key = (name in self.variables for name in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"))
        return "ANTHROPIC_AUTH_TOKEN" if has_token and (self.other_address or not has_key) else "ANTHROPIC_API_KEY"

    @cached_property
    def credentials(self) -> dict[str, str]:
        is_key = self.key_variable == "ANTHROPIC_API_KEY"
        return {"x-api-key": self.key} if is_key else {"authorization": f"Bearer {self.key}"}

    def _declared_headers(self) -> Iterator[tuple[str, str]]:
        if workspace := self.secret("ANTHROPIC_WORKSPACE_ID"):
            yield "anthropic-workspace-id", workspace
        yield from super()._declared_headers()


class Subscription(ClaudeAccount):
    """Claude Code signs in with the trial's token as with this one, so the gateway adds nothing in its name."""

    kind, title, only_for = "subscription", "a Claude subscription", "claude-code"
    token_cap = 10_000_000  # a turn counts its cached tokens again, so this is 100 turns of 100,000

    @property
    def key_variable(self) -> str:
        return "CLAUDE_CODE_OAUTH_TOKEN"

    @cached_property
    def credentials(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.key}"}

    def tariff(self, model: str, price: Price | None) -> Tariff:
        return Tariff(None, model)
