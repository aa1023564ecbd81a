"""Spans as trees: one a run, in the order in which things happened."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from agentlocate.readers.messages.blocks import Message
from agentlocate.readers.spans import vocabulary
from agentlocate.readers.spans.agents import Owner, owner
from agentlocate.readers.spans.span import Span


@dataclass(slots=True, eq=False)
class Node:
    """A span in its place. `parent` is the nearest ancestor that has a kind."""

    span: Span
    kind: str | None
    owner: Owner
    parent: "Node | None"
    number: int  # ancestors come before it, and its descendants run from here to `last`
    last: int = 0
    reply: list[Message] = field(default_factory=list)
    has_reply: bool = False  # whether any model's output was recorded at or below it
    passes_on_error: bool = False


def runs(spans: Iterable[Span]) -> list[list[Node]]:
    """The nodes of each run by start time, and the runs likewise."""
    traces: dict[str, dict[str, Span]] = {}
    for span in spans:
        traces.setdefault(span.trace, {})[span.id] = span
    trees = [_nodes(trace) for trace in traces.values()]
    ordered = [sorted(nodes, key=lambda node: node.span.start) for nodes in trees if nodes]
    return _joined(sorted(ordered, key=lambda nodes: nodes[0].span.start))


def _nodes(spans: dict[str, Span]) -> list[Node]:
    """Depth first, so that where times tie, a parent comes first and a finished sibling before the next."""
    children: dict[str | None, list[Span]] = {}
    for span in reversed(sorted(spans.values(), key=lambda span: (span.start, span.end))):  # noqa: C413
        children.setdefault(
            span.parent if span.parent in spans and span.parent != span.id else None, []
        ).append(span)
    nodes: list[Node] = []
    stack: list[tuple[Span, Node | None, Owner]] = [(span, None, Owner()) for span in children.get(None, [])]
    while stack:
        span, parent, outer = stack.pop()
        kind = vocabulary.kind_of(span)
        node = Node(
            span, kind, owner(span, kind, outer, span.parent not in spans), parent, len(nodes), len(nodes)
        )
        nodes.append(node)
        # What runs inside a tool may be another agent, even if nothing says so.
        inner = Owner(node.owner.name) if kind == "tool" else node.owner
        stack += [(child, node if kind else parent, inner) for child in children.get(span.id, ())]
    for node in reversed(nodes):
        _pass_up(node)
    return nodes


def _pass_up(node: Node) -> None:
    """Called on descendants first. Of the nested spans that two tracers give one model call, keeps one."""
    parent, error = node.parent, node.span.error
    if node.kind == "model":
        node.reply = vocabulary.outputs(node.span)
        if parent and parent.kind == "model":
            if node.reply:
                parent.kind = "chain"
            elif not node.has_reply:
                node.kind = None
        node.has_reply |= bool(node.reply)
    if parent:
        parent.last = max(parent.last, node.last)
        parent.has_reply |= node.has_reply
        if node.kind and error is not None and (outer := parent.span.error) is not None:
            parent.passes_on_error |= error in outer or outer in error


def _joined(trees: list[list[Node]]) -> list[list[Node]]:
    """With no span around the run, each call is a trace. One that answers another's tool call continues it."""
    joined: list[list[Node]] = []
    waiting: dict[str | None, list[Node]] = {}
    for nodes in trees:
        acts = [node for node in nodes if node.kind]
        run = nodes
        if len(acts) == 1 and acts[0].kind in ("model", "tool"):
            if acts[0].kind == "tool":
                run = waiting.get(vocabulary.tool_call(acts[0].span).id, nodes)
            elif waiting and (sent := vocabulary.inputs(acts[0].span)):
                run = waiting.pop(sent[-1].call_id, nodes)
            waiting.update((call.id, run) for message in acts[0].reply for call in message.calls if call.id)
        if run is nodes:
            joined.append(nodes)
        else:
            run += nodes
    return joined
