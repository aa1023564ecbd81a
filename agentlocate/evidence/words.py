"""Reduces English text to the stems that carry its meaning."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """about above after again all also and any are around back because been before being below between
        both but call can cannot could did does doesn don done each else every false for from get give had has
        have hello her here him his how however into isn its just know least less let like make many may more
        most much must need needs never none not now null off once one only other our out over own per please
        same shall she should since some such sure take tell than thank thanks that the their them then there
        these they this those through too true under until use used using very via want wants was way were
        what when where whether which while who whose why will with within without won would yes yet you
        your""",
    )
)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Crude but even-handed: "arrives", "arrival" and "arriving" are all "arriv"."""
    for ending in ("ies", "ing", "ed", "es", "al", "s", "e", "y"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending)
            break
    return word[:6]


def words(text: str) -> list[str]:
    """The words of a text in lower case, without those that any text has."""
    return [word for word in _WORD.findall(text.lower()) if word not in _COMMON]


def stems(text: str) -> set[str]:
    """The distinct stems of `words`."""
    return set(map(stem, set(_WORD.findall(text.lower())) - _COMMON))
