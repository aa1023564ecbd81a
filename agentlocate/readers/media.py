"""Keeps base64 out of prompts where it was written into text rather than sent as a block of its own."""

import re

from agentlocate.masking.searching import Words
from agentlocate.model import Trace

_SIGNATURES = {
    "iVBORw0KGgo": "image",
    "/9j/4": "image",
    "R0lGOD": "image",
    "UklGR": "media",
    "JVBERi0": "document",
}
_ENCODED = re.compile(
    rf"(?:data:(image|audio|video|application)/[\w.+-]{{1,80}};base64,|({'|'.join(_SIGNATURES)})(?=[\w+/-]{{100}}))[\w+/-]{{64,}}=*",
    re.ASCII,
)
_MARKS = Words([";base64,", *_SIGNATURES])


def drop_encoded_media(trace: Trace) -> None:
    """Puts a placeholder wherever a step or the task has an encoded image, sound or document."""
    texts = [trace.task or "", *(step.content for step in trace.steps)]
    texts += [call.arguments for step in trace.steps for call in step.tool_calls]
    # Few texts have any, and one search of the whole run is quicker than six of each text.
    if not (marked := {text for text, _, _ in _MARKS.places(texts)}):
        return
    if trace.task in marked:
        trace.task = _without(trace.task)
    for step in trace.steps:
        if step.content in marked:
            step.content = _without(step.content)
        for call in step.tool_calls:
            if call.arguments in marked:
                call.arguments = _without(call.arguments)


def _without(text: str) -> str:
    if len(text) > 500 or ";base64," in text:
        return _ENCODED.sub(lambda found: f"[{found[1] or _SIGNATURES[found[2]]} omitted]", text)
    return text
