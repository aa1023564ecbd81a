"""The transport for OpenAI-compatible endpoints."""

from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson
from yarl import URL

from agentlocate.llm import wire
from agentlocate.llm.errors import CallError, Fatal, Transient
from agentlocate.llm.failures import failure
from agentlocate.llm.route import Route
from agentlocate.llm.types import Reply, Request

MAX_REPLY_BYTES = 8 * 2**20


class HttpTransport:
    """One pool of connections to one base URL."""

    def __init__(self, route: Route) -> None:
        assert route.base_url is not None
        self._route = route
        self._base = URL(route.base_url)
        self._completions = self._url("chat/completions")
        key = route.api_key()
        host = self._base.host or ""
        direct = host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host)
        # Not `trust_env`, which would also send credentials from .netrc.
        self._proxy = None if direct else getproxies().get(self._base.scheme)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            headers={"Authorization": f"Bearer {key}"} if key else None,
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def send(self, request: Request) -> Reply:
        payload = orjson.dumps(wire.request_body(self._route, request))
        raw = await self.fetch("POST", self._completions, payload)
        try:
            body = orjson.loads(raw)
        except orjson.JSONDecodeError:
            raise Transient(f"{self._route.destination} did not answer in JSON. Check base_url.") from None
        if error := wire.embedded_error(body):
            raise failure(self._route, *error, {})
        return wire.read_completion(body, request.tokens)

    async def fetch(
        self, method: str, path: str | URL, data: Any = None, limit: int = MAX_REPLY_BYTES
    ) -> bytearray:
        """The body of a successful response. Redirects are refused: they would send the trace elsewhere."""
        try:
            async with self._session.request(
                method,
                self._url(path) if isinstance(path, str) else path,
                data=data,
                headers={"Content-Type": "application/json"} if isinstance(data, bytes) else None,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                raw = bytearray()
                async for chunk in response.content.iter_any():
                    raw += chunk
                    if len(raw) > limit:
                        raise CallError(f"the reply is larger than {limit // 2**20} MiB")
        except aiohttp.ClientSSLError as error:
            raise Fatal(f"{error}. Check base_url, or name your CA bundle in SSL_CERT_FILE.") from None
        except aiohttp.ClientError as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise Transient(f"no answer from {self._route.destination}: {cause}") from None
        if response.status != 200:
            raise failure(self._route, response.status, raw.decode(errors="replace"), response.headers)
        return raw

    async def close(self) -> None:
        await self._session.close()

    def _url(self, path: str) -> URL:
        return (self._base / path).with_query(self._base.query)
