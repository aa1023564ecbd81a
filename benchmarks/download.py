"""Downloads Who&When (Zhang, Yin et al., ICML 2025; MIT licence) at the commit that our figures come from.

python -m benchmarks.download DATA
"""

import argparse
import hashlib
import io
import re
import sys
import zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from agentlocate.errors import AgentLocateError
from agentlocate.files import replacing

URL = "https://github.com/ag2ai/Agents_Failure_Attribution/archive/f4d2b6d.zip"
CHECKSUM = "ddf5a2cb2cb7181f5099ecad652e7802c6d2f0f4da43f96dcbd9354c8b6c241b"
RUN = re.compile(r"[^/]+/Who&When/(Algorithm-Generated|Hand-Crafted)/([0-9]+\.json)")


def checksum(runs: dict[str, bytes]) -> str:
    """Of the runs themselves, since GitHub does not promise that an archive keeps its bytes."""
    lines = sorted(f"{name} {hashlib.sha256(content).hexdigest()}" for name, content in runs.items())
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def download(data: Path, url: str = URL, expected: str = CHECKSUM) -> int:
    """Write the runs under DATA/who-and-when, and return how many there are."""
    try:
        with urlopen(url, timeout=60) as reply, zipfile.ZipFile(io.BytesIO(reply.read())) as archive:
            found = filter(None, map(RUN.fullmatch, archive.namelist()))
            runs = {f"{run[1].lower()}/{run[2]}": archive.read(run[0]) for run in found}
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        raise AgentLocateError(f"{url}: cannot be downloaded: {error}. Check the connection.") from error
    if checksum(runs) != expected:
        raise AgentLocateError(f"{url}: its runs are not those of the pinned commit. Nothing was written.")
    for name, content in runs.items():
        with replacing(data / "who-and-when" / name) as file:
            file.write(content)
    return len(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder, which is made if need be")
    parser.add_argument("--url", default=URL, help="a mirror of the same archive")
    arguments = parser.parse_args()
    try:
        print(f"Wrote {download(arguments.data, arguments.url)} runs to {arguments.data / 'who-and-when'}.")
    except AgentLocateError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
