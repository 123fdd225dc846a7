"""OpenAI's own API, or a router or local server that speaks it."""

from collections.abc import Iterator

from cohortlab.gateway.accounts.base import Account


class OpenAiAccount(Account):
    def _declared_headers(self) -> Iterator[tuple[str, str]]:
        for header, name in (("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")):
            if value := self.secret(name):
                yield header, value
