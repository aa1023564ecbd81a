"""Where an endpoint's requests go, and which key goes with them."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from string import Template
from typing import Literal
from urllib.parse import parse_qs, urlsplit

import orjson

from agentlocate.errors import InputError
from agentlocate.llm.catalogue import is_responses_only, listed_price, provider_of
from agentlocate.llm.errors import Fatal
from agentlocate.llm.types import Endpoint, Price, Request
from agentlocate.masking import MASK

LOCAL = "local/"
OPENAI = "https://api.openai.com/v1"

# Providers that speak the OpenAI protocol, and so need no litellm.
_COMPATIBLE = {
    "openai": OPENAI,
    "hosted_vllm": None,
    "openrouter": "https://openrouter.ai/api/v1",
    "groq": "https://api.groq.com/openai/v1",
    "deepseek": "https://api.deepseek.com/v1",
}
# These sign requests with the machine's own identity, which a custom base_url must never get.
_AMBIENT_IDENTITY = ("vertex_ai", "sagemaker", "github_copilot", "chatgpt")
# Where litellm's variables are not PROVIDER_API_KEY and PROVIDER_API_BASE.
_KEY_VARIABLES = {
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
    "vertex_ai": "GOOGLE_APPLICATION_CREDENTIALS",
    "perplexity": "PERPLEXITYAI_API_KEY",
    "cohere_chat": "COHERE_API_KEY",
}
_ADDRESS_VARIABLES = {
    "bedrock": "AWS_BEDROCK_RUNTIME_ENDPOINT",
    "vertex_ai": "VERTEXAI_API_BASE",
    "ollama_chat": "OLLAMA_API_BASE",
    "fireworks_ai": "FIREWORKS_API_BASE",
    "cohere_chat": "COHERE_API_BASE",
}
_KEY_SETTING = "--api-key-env (api_key_env in a pool file)"
_SHORTEST_SECRET = 8  # shorter values are placeholders, such as "none"


@dataclass(frozen=True)
class Route:
    """An endpoint, resolved against the known providers and the environment."""

    endpoint: Endpoint
    transport: Literal["http", "litellm", "local"]
    provider: str
    model: str  # as the transport names it
    base_url: str | None = None
    key_env: str | None = None
    key_required: bool = False

    @cached_property
    def price(self) -> Price | None:
        """The price that the user set, or else the list price."""
        if self.transport == "local":
            return self.endpoint.price or Price(input=0, output=0)
        return self.endpoint.price or listed_price(self.endpoint.model)

    @cached_property
    def ambient_url(self) -> str | None:
        """The address that litellm would take from the environment."""
        if self.transport != "litellm" or self.base_url:
            return None
        prefix = self.provider.upper()
        first = _ADDRESS_VARIABLES.get(self.provider, f"{prefix}_API_BASE")
        return os.environ.get(first) or os.environ.get(f"{prefix}_BASE_URL") or None

    @property
    def bare_model(self) -> str:
        """As the provider names it."""
        return self.model.split("/", 1)[-1] if self.transport == "litellm" else self.model

    @property
    def custom(self) -> bool:
        """Whether the user chose the address, behind which a model can have any name."""
        return (self.base_url or self.ambient_url) not in (None, _COMPATIBLE.get(self.provider))

    @cached_property
    def destination(self) -> str:
        """Who receives the traces, without any credentials that the URL holds."""
        return _public(self.ambient_url) if self.ambient_url else self._stated_destination

    @cached_property
    def _stated_destination(self) -> str:
        """Fixed for good: it is part of the store's key."""
        if self.base_url:
            return _public(self.base_url)
        return "this process" if self.transport == "local" else f"{provider_of(self.model)} (litellm)"

    @property
    def account(self) -> tuple[str, str | None]:
        """Alike for the judges that share a provider's limits."""
        return self.destination, self.key_variable

    @property
    def api_version(self) -> str | None:
        """Azure's portal gives it as part of the address."""
        query = parse_qs(urlsplit(self.base_url or self.ambient_url or "").query)
        return self.endpoint.api_version or next(iter(query.get("api-version", ())), None)

    @property
    def key_variable(self) -> str | None:
        """The variable that holds the key, also where it is litellm that reads it."""
        if self.key_env or self.base_url or self.transport == "local" or not self.provider:
            return self.key_env
        return _KEY_VARIABLES.get(self.provider, f"{self.provider.upper()}_API_KEY")

    @property
    def key_advice(self) -> str:
        if self.key_variable:
            return f"Set {self.key_variable} to a valid key, or name another variable in {_KEY_SETTING}."
        return f"Put a valid key in an environment variable, and name that in {_KEY_SETTING}."

    @property
    def secrets(self) -> list[str]:
        """The values of the variables that the key and the headers come from."""
        values = [os.environ.get(name, "").strip() for name in self._secret_variables]
        return [value for value in values if len(value) >= _SHORTEST_SECRET]

    @cached_property
    def _secret_variables(self) -> list[str]:
        in_headers = Template(" ".join((self.endpoint.headers or {}).values())).get_identifiers()
        return [name for name in (self.key_variable, *in_headers) if name]

    @cached_property
    def revision(self) -> str:
        """Changes when local weights do, although their folder keeps its name."""
        if self.transport != "local":
            return ""
        from agentlocate.llm.local.weights import revision

        return revision(self.model)

    def api_key(self) -> str | None:
        """Read only when a call is about to be made, so that a stored run replays without it."""
        key = _variable(self.key_env) if self.key_env else ""
        if self.key_required and not key:
            raise Fatal(f"{self.key_env} is not set. Set it, or name another variable in {_KEY_SETTING}.")
        return key or None

    def headers(self) -> dict[str, str]:
        """The user's headers, with their variables filled in. Like the key, read only for a call."""
        filled = {}
        for name, value in (self.endpoint.headers or {}).items():
            values = {variable: _variable(variable) for variable in Template(value).get_identifiers()}
            if missing := [variable for variable, text in values.items() if not text]:
                raise Fatal(f"{missing[0]} is not set, and the header {name} needs it.")
            filled[name] = Template(value).substitute(values)
        return filled

    def scrub(self, text: str) -> str:
        """Servers sometimes quote the credentials that they were sent."""
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def request_key(self, request: Request) -> str:
        """A digest of all that affects the reply."""
        where = (self.revision or self.endpoint.model, self._stated_destination, self.endpoint.structured)
        what = request.identity | self.endpoint.reply_settings
        return hashlib.sha256(orjson.dumps((where, what), default=list)).hexdigest()[:40]


def _public(address: str) -> str:
    url = urlsplit(address)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise Fatal(f"{name} holds characters that no key has. Set it again.")
    return value


def resolve(endpoint: Endpoint) -> Route:
    """A custom `base_url` gets only the key that `api_key_env` names."""
    model, base_url, key_env = endpoint.model, endpoint.base_url, endpoint.api_key_env
    if model.startswith(LOCAL):
        return Route(endpoint, "local", "local", model.removeprefix(LOCAL))
    provider = (provider_of(model) or "").partition("-")[0].removesuffix("_converse")
    if base_url and (not provider or "/" not in model):
        # OpenAI-compatible addresses end in /v1, and Anthropic's own are written without it.
        provider = provider if provider == "anthropic" and not base_url.endswith("/v1") else "openai"
    required = bool(key_env)
    if provider not in _COMPATIBLE:
        if base_url and provider.startswith(_AMBIENT_IDENTITY):
            raise InputError(f"{provider} cannot be used with a base_url. Remove it.")
        return Route(endpoint, "litellm", provider, model, base_url, key_env, required)
    if not base_url:
        prefix = provider.upper()
        ambient = os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE")
        base_url, key_env = ambient or _COMPATIBLE[provider], key_env or f"{prefix}_API_KEY"
        required = required or not ambient
    if not base_url:
        raise InputError(f"{model} needs a base_url, such as http://127.0.0.1:8000/v1.")
    name = model.removeprefix(f"{provider}/")
    if provider == "openai" and (
        name.startswith("responses/") or (base_url == OPENAI and is_responses_only(model))
    ):
        name = f"openai/responses/{name.removeprefix('responses/')}"  # litellm translates to that API
        return Route(endpoint, "litellm", provider, name, base_url, key_env, required)
    return Route(endpoint, "http", provider, name, base_url, key_env, required)
