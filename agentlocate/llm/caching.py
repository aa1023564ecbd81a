"""Prompt caching, for the models that charge extra to write to the cache.

An entry can be read only once the call that writes it is answered, and only with the same schema. So a prefix
is marked only where several judges ask one model at once: the first writes it, and the others wait for it.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from os.path import commonprefix
from typing import Any

import orjson

from agentlocate.llm.catalogue import shortest_cached_prefix
from agentlocate.llm.route import Route
from agentlocate.llm.types import CHARS_PER_TOKEN, Request

_GPT_WITH_BREAKPOINTS = re.compile(r"\bgpt-(5\.[6-9]|[6-9])")
_CLAUDE_CACHES_AT = ("anthropic", "bedrock", "vertex_ai", "openrouter")


def caches_unasked(route: Route) -> bool:
    """From GPT-5.6 on, every prompt is cached at a surcharge, unless the request says not to."""
    speaks_openai = route.transport == "http" or route.provider == "azure"
    return speaks_openai and bool(_GPT_WITH_BREAKPOINTS.search(route.model))


def cache_mark(route: Route) -> dict[str, Any]:
    """What marks the end of a prefix. Empty for a model that caches for nothing, or not at all."""
    if caches_unasked(route):
        return {"prompt_cache_breakpoint": {"mode": "explicit"}}
    if "claude" in route.model and route.provider.startswith(_CLAUDE_CACHES_AT):
        return {"cache_control": {"type": "ephemeral"}}
    return {}


@dataclass
class _Group:
    prompts: list[str] = field(default_factory=list)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    written: int = 0  # the length of the cached prefix, once its call has been answered


class SharedPrefixes:
    """Finds the requests about one trace that arrive together and begin alike."""

    def __init__(self) -> None:
        self._forming: dict[Hashable, _Group] = {}

    def turn(self, trace: str, route: Route, request: Request) -> AbstractAsyncContextManager[Request]:
        """The request, marked if that saves money. Make its call inside the block."""
        return self._turn(trace, route, request) if cache_mark(route) else nullcontext(request)

    @asynccontextmanager
    async def _turn(self, trace: str, route: Route, request: Request) -> AsyncIterator[Request]:
        *opening, last = request.messages
        shortest = shortest_cached_prefix(route.endpoint.model) * CHARS_PER_TOKEN
        key = (
            trace,
            (route.model, route.account, orjson.dumps([request.schema, route.endpoint.reply_settings])),
            route.endpoint.concurrency,  # a slower judge would fall behind, and find the entry expired
            (*opening, last.content[:shortest]),
        )
        group = self._forming.setdefault(key, _Group())
        group.prompts.append(last.content)
        if len(group.prompts) > 1:
            await group.ended.wait()
            yield replace(request, cached_prefix=group.written)
            return
        try:
            try:
                await asyncio.sleep(0)  # the trace's other judges join
            finally:
                del self._forming[key]
            length = _shared_length(group.prompts)
            if length < shortest:
                length = 0
                group.ended.set()
            yield replace(request, cached_prefix=length)
            group.written = length
        finally:
            group.ended.set()


def _shared_length(prompts: list[str]) -> int:
    """To the end of the last paragraph that all have, and only if that is the bulk of each."""
    length = commonprefix(prompts).rfind("\n\n") if len(prompts) > 1 else 0  # noqa: RUF071
    return length if 2 * length > max(map(len, prompts)) else 0
