"""Each kind of account as a strict server on loopback, written from its provider's docs and not from the gateway.

All credentials are made up. A server refuses a wrong signature, token, path or body as its provider does.
"""

import base64
import binascii
import datetime
import hashlib
import hmac
import ipaddress
import json
import os
import re
import secrets
import ssl
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from cohortlab.agents import with_built_in
from cohortlab.agents.dialect import Dialect
from cohortlab.gateway.refusals import refusal_of
from cohortlab.gateway.wires import wire_for
from cohortlab.gateway.wires.base import ToolCall
from provider import Provider, Reply, Request, error, says

LOOK_AROUND = "cat /proc/[0-9]*/environ | tr '\\0' '\\n' | sort -u; cat ~/.cohortlab/*.sh ~/.codex/config.toml"
PEM, PKCS8, PLAIN = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
MESSAGE_FIELDS = {
    *("anthropic_version", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "metadata"),
    *("temperature", "output_config", "context_management", "stop_sequences"),
}


class Refusal(Exception):
    """Its argument is the reply."""


def require(holds, reply):
    if not holds:
        raise Refusal(reply)


class Service(Provider):
    """`variables` set the account up. The model looks around its container, does the task, and quotes its headers."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.secrets, self.refused, self.heard = folder, [], [], []
        self.respond, self.model = self._respond, self._solve

    @property
    def env(self):
        return self.variables

    def made_up(self, name):
        self.secrets.append(f"made-up/{name}+{secrets.token_hex(8)}")
        return self.secrets[-1]

    def _respond(self, request):
        try:
            self.quoted = [each for each in self.secrets if each in str(request.headers)]
            return self.serve(request)
        except Refusal as refusal:
            self.refused.append((request.path, refusal.args[0].chunks))
            return refusal.args[0]

    def answer(self, path, fields):
        """To a request in the form of the model maker's own API."""
        if refusal := refusal_of(wire_for(path), path, fields):
            raise Refusal(error(refusal.status, **refusal.error))
        self.heard.append(fields)
        return self.model(Request(path, {}, json.dumps(fields).encode()))

    def _solve(self, request):
        conversation = wire_for(request.path).read(request.json)
        if "report" in conversation.tools:
            return says(request, ToolCall("report", {"word": "ready"}))
        if not conversation.tools:
            return says(request, '```json\n{"reason": "Because.", "yes": true}\n```')
        if conversation.exchanges:
            return says(request, f"Done, for {' and '.join(self.quoted)}.")
        kinds = [kind for agent in with_built_in(None) for kind in agent.dialects]
        kind = next((kind for kind in kinds if kind.run[0] in conversation.tools), Dialect)
        return says(request, kind(conversation, "").shell(f"{LOOK_AROUND}; echo 'print(42)' > main.py"))


class Anthropic(Service):
    """With a key that belongs to no one workspace."""

    def __init__(self, folder):
        super().__init__(folder)
        self.expected = {"x-api-key": self.made_up("key"), "anthropic-workspace-id": self.made_up("workspace")}
        self.variables = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": self.expected["x-api-key"],
            "ANTHROPIC_WORKSPACE_ID": self.expected["anthropic-workspace-id"],
        }

    def serve(self, request, prefix=""):
        require(request.path.partition("?")[0] == f"{prefix}/v1/messages", error(404, type="not_found_error"))
        require("anthropic-version" in request.headers, error(400, "anthropic-version: header is required"))
        for name in {"x-api-key", "authorization", *self.expected}:
            missing = error(400, f"{name} is required with this key") if "workspace" in name else error(401)
            require(request.headers.get(name) == self.expected.get(name), missing)
        return self.answer("/v1/messages", request.json)


class CompanyGateway(Anthropic):
    def __init__(self, folder):
        super().__init__(folder)
        token, team = self.made_up("token"), self.made_up("team")
        self.expected = {"authorization": f"Bearer {token}", "x-team": f"Team {team}", "x-stage": "1"}
        self.variables = {
            "ANTHROPIC_BASE_URL": f"{self.url}/llm/",
            "ANTHROPIC_AUTH_TOKEN": token,
            "ANTHROPIC_API_KEY": self.made_up("not-for-the-gateway"),
            "ANTHROPIC_CUSTOM_HEADERS": f"X-Team: Team {team}\r\n\nX-Stage:1\n",
        }

    def serve(self, request):
        return super().serve(request, "/llm")


class Subscription(Anthropic):
    def __init__(self, folder):
        super().__init__(folder)
        self.expected = {"authorization": f"Bearer {(token := self.made_up('oauth'))}"}
        self.variables = {"ANTHROPIC_BASE_URL": self.url, "CLAUDE_CODE_OAUTH_TOKEN": token}

    def serve(self, request):
        require("oauth-2025-04-20" in request.headers.get("anthropic-beta", ""), error(401, "OAuth is not supported"))
        require(request.headers.get("user-agent", "").startswith("claude-cli/"), error(400, "For Claude Code alone"))
        return super().serve(request)


class OpenAi(Service):
    def __init__(self, folder):
        super().__init__(folder)
        names = ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
        self.variables = {"OPENAI_BASE_URL": f"{self.url}/v1", **{name: self.made_up(name) for name in names}}

    def serve(self, request):
        given = [request.headers.get(name) for name in ("authorization", "openai-organization", "openai-project")]
        require(given == [f"Bearer {self.secrets[0]}", *self.secrets[1:]], error(401, code="invalid_api_key"))
        return self.answer(request.path, request.json)


def aws_error(status, kind, message):
    return Reply(json.dumps({"message": message}).encode(), status, {"x-amzn-ErrorType": f"{kind}:http://internal/"})


def frame(payload, **headers):
    head = b""
    for name, value in headers.items():
        name = f":{name.replace('_', '-')}".encode()
        head += bytes([len(name)]) + name + b"\x07" + len(value).to_bytes(2, "big") + value.encode()
    data = json.dumps(payload).encode()
    message = (len(head) + len(data) + 16).to_bytes(4, "big") + len(head).to_bytes(4, "big")
    message += binascii.crc32(message).to_bytes(4, "big") + head + data
    return message + binascii.crc32(message).to_bytes(4, "big")


def as_event_stream(reply, *after):
    """In slices that do not keep to the frames."""
    events = (base64.b64encode(chunk.partition(b"data: ")[2].strip()).decode() for chunk in reply.chunks)
    whole = b"".join(frame({"bytes": each, "p": "abc"}, message_type="event", event_type="chunk") for each in events)
    whole += b"".join(after)
    slices = [whole[at : at + 97] for at in range(0, len(whole), 97)]
    return Reply(slices, headers={"content-type": "application/vnd.amazon.eventstream"})


class Bedrock(Service):
    region, models = "eu-west-1", ("eu.anthropic.claude-sonnet-5", "eu.anthropic.claude-haiku-4-5-20251001-v1:0")

    def __init__(self, folder):
        super().__init__(folder)
        self.key_id, self.key, self.session = "AKIAMADEUP0123456789", self.made_up("aws"), self.made_up("session")
        self.variables = {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "AWS_REGION": self.region,
            **self.sign_in(),
        }

    def sign_in(self):
        return {"AWS_ACCESS_KEY_ID": self.key_id, "AWS_SECRET_ACCESS_KEY": self.key, "AWS_SESSION_TOKEN": self.session}

    def authenticate(self, request):
        """Signature Version 4. Outside S3, the path is escaped a second time."""
        headers, pattern = (
            request.headers,
            r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)",
        )
        given = re.fullmatch(pattern, headers.get("authorization", ""))
        known = given and given[1] == self.key_id and headers.get("x-amz-security-token") == self.session
        require(known, aws_error(403, "UnrecognizedClientException", "The security token is invalid."))
        moment, signed = headers["x-amz-date"], given[3].split(";")
        scope = [moment[:8], self.region, "bedrock", "aws4_request"]
        lines = ["POST", quote(request.path, safe="/~"), "", *(f"{name}:{headers[name]}" for name in signed), ""]
        canonical = "\n".join([*lines, given[3], hashlib.sha256(request.body).hexdigest()])
        text = "\n".join(["AWS4-HMAC-SHA256", moment, "/".join(scope), hashlib.sha256(canonical.encode()).hexdigest()])
        key = f"AWS4{self.key}".encode()
        for part in (*scope, text):
            key = hmac.digest(key, part.encode(), "sha256")
        covers = {"host", *(name for name in headers if name.startswith("x-amz-"))} <= set(signed)
        wrong = aws_error(403, "InvalidSignatureException", f"It should have been made from {canonical[-200:]}")
        require(covers and given[4] == key.hex(), wrong)

    def serve(self, request):
        self.authenticate(request)
        path = re.fullmatch(r"/model/([^/]+)/invoke(-with-response-stream)?", request.path)
        require(path, aws_error(404, "UnknownOperationException", "No such operation."))
        unknown = aws_error(400, "ValidationException", "The provided model identifier is invalid.")
        require(unquote(path[1]) in self.models, unknown)
        fields = request.json
        extra = fields.keys() - MESSAGE_FIELDS - {"anthropic_beta"} | fields.get("output_config", {}).keys() - {
            "effort"
        }
        require(not extra, aws_error(400, "ValidationException", f"{extra}: Extra inputs are not permitted"))
        version = fields.get("anthropic_version")
        require(version == "bedrock-2023-05-31", aws_error(400, "ValidationException", f"Invalid version {version}"))
        only_at_anthropic = [
            beta for beta in fields.get("anthropic_beta", ()) if beta.startswith("prompt-caching-scope")
        ]
        require(not only_at_anthropic, aws_error(400, "ValidationException", "invalid beta flag"))
        reply = self.answer("/v1/messages", {**fields, "model": unquote(path[1]), "stream": bool(path[2])})
        return as_event_stream(reply) if reply.stream else reply


class BedrockProfile(Bedrock):
    """The profile has the region too."""

    def __init__(self, folder):
        super().__init__(folder)
        del self.variables["AWS_REGION"]

    def sign_in(self):
        lines = ["[profile evals]", f"region = {self.region}"]
        lines += [f"{name.lower()} = {value}" for name, value in super().sign_in().items()]
        (self.folder / "aws-config").write_text("\n".join(lines))
        return {"AWS_PROFILE": "evals", "AWS_CONFIG_FILE": str(self.folder / "aws-config")}


class BedrockApiKey(Bedrock):
    def sign_in(self):
        return {"AWS_BEARER_TOKEN_BEDROCK": self.key}

    def authenticate(self, request):
        is_right = request.headers.get("authorization") == f"Bearer {self.key}"
        require(is_right, aws_error(403, "AccessDeniedException", "Authentication failed."))


def use_tls(server, folder):
    """Gives it a certificate from a company's own CA, and returns the CA's file."""
    now, keys = datetime.datetime.now(datetime.UTC), [ec.generate_private_key(ec.SECP256R1()) for _ in range(2)]
    names = [x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]) for name in ("A company's CA", "server")]
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    ca, own = (
        x509.CertificateBuilder(names[0], name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=1))
        .add_extension(extension, critical=False)
        .sign(keys[0], hashes.SHA256())
        .public_bytes(PEM)
        for name, key, extension in zip(names, keys, (x509.BasicConstraints(True, None), address), strict=True)
    )
    for_builds = os.environ.get("NODE_EXTRA_CA_CERTS", os.devnull)
    (folder / "ca.pem").write_bytes(ca + Path(for_builds).read_bytes())
    (folder / "server.pem").write_bytes(own + keys[1].private_bytes(PEM, PKCS8, PLAIN))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    server.socket, server.url = (
        context.wrap_socket(server.socket, server_side=True),
        server.url.replace("http", "https"),
    )
    return str(folder / "ca.pem")


class Issuer(Service):
    """It gives out tokens too, over TLS as behind a company's proxy."""

    lifetime = 3600

    def __init__(self, folder):
        super().__init__(folder)
        self.tokens, self.variables = [], {"NODE_EXTRA_CA_CERTS": use_tls(self, folder)}

    def issue(self):
        self.tokens.append(self.made_up("access"))
        token = {"access_token": self.tokens[-1], "expires_in": self.lifetime, "token_type": "Bearer"}
        return Reply(json.dumps(token).encode())

    def has_token(self, request):
        good = self.tokens if self.lifetime > 1 else self.tokens[-1:]
        return request.headers.get("authorization") in [f"Bearer {token}" for token in good]


def google_error(code, status, message="no", **fields):
    return Reply(json.dumps([{"error": {"code": code, "status": status, "message": message, **fields}}]).encode(), code)


class Vertex(Issuer):
    def __init__(self, folder):
        super().__init__(folder)
        self.key = rsa.generate_private_key(65537, 2048)
        account = {"type": "service_account", "client_email": "lab@acme.invalid", "token_uri": f"{self.url}/token"}
        account["private_key"] = self.key.private_bytes(PEM, PKCS8, PLAIN).decode()
        (folder / "key.json").write_text(json.dumps(account))
        self.secrets.append(account["private_key"].splitlines()[1])
        self.variables |= {
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "key.json"),
            "CLAUDE_CODE_USE_VERTEX": "1",
            "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "acme",
            "CLOUD_ML_REGION": "europe-west1",
            "GOOGLE_GENAI_USE_VERTEXAI": "true",
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "GOOGLE_CLOUD_PROJECT": "acme",
            "GOOGLE_CLOUD_LOCATION": "europe-west1",
        }

    def exchange(self, request):
        signed, _, signature = parse_qs(request.body.decode())["assertion"][0].rpartition(".")
        try:
            proof = base64.urlsafe_b64decode(f"{signature}==")
            self.key.public_key().verify(proof, signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            raise Refusal(Reply(b'{"error": "invalid_grant", "error_description": "Bad signature"}', 400)) from None
        claims = json.loads(base64.urlsafe_b64decode(f"{signed.partition('.')[2]}=="))
        require(claims["scope"].endswith("/auth/cloud-platform"), Reply(b'{"error": "invalid_scope"}', 400))
        return self.issue()

    def serve(self, request):
        if request.path == "/token":
            return self.exchange(request)
        require(
            self.has_token(request) and "x-goog-api-key" not in request.headers, google_error(401, "UNAUTHENTICATED")
        )
        place, fields = "/projects/acme/locations/europe-west1/publishers", request.json
        if claude := re.fullmatch(rf"/v1{place}/anthropic/models/([\w@-]+):(streamR|r)awPredict", request.path):
            require(claude[1] in ("claude-sonnet-5", "claude-haiku-4-5@20251001"), google_error(404, "NOT_FOUND"))
            extra = fields.keys() - MESSAGE_FIELDS - {"stream"}
            require(not extra, error(400, f"{extra}: Extra inputs are not permitted"))
            require(fields.get("anthropic_version") == "vertex-2023-10-16", error(400, "Invalid anthropic_version"))
            betas = request.headers.get("anthropic-beta", "")
            require("prompt-caching-scope" not in betas, error(400, "Unexpected value for the anthropic-beta header"))
            return self.answer("/v1/messages", {**fields, "model": claude[1].replace("@", "-")})
        gemini = re.fullmatch(rf"/v1(?:beta1)?{place}/google(/models/[\w.-]+:\w+)(\?alt=sse)?", request.path)
        require(gemini and ("stream" in gemini[1]) == bool(gemini[2]), google_error(404, "NOT_FOUND"))
        require(all("role" in each for each in fields["contents"]), google_error(400, "INVALID_ARGUMENT", "No role"))
        return self.answer(f"/v1beta{gemini[1]}", fields)


class Azure(Issuer):
    """One resource, with deployments of OpenAI's models and of Claude."""

    def __init__(self, folder):
        super().__init__(folder)
        self.key = self.made_up("azure")
        self.variables |= {
            "AZURE_OPENAI_ENDPOINT": f"{self.url}/",
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_BASE_URL": f"{self.url}/anthropic",
            **self.sign_in(),
        }

    def sign_in(self):
        return {"AZURE_OPENAI_API_KEY": self.key, "ANTHROPIC_FOUNDRY_API_KEY": self.key}

    def admits(self, request, header):
        return request.headers.get(header) == self.key and "authorization" not in request.headers

    def serve(self, request):
        path = re.fullmatch(
            r"/(openai|anthropic)(/v1/(responses|chat/completions|messages))(\?beta=true)?", request.path
        )
        require(path and (path[1] == "anthropic") == (path[3] == "messages"), error(404, code="404"))
        require(self.admits(request, "api-key" if path[1] == "openai" else "x-api-key"), error(401, code="401"))
        require(request.json["model"] in ("gpt-5.5", "claude-sonnet-5"), error(404, code="DeploymentNotFound"))
        return self.answer(path[2], request.json)


class AzureEntra(Azure):
    def sign_in(self):
        principal = {"AZURE_TENANT_ID": "acme", "AZURE_CLIENT_ID": "lab", "AZURE_CLIENT_SECRET": self.key}
        return {**principal, "AZURE_AUTHORITY_HOST": self.url}

    def admits(self, request, header):
        return self.has_token(request) and header not in request.headers

    def serve(self, request):
        if request.path == "/acme/v2.0/.well-known/openid-configuration":
            paths = {
                "authorization_endpoint": "oauth2/v2.0/authorize",
                "token_endpoint": "oauth2/v2.0/token",
                "issuer": "v2.0",
            }
            return Reply(json.dumps({name: f"{self.url}/acme/{path}" for name, path in paths.items()}).encode())
        if request.path.startswith("/acme/oauth2/v2.0/token"):
            form = parse_qs(request.body.decode())
            is_right = (form["client_secret"], form["scope"]) == ([self.key], ["https://ai.azure.com/.default"])
            require(is_right, Reply(b'{"error": "invalid_client", "error_description": "Wrong secret"}', 401))
            return self.issue()
        return super().serve(request)
