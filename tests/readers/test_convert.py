import subprocess
import sys

from agentlocate.readers import load_traces
from tests.readers.helpers import EXPORTS, native, write


def convert(*arguments, given=None):
    command = [
        sys.executable,
        "-c",
        "from agentlocate.cli import main; main()",
        "convert",
        *map(str, arguments),
    ]
    return subprocess.run(command, input=given, capture_output=True, text=True, check=False)


def test_its_output_reads_back_as_the_same_traces():
    result = convert(EXPORTS)
    assert result.returncode == 0
    assert "Content capture was off" in result.stderr
    assert list(load_traces(write("out.jsonl", result.stdout))) == list(load_traces(EXPORTS))


def test_a_table_on_standard_input():
    result = convert("-", "--column", "agent=who", given="who,content\na,x\n")
    assert result.stdout == '{"id":"stdin","steps":[{"agent":"a","kind":"agent","content":"x"}]}\n'


def test_exit_codes():
    write("bad.json", "{")
    some, none = convert(write("good.json", native()), "bad.json"), convert("bad.json")
    assert (some.returncode, len(some.stdout.splitlines())) == (3, 1)
    assert (none.returncode, none.stdout) == (2, "")
    assert "bad.json: line 1: is not JSON" in none.stderr
    assert "Traceback" not in none.stderr
