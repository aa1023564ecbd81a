"""The program of a worker process: it reads calls from standard input, and writes what each returns."""

import gc
import io
import pickle
import sys
from importlib import import_module
from pathlib import Path
from typing import IO, Any

READY = b"ready"
_HEADER = 8  # bytes that give the length of a message


def send(value: object, pipe: IO[bytes]) -> None:
    message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    pipe.writelines([len(message).to_bytes(_HEADER), message])
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    size = int.from_bytes(pipe.read(_HEADER))
    if not size or len(message := pipe.read(size)) < size:
        raise EOFError
    return message


class _OwnCodeOnly(pickle.Unpickler):
    """Importing the module of a user's subclass could run their script a second time."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] not in ("agentlocate", "builtins"):
            raise pickle.UnpicklingError(module)
        return super().find_class(module, name)


def serve() -> None:
    """Answers each list of calls with a list of results, or with None if any failed."""
    gc.set_threshold(50_000)
    import_module("agentlocate.judges.views")
    calls, results = sys.stdin.buffer, sys.stdout.buffer
    results.write(READY)
    results.flush()
    while True:
        message = io.BytesIO(receive(calls))
        try:
            send([function(*arguments) for function, arguments in _OwnCodeOnly(message).load()], results)
        except Exception:  # the caller makes the calls itself, and so meets the error with its traceback
            send(None, results)


if __name__ == "__main__":
    # This very copy of the package, even if it is not the installed one.
    if (root := str(Path(__file__).parents[2])) not in sys.path:
        sys.path.insert(0, root)
    serve()
