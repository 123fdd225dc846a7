"""How the harness reaches other hosts: through the user's proxy, and trusting what their other tools trust."""

import functools
import os
import ssl
import sys
import urllib.request
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from cohortlab.errors import InfraError, Reason

if TYPE_CHECKING:
    import requests

CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE")


@functools.lru_cache(maxsize=64)
def proxy_for(url: str) -> str | None:
    """The host's proxy for an address. aiohttp's own look-up runs in a thread for every request."""
    parts = urlsplit(url)
    direct = parts.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(parts.hostname or "")
    return None if direct else urllib.request.getproxies().get(parts.scheme)


class Trust:
    """The system's certificates, and beside them those in each file that a variable names."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._files = {name: os.path.expanduser(variables[name]) for name in CA_VARIABLES if name in variables}
        self._unread: list[str] = []

    @cached_property
    def context(self) -> ssl.SSLContext:
        """On Linux, truststore would only read OpenSSL's own store again for each connection."""
        import truststore

        context = (ssl.SSLContext if sys.platform == "linux" else truststore.SSLContext)(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as for curl, a company's intermediate is enough
        if os.path.isfile(system := ssl.get_default_verify_paths().openssl_cafile):  # SSL_CERT_FILE would hide it
            context.load_verify_locations(system)
        for name, file in self._files.items():
            try:
                context.load_verify_locations(file)
            except OSError as error:  # a stale variable matters only once a certificate is refused
                problem = "is not in PEM form" if isinstance(error, ssl.SSLError) else "cannot be read"
                self._unread.append(f" The file that {name} names {problem}.")
        return context

    def fault(self, error: BaseException) -> InfraError:
        why = getattr(error, "verify_message", None) or "it could not be verified"
        fix = "Name your company's CA file in SSL_CERT_FILE, REQUESTS_CA_BUNDLE or NODE_EXTRA_CA_CERTS."
        detail = f"the provider's certificate is not trusted: {why.rstrip('.')}. {fix}"
        return InfraError(Reason.BAD_CERTIFICATE, detail + "".join(self._unread))

    def session(self) -> requests.Session:
        """For the clouds' libraries, which would trust their own list alone."""
        import requests.adapters

        context = self.context

        class Adapter(requests.adapters.HTTPAdapter):
            def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
                host, pool = super().build_connection_pool_key_attributes(request, True, cert)
                return host, {**pool, "ssl_context": context}

        session = requests.Session()
        session.mount("https://", Adapter())
        return session
