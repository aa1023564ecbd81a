"""The ways in which people and tools write the id of a run."""

import re

_FILE_SUFFIX = re.compile(r"(\.traj)?\.(jsonl?|ndjson|csv|tsv|txt|log|traj)(\.gz)?$")
_HEX_ID = re.compile(r"(?:0x|tr-)?([-0-9a-f]{16,36})")


def loose(id: str) -> str:
    """An id as tools differ in writing it: in case, dashes and prefix, or as the path of its file."""
    id = id.strip().lower().replace("\\", "/")
    if found := _HEX_ID.fullmatch(id):
        return found[1].replace("-", "")
    return "/".join(_FILE_SUFFIX.sub("", id).removeprefix("./").split("/")[-2:])


def names_of(id: str) -> list[str]:
    """What `loose` may give for a row that means this run, the surest first: its folder may be left out."""
    name = loose(id)
    return list(dict.fromkeys([name, name.rpartition("/")[2]]))
