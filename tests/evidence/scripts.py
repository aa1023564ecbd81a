"""Short runs, written one step a line or drawn at random."""

from hypothesis import strategies as st

from agentlocate.model import Step, ToolCall, Trace

PIECES = [
    "0",
    "12",
    "21",
    "0.5",
    "$40",
    "A-17",
    "9:30",
    "May 5",
    "x",
    "/",
    "=",
    "under",
    "must",
    "Error:",
    "no",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map(" ".join)
calls = st.builds(ToolCall, name=st.sampled_from(["book", "get"]), arguments=texts)
steps = st.builds(
    Step,
    agent=st.sampled_from(["a", "book"]),
    kind=st.sampled_from(["agent", "agent", "tool", "user", "system"]),
    content=texts,
    tool_calls=st.lists(calls, max_size=2),
    error=st.booleans(),
)
traces = st.builds(Trace, task=st.none() | texts, steps=st.lists(steps, min_size=1, max_size=8))


def run(task, *lines):
    """`agent: text`, `agent: text @tool arguments`, `>tool: result` or `user: text`."""
    steps = []
    for line in lines:
        speaker, text = line.split(": ", 1)
        kind = "tool" if speaker.startswith(">") else "user" if speaker == "user" else "agent"
        calls = ()
        if kind == "agent" and " @" in f" {text}":
            text, _, call = f" {text}".partition(" @")
            name, _, arguments = call.partition(" ")
            calls = (ToolCall(name=name, arguments=arguments),)
        steps.append(Step(agent=speaker.lstrip(">"), kind=kind, content=text.strip(), tool_calls=calls))
    return Trace(task=task, steps=steps)
