"""Replaces credentials in text before it is sent or shown."""

import os
import re
from collections.abc import Sequence

from agentlocate.model import Step, ToolCall, Trace

MASK = "[masked]"

_NAMES = "password|passwd|passphrase|secret|token|(?:api|access|secret|private|account|subscription)[_ -]?key"
_QUOTE = r"""\\{0,3}["']"""
# Code that fetches a credential, and prose about one, are evidence and stay.
_NOT_CODE = r"(?![\w.]{1,80}[(\[]|[$<{\[]|(?:self|os|args|config|settings)\.)"
_ASSIGNED = rf"(?:{_NAMES})(?:{_QUOTE})?[ \t]{{0,8}}[:=][ \t]{{0,8}}"

# A pattern runs only on text that holds one of its literals, which is many times quicker than scanning.
# Group 1 is the context that stays.
_RULES = [
    (literals.split("|"), re.compile(pattern))
    for literals, pattern in [
        ("private key", r"(?s)()-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----(?:.{0,8000}?-----END [A-Z ]{0,40}-----|[\w+/=\s\\]*)"),
        ("sk-|xai-", r"()(?:(?<![\w-])|(?<=\\n))(?:sk|xai)-(?=[\w-]{0,80}[A-Z0-9])[\w-]{16,}"),
        ("k_live_|k_test_|whsec_", r"()(?:[sr]k_(?:live|test)|whsec)_\w{12,}"),
        ("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-", r"()(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}"),
        ("hf_|gsk_|npm_|pypi-|pplx-|r8_", r"()\b(?:hf_|gsk_|npm_|pypi-|pplx-|r8_)[A-Za-z0-9]{30}[\w-]*"),
        ("akia|asia", r"()(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
        ("aiza|ya29.", r"()(?:AIza|ya29\.)[\w-]{30,}"),
        ("xox|xapp-", r"()(?:xox[abeprs]|xapp)-[\w-]{10,}"),
        ("hooks.slack.com", r"(hooks\.slack\.com/services/)[\w/]{20,}"),
        ("eyj", r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
        ("bearer ", r"(?i)(bearer +)(?=[a-z._-]{0,80}[0-9]|[\w.-]{24})[\w.~+/=-]{12,}"),
        ("authorization", rf"(?i)(authorization(?:{_QUOTE})?[ :=]{{1,4}}(?:{_QUOTE})?(?:basic|token|bearer) +)[\w.~+/=-]{{6,}}"),
        ("@", r"(://[^\s/:@\"']{0,100}:)[^\s/\"']{1,200}(?=@)"),
        ("sig=|signature=", r"(?i)([?&-](?:sig|signature)=)[\w%+/=-]{16,}"),
        ("pass|secret|token|key", rf"(?i)({_ASSIGNED}{_QUOTE})(?![$<{{\[])[^\s\"'\\]{{8,}}"),
        ("pass|secret|token|key", rf"(?i)({_ASSIGNED}){_NOT_CODE}(?=[^\s\"'\\,;&]{{0,80}}[0-9]|[\w/+]{{24}})[^\s\"'\\,;&]{{8,}}"),
        ("passw", rf"(?i)(passw(?:or)?d(?:{_QUOTE})? ?[:=] ?{_QUOTE})(?![$<{{\[])[^\n\"'\\]{{3,200}}(?={_QUOTE})"),
        ("passw", rf"(?i)(passw(?:or)?d(?:=|(?:: | is )(?=[a-z]{{0,40}}[0-9@#$%])))(?!\d+ ){_NOT_CODE}[^\s\"'\\,;&)]{{4,}}"),
    ]
]  # fmt: skip
_SECRET_VARIABLE = re.compile("(?:KEY|TOKEN|SECRET|PASSWORD)$")


def mask(text: str) -> str:
    """The text, with each credential that it holds replaced by `[masked]`."""
    return _mask(text, _own_secrets())


def mask_trace(trace: Trace, secrets: Sequence[str] = ()) -> Trace:
    """The trace with credentials, and any of `secrets`, masked; the same object if it has none."""
    secrets = [*secrets, *_own_secrets()]
    whole = "\n".join(
        [trace.task or "", trace.expected or "", *(f"{s.agent}\n{s.text}" for s in trace.steps)]
    )
    if _mask(whole, secrets) == whole:
        return trace

    def masked(step: Step) -> Step:
        calls = tuple(ToolCall(name=c.name, arguments=_mask(c.arguments, secrets)) for c in step.tool_calls)
        agent, content = _mask(step.agent, secrets), _mask(step.content, secrets)
        return step.model_copy(update={"agent": agent, "content": content, "tool_calls": calls})

    return trace.model_copy(
        update={
            "task": trace.task and _mask(trace.task, secrets),
            "expected": trace.expected and _mask(trace.expected, secrets),
            "steps": [masked(step) for step in trace.steps],
        }
    )


def _own_secrets() -> list[str]:
    """This process's keys can have any shape, so they are found by value."""
    values = (os.environ[name] for name in os.environ if _SECRET_VARIABLE.search(name))
    return [value for value in values if len(value) >= 12]


def _mask(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    lower = text.lower()
    for literals, pattern in _RULES:
        if any(map(lower.__contains__, literals)):
            text = pattern.sub(rf"\1{MASK}", text)
    return text
