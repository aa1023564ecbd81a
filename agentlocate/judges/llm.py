"""The judge that asks a language model."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from agentlocate.errors import InputError
from agentlocate.judges import views
from agentlocate.judges.modes import MODES
from agentlocate.judges.prompting import MOST_CANDIDATES, all_prompts, perspective_text
from agentlocate.judges.protocol import Context
from agentlocate.judges.questioner import Questioner
from agentlocate.judges.settings import SMALLEST_VIEW, JudgeSettings
from agentlocate.llm.catalogue import context_window
from agentlocate.llm.errors import CallError, ContextOverflow
from agentlocate.llm.local.weights import base_of
from agentlocate.llm.route import resolve
from agentlocate.llm.types import estimate_tokens
from agentlocate.model import Trace, Verdict

if TYPE_CHECKING:
    from agentlocate.adapt.record import TrainingRecord

# Of a context window, this much is left for the instructions and the reply.
_RESERVED_TOKENS = 2000
# Our count of tokens is rough, and too low for JSON and code.
_SAFE_SHARE = 0.75


class LLMJudge:
    """Takes the settings of a `[[judges]]` table as keywords."""

    stored = True

    def __init__(self, **settings: Any) -> None:
        self.settings = JudgeSettings(**settings)
        self.name = self.settings.name
        self.route = resolve(self.settings)
        local = self.route.transport == "local"
        if local:
            _check_scorable(self.settings)
        # An adapter is a twin of its base, wherever its folder lies.
        self._model = base_of(self.route.model) if local else self.route.model
        self.training: TrainingRecord | None = None
        if local or self.settings.trained_on:
            from agentlocate.adapt.record import training_of

            self.training = training_of(self.settings.trained_on, Path(self.route.model) if local else None)
        if self.training and "view" not in settings:
            self.settings = self.settings.model_copy(update={"view": self.training.view})
        self._window = None if local else context_window(self.settings.model)
        self._perspective = perspective_text(self.settings.perspective)
        asked = self.settings.model_dump(
            include={"model", "mode", "view", "hints", "shortlist", "temperature", "logprobs"}
        )
        asked |= self.settings.reply_settings
        if local:
            del asked["model"]  # the revision names the weights
        texts = [*all_prompts(), self._perspective]
        behaviour = orjson.dumps([asked, texts, views.VERSION, self.route.revision])
        self.fingerprint = hashlib.sha256(behaviour).hexdigest()[:16]

    def has_seen(self, trace: Trace) -> bool:
        """Whether its model was fine-tuned on the trace's task."""
        return self.training is not None and self.training.covers(trace)

    async def judge(self, trace: Trace, context: Context) -> Verdict:
        """When the prompt overflows the model's context window, the view is halved until it fits."""
        tokens = self._view_tokens(trace, context)
        while True:
            try:
                questioner = Questioner(self.settings, self._perspective, trace, context, tokens)
                candidates, faults, failed = await MODES[self.settings.mode](questioner)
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
            findings=tuple([f for _, f in candidates if f.reason or f.fix or f.evidence or f.kind]),
            faults=faults,
            failed=failed,
            model=self._model,
        )

    def _view_tokens(self, trace: Trace, context: Context) -> int | None:
        view = self.settings.view
        if view != "standard":
            return None if view == "whole" else view
        tokens = views.standard_tokens(trace)
        if self._window:
            free = int((self._window - _RESERVED_TOKENS) * _SAFE_SHARE) - estimate_tokens(context.about)
            return max(SMALLEST_VIEW, min(tokens, free))
        return tokens


def _check_scorable(settings: JudgeSettings) -> None:
    """A local model shares one probability among the steps on offer, so they must all be in one request."""
    few = settings.shortlist != "all" and settings.shortlist <= MOST_CANDIDATES
    if not (settings.mode == "survey" or (settings.mode == "verify" and few)):
        raise InputError(
            'a local model can only compare steps. Use mode = "survey", or "verify" with a shortlist of '
            f"up to {MOST_CANDIDATES}."
        )
