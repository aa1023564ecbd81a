"""Prices and providers from litellm's table, read without the two seconds that importing litellm takes."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

from agentlocate.llm.types import Price


@cache
def _table() -> dict[str, dict[str, Any]]:
    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, dict[str, Any]] = orjson.loads(path.read_bytes())
    return table


def provider_of(model: str) -> str | None:
    """The provider that a litellm name starts with, or else the one that serves a model of that name."""
    prefix, slash, _ = model.partition("/")
    if slash and prefix in _providers():
        return prefix
    return _table().get(model, {}).get("litellm_provider")


@cache
def _providers() -> set[str]:
    listed = {entry.get("litellm_provider", "").partition("-")[0] for entry in _table().values()}
    return listed | {"ollama_chat", "hosted_vllm", "lm_studio", "litellm_proxy", "huggingface"}


def listed_price(model: str) -> Price | None:
    """The list price of a model, if litellm knows it."""
    prefix, _, bare = model.partition("/")
    entry = _table().get(model)
    if entry is None and _table().get(bare, {}).get("litellm_provider", "").partition("-")[0] == prefix:
        entry = _table()[bare]
    if not entry or "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    keys = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cached": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }
    prices = {name: entry[key] * 1e6 for name, key in keys.items() if entry.get(key) is not None}
    batch = entry.get("input_cost_per_token_batches")
    return Price(**prices, batch=batch / entry[keys["input"]] if batch and prices["input"] else 1.0)
