"""OTLP's encoding of values and log records, in camel or snake case."""

from dataclasses import dataclass
from typing import Any

from agentlocate.readers.spans.span import hex_id, seconds
from agentlocate.readers.values import Json, first, objects, unpack


@dataclass(slots=True)
class Logged:
    """A log record, as an event of the span that it belongs to."""

    trace: str
    span: str
    name: str
    fields: Json
    time: float  # 0 if it has none
    observed: float


def attributes(given: Any) -> Json:
    """A list of keys and typed values as a plain object."""
    if not isinstance(given, list):
        given = unpack(given)
        return given if isinstance(given, dict) else {}
    plain = {}
    for item in given:
        typed = item.get("value")
        # Nearly all values are text, and a call for each would be a tenth of the time that reading takes.
        plain[item["key"]] = (type(typed) is dict and typed.get("stringValue")) or _value(typed)
    return plain


def nested(document: Json, *levels: tuple[str, ...]) -> list[Json]:
    """The records at the bottom of an envelope, given the names that each level goes by."""
    found = [document]
    for names in levels:
        found = [item for parent in found for item in objects(first(parent, *names))]
    return found


def log_records(document: Json) -> list[Json]:
    """The log records in an envelope."""
    levels = ("resourceLogs", "resource_logs"), ("scopeLogs", "scope_logs"), ("logRecords", "log_records")
    return nested(document, *levels)


def logged(record: Json) -> Logged:
    """One log record, of OTLP or of the console exporter."""
    fields, body = attributes(record.get("attributes")), record.get("body")
    body = unpack(body if "trace_flags" in record else _value(body))
    name = first(record, "eventName", "event_name") or fields.get("event.name") or ""
    trace, span = hex_id(first(record, "traceId", "trace_id")), hex_id(first(record, "spanId", "span_id"))
    observed = seconds(first(record, "observedTimeUnixNano", "observed_time_unix_nano", "observed_timestamp"))
    time = seconds(first(record, "timeUnixNano", "time_unix_nano", "timestamp")) or observed
    return Logged(trace, span, name, {**fields, **body} if isinstance(body, dict) else fields, time, observed)


def _value(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed  # Jaeger's tags are plain
    for kind, value in typed.items():
        if value is None:
            continue
        if not isinstance(value, dict):
            return int(value) if kind[0] == "i" else value
        values = value.get("values") or []
        return attributes(values) if kind.startswith("kvlist") else [_value(item) for item in values]
    return None
