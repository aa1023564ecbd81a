"""The flags that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from agentlocate.files import declare_outputs

Paths = Annotated[
    list[str],
    Argument(metavar="PATH...", help="A file, a folder, - for standard input, or a project: phoenix://NAME."),
]
Format = Annotated[str | None, Option("--format", metavar="NAME", help="Read the input as this format.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=COLUMN", help="For a table of steps, such as agent=speaker."),
]
StoreFolder = Annotated[
    Path, Option("--store", metavar="PATH", help="The folder that keeps replies, labels and reruns.")
]
LabelsFile = Annotated[Path | None, Option("--labels", metavar="FILE", help="Labels, as JSON Lines or CSV.")]
CalibrationFile = Annotated[
    Path | None, Option("--calibration", metavar="FILE", help="A file from `calibrate`.")
]
AsJson = Annotated[bool, Option("--json", help="Write JSON, and nothing else, to standard output.")]

DEFAULT_STORE = Path(".agentlocate")


@dataclass
class Options:
    """What to read, who judges it, and within what limits."""

    paths: Paths
    config: Annotated[
        str | None, Option(metavar="FILE", help="A pool file, or a bundled pool such as economy or balanced.")
    ] = None
    judge: Annotated[
        list[str] | None, Option(metavar="MODEL", help="A model, as PROVIDER/NAME. Repeat it to ask several.")
    ] = None
    verdicts: Annotated[list[Path] | None, Option(metavar="FILE", help="Recorded verdicts. Repeatable.")] = (
        None
    )
    base_url: Annotated[str | None, Option(metavar="URL", help="Where the --judge models are served.")] = None
    api_key_env: Annotated[str | None, Option(metavar="NAME", help="The variable that holds their key.")] = (
        None
    )
    concurrency: Annotated[int | None, Option(metavar="N", min=1, help="Calls at once for each --judge.")] = (
        None
    )
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="How long a --judge may take to reply. [default: 600]")
    ] = None
    reasoning_effort: Annotated[
        str | None, Option(metavar="LEVEL", help="For each --judge, such as low or high.")
    ] = None
    store: StoreFolder = DEFAULT_STORE
    format: Format = None
    column: Columns = None
    results: Annotated[
        Path | None, Option(metavar="FILE", help="Your eval suite's results: which runs failed, and why.")
    ] = None
    about: Annotated[
        Path | None, Option(metavar="FILE", help="A description of the system and its rules, for the judges.")
    ] = None
    show_expected: Annotated[bool, Option("--show-expected", help="Show judges the expected answer.")] = False
    check_outcome: Annotated[
        bool,
        Option("--check-outcome", help="Ask one model first, and skip the runs that it finds fine."),
    ] = False
    list_skipped: Annotated[
        bool, Option("--list-skipped", help="Name each run that was skipped as a success.")
    ] = False
    dry_run: Annotated[
        bool, Option("--dry-run", help="Send nothing. Print calls, tokens, dollars and destinations.")
    ] = False
    max_cost: Annotated[float | None, Option(metavar="USD", min=0, help="Dollar cap for this command.")] = (
        None
    )
    max_tokens: Annotated[int | None, Option(metavar="N", min=0, help="Token cap for this command.")] = None
    max_cost_per_trace: Annotated[
        float | None, Option(metavar="USD", min=0, help="Dollar cap for each trace.")
    ] = None
    max_tokens_per_trace: Annotated[
        int | None, Option(metavar="N", min=0, help="Token cap for each trace.")
    ] = None
    ray_workers: Annotated[
        int | None, Option(metavar="N", min=1, help="Judge on N workers of a Ray cluster.")
    ] = None
    as_json: bool = False  # the command's own flag, noted here so that a dry run honours it

    @property
    def default_pool(self) -> bool:
        """Whether the user named no judge."""
        return not (self.config or self.judge or self.verdicts)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the fields of `Options` as flags, gathered into its first parameter."""
    shared = {name: each for name, each in inspect.signature(Options).parameters.items() if name != "as_json"}
    paths, *flags = shared.values()
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        options = Options(**{name: values.pop(name) for name in shared}, as_json=values.get("as_json", False))
        for flag in "output", "plot":
            declare_outputs(values.get(flag))
        command(options, **values)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (paths, *own, *flags)]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
