"""Claude on Amazon Bedrock, through its Invoke API."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote

from cohortlab.errors import LabError
from cohortlab.gateway.accounts.anthropic import ClaudeAccount, name_and_date
from cohortlab.gateway.accounts.base import Outgoing, as_body
from cohortlab.gateway.accounts.cloud import CloudAccount
from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.prices import Tariff
from cohortlab.gateway.wires.base import Json, ModelRequest, event
from cohortlab.gateway.wires.clouds import EVENT_STREAM
from cohortlab.lab.models import Price

PREFIXES = {"us-gov-": "us-gov", "us-": "us", "eu-": "eu", "ap-": "apac", "": "global"}  # by the region's start
GOVCLOUD_PREMIUM = 1.2 / 1.1  # it costs 20% more than the global profile, and is listed as a regional one
API_KEY = "AWS_BEARER_TOKEN_BEDROCK"


class Bedrock(ClaudeAccount, CloudAccount):
    kind, title, extra, library = "bedrock", "Amazon Bedrock", "bedrock", "botocore"
    chain = "the AWS credential chain"
    has_structured_output = False  # only older models have it here

    def check(self) -> None:
        self.require_library()  # for its event stream, even with an API key
        super().check()

    @cached_property
    def _session(self) -> Any:
        """botocore reads the shell's variables itself, but not the lab's .env."""
        self.require_library()
        import botocore.session

        session = botocore.session.Session(profile=self.variables.get("AWS_PROFILE"))
        for setting, name in (("config_file", "AWS_CONFIG_FILE"), ("credentials_file", "AWS_SHARED_CREDENTIALS_FILE")):
            session.set_config_variable(setting, self.variables.get(name))
        if key := self.secret("AWS_ACCESS_KEY_ID"):
            session.set_credentials(key, self.secret("AWS_SECRET_ACCESS_KEY") or "", self.secret("AWS_SESSION_TOKEN"))
        return session

    @cached_property
    def region(self) -> str:
        named = self.variables.get("AWS_REGION") or self.variables.get("AWS_DEFAULT_REGION")
        region = (named or self._profiles_region() or "us-east-1").strip()
        if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", region):
            raise LabError(f"'{region}' is not an AWS region. Set AWS_REGION to one, such as us-east-1.")
        return region

    def _profiles_region(self) -> Any:
        session = self._session
        from botocore.exceptions import BotoCoreError

        try:
            return session.get_config_variable("region")
        except BotoCoreError as error:
            raise LabError(f"{self.title}: {error}. Check AWS_PROFILE and your AWS config file.") from None

    @property
    def other_address(self) -> str | None:
        return self.address_in("ANTHROPIC_BEDROCK_BASE_URL")

    @cached_property
    def base_url(self) -> str:
        usual = f"https://bedrock-runtime.{self.region}.amazonaws.com"
        return self.other_address or usual

    @cached_property
    def credentials(self) -> dict[str, str]:
        key = self.secret(API_KEY) or (self.skips_sign_in and self.secret("ANTHROPIC_AUTH_TOKEN"))
        return {"authorization": f"Bearer {key}"} if key else {}

    @property
    def proof(self) -> str:
        return f"{API_KEY if API_KEY in self.variables else super().proof}, in {self.region}"

    def sign(self, outgoing: Outgoing) -> Mapping[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import NoCredentialsError

        if not (found := self._session.get_credentials()) or not (now := found.get_frozen_credentials()).secret_key:
            raise NoCredentialsError
        self.secrets.add(now.access_key, now.secret_key, now.token)
        covered = {
            name: value for name, value in outgoing.headers.items() if name.startswith(("x-amz", "content-type"))
        }
        request = AWSRequest("POST", outgoing.url, covered, outgoing.body)
        SigV4Auth(now, "bedrock", self.region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}

    def is_outage(self, error: Exception) -> bool:
        from botocore import exceptions

        return isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError)

    def model_id(self, model: str) -> str:
        """The inference profile that Claude Code would choose for the region."""
        if not model.startswith("claude"):
            return model
        prefix = next(prefix for start, prefix in PREFIXES.items() if self.region.startswith(start))
        if prefix != "us-gov":
            prefix = self.variables.get("ANTHROPIC_BEDROCK_REGION_PREFIX", prefix).strip()
        name, date = name_and_date(model)
        version = f"-{date}-v1:0" if date else "-v1" * (name == "claude-opus-4-6")
        return f"{prefix}.anthropic.{name}{version}"

    def tariff(self, model: str, price: Price | None) -> Tariff:
        """A regional profile costs more than the global one. An ARN ends with the name that it is listed under."""
        name = self.model_id(model).rpartition("/")[2]
        return Tariff("aws", model, price, name, GOVCLOUD_PREMIUM if name.startswith("us-gov.") else 1)

    def tier_in(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {"service_tier": tier} if (tier := headers.get("x-amzn-bedrock-service-tier")) else {}

    def serves(self, request: ModelRequest) -> bool:
        """Its way of counting tokens has another form, which only its own clients send and read."""
        return request.wire.cloud == self.kind or not (request.wire.cloud or request.counts_tokens)

    def outgoing(self, request: ModelRequest) -> Outgoing:
        headers, body = super().outgoing(request).headers, request.body
        if not request.wire.cloud:
            fields = {name: value for name, value in request.fields.items() if name not in ("model", "stream")}
            if betas := [beta.strip() for beta in headers.pop("anthropic-beta", "").split(",") if beta.strip()]:
                fields["anthropic_beta"] = betas
            headers = {**headers, "content-type": "application/json", "accept": "application/json"}
            body = as_body({**fields, "anthropic_version": "bedrock-2023-05-31"})
        action = "count-tokens" if request.counts_tokens else "invoke" + "-with-response-stream" * request.streams
        return Outgoing(f"{self.base_url}/model/{quote(self.model_id(request.model), safe='')}/{action}", headers, body)

    def decoder(self, content_type: str) -> Callable[[bytes], bytes] | None:
        return _EventStream() if content_type == EVENT_STREAM else super().decoder(content_type)

    def error_in(self, body: bytes, headers: Mapping[str, str]) -> Json | None:
        fields, kind = parse_object(body), headers.get("x-amzn-errortype", "").partition(":")[0]
        return super().error_in(body, headers) or {
            "type": kind,
            "message": fields.get("message", fields.get("Message")),
        }


class _EventStream:
    """Turns Bedrock's binary frames into the events that Anthropic's own API would have sent."""

    def __init__(self) -> None:
        from botocore.eventstream import EventStreamBuffer

        self._frames = EventStreamBuffer()

    def __call__(self, chunk: bytes) -> bytes:
        from botocore.eventstream import ParserError

        self._frames.add_data(chunk)
        try:
            return b"".join(self._event(frame.headers, parse_object(frame.payload)) for frame in self._frames)
        except ParserError:
            raise ValueError("a frame is damaged") from None

    @staticmethod
    def _event(headers: Json, payload: Json) -> bytes:
        if headers.get(":message-type") == "event":
            return event(json.loads(base64.b64decode(payload["bytes"]))) if "bytes" in payload else b""
        kind = headers.get(":exception-type") or headers.get(":error-code")
        message = payload.get("message") or headers.get(":error-message")
        return event({"type": "error", "error": {"type": kind, "message": message}})
