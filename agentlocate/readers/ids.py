"""The ways in which people and tools write the id of a run."""

import re
from collections import Counter, defaultdict

_FILE_SUFFIX = re.compile(r"(\.traj)?\.(jsonl?|ndjson|csv|tsv|txt|log|traj)(\.gz)?$")
_HEX_ID = re.compile(r"(?:0x|tr-)?([-0-9a-f]{16,36})")


def loose(id: str) -> str:
    """An id as tools differ in writing it: in case, dashes and prefix, or as the path of its file."""
    return "/".join(_parts(id)[-2:])


def names_of(id: str) -> list[str]:
    """What `loose` may give for a row that means this run, the surest first: its folder may be left out."""
    return list(dict.fromkeys([loose(id), _parts(id)[-1]]))


def meant_by(typed: set[str], ids: set[str]) -> dict[str, str]:
    """The id that each misspelt name means, where it fits no other id, and no other name fits that id."""
    fitting = defaultdict(set)
    for id in ids if typed - ids else ():
        parts = _parts(id)
        for name in "/".join(parts), parts[-1]:
            fitting[name].add(id)
    meant = {}
    for name in typed - ids:
        # Only a file's path may have more parts than the id: "a/shop/1" and "b/shop/1" are different runs.
        is_file = _FILE_SUFFIX.search(name.lower())
        found = fitting.get("/".join(_parts(name))) or (fitting.get(loose(name)) if is_file else None)
        if found and len(found) == 1:
            (meant[name],) = found
    claims = Counter([*meant.values(), *typed])
    return {name: id for name, id in meant.items() if claims[id] == 1}


def _parts(id: str) -> list[str]:
    id = id.strip().lower().replace("\\", "/")
    if found := _HEX_ID.fullmatch(id):
        return [found[1].replace("-", "")]
    return _FILE_SUFFIX.sub("", id).removeprefix("./").split("/")
