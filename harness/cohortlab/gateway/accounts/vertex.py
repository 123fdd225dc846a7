"""Claude and Gemini on Google's Vertex AI."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from cohortlab.errors import LabError
from cohortlab.gateway.accounts.anthropic import ClaudeAccount, name_and_date
from cohortlab.gateway.accounts.base import Outgoing, as_body, query_of
from cohortlab.gateway.accounts.cloud import CloudAccount
from cohortlab.gateway.prices import Tariff
from cohortlab.gateway.wires.base import ModelRequest
from cohortlab.lab.models import Price

CREDENTIALS = "GOOGLE_APPLICATION_CREDENTIALS"
SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
REGIONAL_PREMIUM = 1.1  # for Claude from 4.5 on and Gemini from 3 on, anywhere but the global endpoint
BEFORE_THE_PREMIUM = re.compile(r"claude-(3.*|(sonnet|opus)-4(-[01])?)|gemini-[12]\..*")


class Vertex(CloudAccount):
    kind, title, extra, library = "vertex", "Vertex AI", "vertex", "google.auth.transport.requests"
    chain = "Google's default credentials"
    project_variables: ClassVar[tuple[str, ...]]
    location_variable: ClassVar[str]
    default_location: ClassVar[str]
    address_variable: ClassVar[str]

    @cached_property
    def _found(self) -> Any:
        """google-auth reads the shell's variables itself, but not the lab's .env. Its errors quote the variable."""
        import google.auth

        if not (given := self.variables.get(CREDENTIALS, "").strip()):
            return google.auth.default(SCOPES, self._transport)[0]
        try:
            text = given if given.startswith("{") else Path(given).expanduser().read_text("utf-8-sig")
            fields = dict(json.loads(text, strict=False))  # .env turns a key's escapes into line breaks
        except OSError, ValueError, TypeError:
            raise LabError(f"{CREDENTIALS} must name a JSON file of Google's credentials, or hold that JSON.") from None
        self.secrets.add(*(fields.get(name) for name in ("private_key", "client_secret", "refresh_token")))
        return google.auth.load_credentials_from_dict(fields, SCOPES, request=self._transport)[0]

    @cached_property
    def _transport(self) -> Any:
        from google.auth.transport.requests import Request

        return Request(self.trust.session())

    def sign(self, outgoing: Outgoing) -> Mapping[str, str]:
        credentials, headers = self._found, dict[str, str]()
        credentials.before_request(self._transport, "POST", outgoing.url, headers)
        self.secrets.add(credentials.token)
        return headers

    def is_outage(self, error: Exception) -> bool:
        from google.auth.exceptions import TransportError

        return isinstance(error, TransportError) or bool(getattr(error, "retryable", False))

    @cached_property
    def project(self) -> str:
        named = (self.variables[name].strip() for name in self.project_variables if name in self.variables)
        if not (project := next(named, None)):
            raise LabError(f"{self.title} needs a project. Set {self.project_variables[0]}.")
        return project

    @cached_property
    def location(self) -> str:
        location = self.variables.get(self.location_variable, self.default_location).strip()
        if not re.fullmatch(r"[a-z][a-z0-9-]*", location):
            raise LabError(f"'{location}' is not a location. Set {self.location_variable} to one, such as global.")
        return location

    @property
    def other_address(self) -> str | None:
        return self.address_in(self.address_variable)

    @property
    def _host(self) -> str:
        if self.location in ("us", "eu"):
            return f"https://aiplatform.{self.location}.rep.googleapis.com"
        return f"https://{f'{self.location}-' * (self.location != 'global')}aiplatform.googleapis.com"

    @cached_property
    @abstractmethod
    def _models(self) -> str:
        """The address under which the models are."""

    @property
    def _place(self) -> str:
        return f"/projects/{quote(self.project, safe=':')}/locations/{self.location}"

    def tariff(self, model: str, price: Price | None) -> Tariff:
        is_plain = self.location == "global" or BEFORE_THE_PREMIUM.fullmatch(name_and_date(model)[0])
        return Tariff("google", model, price, premium=1 if is_plain else REGIONAL_PREMIUM)

    def check(self) -> None:
        super().check()
        _ = self._models


class ClaudeOnVertex(ClaudeAccount, Vertex):
    project_variables = ("ANTHROPIC_VERTEX_PROJECT_ID", "GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT")
    location_variable, default_location, address_variable = "CLOUD_ML_REGION", "us-east5", "ANTHROPIC_VERTEX_BASE_URL"

    @cached_property
    def base_url(self) -> str:
        return self.other_address or f"{self._host}/v1"

    @cached_property
    def _models(self) -> str:
        return f"{self.base_url}{self._place}/publishers/anthropic/models"

    @cached_property
    def credentials(self) -> dict[str, str]:
        token = self.skips_sign_in and self.secret("ANTHROPIC_AUTH_TOKEN")
        return {"authorization": f"Bearer {token}"} if token else {}

    @property
    def proof(self) -> str:
        return f"{super().proof}, for {self.project} in {self.location}"

    def model_id(self, model: str) -> str:
        return "@".join(filter(None, name_and_date(model)))

    def outgoing(self, request: ModelRequest) -> Outgoing:
        headers, body, model = super().outgoing(request).headers, request.body, self.model_id(request.model)
        if not request.wire.cloud:
            fields = {name: value for name, value in request.fields.items() if name != "model"}
            fields |= {"anthropic_version": "vertex-2023-10-16"} | ({"model": model} if request.counts_tokens else {})
            headers, body = {**headers, "content-type": "application/json"}, as_body(fields)
        name = "count-tokens" if request.counts_tokens else quote(model, safe="@")
        return Outgoing(
            f"{self._models}/{name}:{'streamRawPredict' if request.streams else 'rawPredict'}", headers, body
        )


class GeminiOnVertex(Vertex):
    """With GOOGLE_API_KEY and no project it is Vertex's express mode, as for Google's own SDK."""

    project_variables = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID")
    location_variable, default_location = "GOOGLE_CLOUD_LOCATION", "global"
    address_variable = "GOOGLE_VERTEX_BASE_URL"

    @cached_property
    def credentials(self) -> dict[str, str]:
        has_project = any(name in self.variables for name in self.project_variables)
        return {"x-goog-api-key": key} if not has_project and (key := self.secret("GOOGLE_API_KEY")) else {}

    @cached_property
    def base_url(self) -> str:
        return self.other_address or ("https://aiplatform.googleapis.com" if self.credentials else self._host)

    @cached_property
    def _models(self) -> str:
        return f"{self.base_url}/v1beta1{'' if self.credentials else self._place}/publishers/google/models"

    @property
    def proof(self) -> str:
        return "GOOGLE_API_KEY" if self.credentials else f"{super().proof}, for {self.project} in {self.location}"

    def outgoing(self, request: ModelRequest) -> Outgoing:
        url = f"{self._models}/{request.path.rpartition('/')[2]}{query_of(request)}"
        return Outgoing(url, dict(request.headers), request.body)
