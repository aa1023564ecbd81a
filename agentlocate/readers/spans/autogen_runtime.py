"""AutoGen's runtime spans. One run is spread over many traces, and only these spans have its messages."""

import re
from collections.abc import Iterator

from agentlocate.model import Trace
from agentlocate.readers.formats.autogen import transcribe
from agentlocate.readers.spans.span import Span, is_runtime_span
from agentlocate.readers.values import Json, dig, objects, unpack

_TEAM = re.compile(r"autogen .*?([0-9a-f]{8}-[-0-9a-f]{27})")


def team_runs(spans: list[Span]) -> tuple[list[Trace], list[Span]]:
    """The runs of each team, and the spans of the traces that have nothing to do with a team."""
    runs: dict[str, tuple[str, list[Json]]] = {}  # by the id of the message that starts them
    current: dict[str, list[Json]] = {}  # by team
    taken = set()
    for span in sorted(filter(is_runtime_span, spans), key=lambda span: span.start):
        team, payload = _TEAM.match(span.name), unpack(span.attributes.get("message"))
        if not team or not isinstance(payload, dict):
            continue
        taken.add(span.trace)
        if start := dig(payload, "messages", 0):
            current[team[1]] = runs.setdefault(str(start.get("id") or start), (span.trace, []))[1]
        elif team[1] not in current:
            current[team[1]] = runs.setdefault(team[1], (span.trace, []))[1]
        current[team[1]] += _messages(payload)
    traces = [transcribe(messages).trace(id) for id, messages in runs.values() if messages]
    return traces, [span for span in spans if span.trace not in taken] if traces else spans


def _messages(payload: Json) -> Iterator[Json]:
    response = payload.get("response") or payload.get("agent_response")
    yield from objects(payload.get("messages")) + objects(dig(response, "inner_messages"))
    given = objects([payload.get("message"), dig(response, "chat_message")])
    yield from (message for message in given if "source" in message and message.get("type") != "StopMessage")
