"""Replaces credentials in text and records before they are sent or shown."""

from agentlocate.masking.remembering import main_text, vouch_for
from agentlocate.masking.replacing import MASK, has_secrets, mask, masked, secrets_in
from agentlocate.masking.walking import map_strings, strings

__all__ = [
    "MASK",
    "has_secrets",
    "main_text",
    "map_strings",
    "mask",
    "masked",
    "secrets_in",
    "strings",
    "vouch_for",
]
