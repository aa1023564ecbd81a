"""The transport for every provider that does not speak the OpenAI protocol."""

import os

from agentlocate.llm import wire
from agentlocate.llm.errors import Fatal
from agentlocate.llm.failures import failure
from agentlocate.llm.route import Route
from agentlocate.llm.types import Reply, Request

# Without these, importing litellm downloads prices and tokenizers and loads .env files.
os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import litellm

litellm.suppress_debug_info = True  # it prints to standard output


class LitellmTransport:
    """One model behind litellm, with litellm's own retries off."""

    def __init__(self, route: Route) -> None:
        self._route = route
        self._ollama_window = 8192
        # Given no key, litellm would send the provider's ambient one to the custom address.
        self._key = route.api_key() or ("none" if route.base_url else None)

    async def send(self, request: Request) -> Reply:
        try:
            response = await litellm.acompletion(
                **wire.request_body(self._route, request),
                **self._window(request),
                api_base=self._route.base_url,
                api_key=self._key,
                max_retries=0,
                timeout=self._route.endpoint.timeout_s,
            )
        except Exception as error:
            status = getattr(error, "status_code", None)
            if not isinstance(status, int):
                raise Fatal(f"litellm cannot call {self._route.model}: {error}") from None
            headers = getattr(error, "litellm_response_headers", None) or {}
            headers = {name.lower(): value for name, value in headers.items()}
            raise failure(self._route, status, str(error), headers) from None
        body = response.model_dump(warnings=False)
        for choice in body["choices"]:
            # Providers without structured output give it as the arguments of a forced tool call.
            if not choice["message"].get("content") and choice["message"].get("tool_calls"):
                choice["message"]["content"] = choice["message"]["tool_calls"][0]["function"]["arguments"]
        return wire.read_completion(body, request.tokens)

    def _window(self, request: Request) -> dict[str, int]:
        """Ollama silently drops what overflows its small default window. Each new size reloads the model."""
        if not self._route.model.startswith("ollama"):
            return {}
        while self._ollama_window < request.tokens * 1.5 + 2048:
            self._ollama_window *= 2
        return {"num_ctx": self._ollama_window}

    async def close(self) -> None:
        """litellm keeps its connections for the life of the process."""
