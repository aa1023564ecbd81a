"""The judge that asks a language model."""

import hashlib
from typing import Any

import orjson

from agentlocate.judges.blinding import blind
from agentlocate.judges.inquiry import Inquiry
from agentlocate.judges.modes import MODES
from agentlocate.judges.prompting import perspective_text, prompt
from agentlocate.judges.protocol import Context
from agentlocate.judges.settings import SMALLEST_VIEW, JudgeSettings
from agentlocate.llm.errors import CallError, ContextOverflow
from agentlocate.llm.route import resolve
from agentlocate.llm.types import Request, estimate_tokens
from agentlocate.model import Trace, Verdict

STANDARD_TOKENS = 3400
# The rules that agents worked under come on top, up to this: they must not crowd out the run.
RULES_TOKENS = 2000
# Raise this with any change to how views are fitted, since that changes what a calibration measured.
VIEW_VERSION = 1


class LLMJudge:
    """Takes the settings of a `[[judges]]` table as keywords."""

    def __init__(self, **settings: Any) -> None:
        self.settings = JudgeSettings(**settings)
        self.name = self.settings.name
        self.route = resolve(self.settings)
        self._perspective = perspective_text(self.settings.perspective)
        asked = self.settings.model_dump(
            include={"model", "mode", "view", "hints", "shortlist", "temperature", "logprobs"}
        )
        texts = [prompt("system"), prompt(self.settings.mode), self._perspective]
        behaviour = orjson.dumps([asked, texts, VIEW_VERSION, self.route.revision])
        self.fingerprint = hashlib.sha256(behaviour).hexdigest()[:16]

    def request(self, trace: Trace) -> Request:
        """The survey request that this judge makes of a trace that fits one view."""
        return self._inquiry(blind(trace), self._view_tokens(trace)).request(prompt("survey"))

    async def judge(self, trace: Trace, context: Context) -> Verdict:
        """When the prompt overflows the model's context window, the view is halved until it fits."""
        tokens = self._view_tokens(trace)
        while True:
            try:
                candidates = await MODES[self.settings.mode](self._inquiry(trace, tokens), context)
                break
            except ContextOverflow as error:
                whole = estimate_tokens((trace.task or "") + "".join(step.text for step in trace.steps))
                if tokens is not None and tokens <= SMALLEST_VIEW:
                    raise CallError(
                        f"{error}. Even the smallest view does not fit the context window."
                    ) from None
                tokens = max(SMALLEST_VIEW, min(whole, tokens or whole) // 2)
        total = max(1.0, sum(candidate.probability for candidate in candidates))
        return Verdict(
            trace=trace.id,
            judge=self.name,
            scores={c.finding.step: c.probability / total for c in candidates if c.probability > 0},
            findings=tuple(c.finding for c in candidates if c.finding.reason or c.finding.fix),
            model=self.route.model,
        )

    def _inquiry(self, trace: Trace, tokens: int | None) -> Inquiry:
        return Inquiry(self.settings, self._perspective, trace, tokens)

    def _view_tokens(self, trace: Trace) -> int | None:
        view = self.settings.view
        if view == "standard":
            rules = {step.content for step in trace.steps if step.kind == "system"}
            return STANDARD_TOKENS + min(RULES_TOKENS, sum(map(estimate_tokens, rules)))
        return None if view == "whole" else view
