"""`agentlocate report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from agentlocate.cli.options import CalibrationFile, LabelsFile, Options, shared_options
from agentlocate.errors import InputError

Outputs = Annotated[
    list[Path], Option("--output", "-o", metavar="FILE", help="A .html, .md or .csv file. Repeatable.")
]


@shared_options
def report(
    options: Options,
    outputs: Outputs,
    calibration: CalibrationFile = None,
    labels: LabelsFile = None,
    no_accuracy: Annotated[bool, Option("--no-accuracy", help="Skip the evaluation, which is slow.")] = False,
) -> None:
    """Write an offline HTML page, a Markdown summary or CSV.

    With enough labels, the page also shows how accurate the pool is, and what accuracy costs.
    """
    from agentlocate.cli.console import warn
    from agentlocate.cli.session import Session
    from agentlocate.fusion import fuse
    from agentlocate.report.formats import check_suffix, write_report
    from agentlocate.wording import counted

    inputs = {Path(path).resolve() for path in (*options.paths, *(options.verdicts or ()), labels) if path}
    for output in outputs:
        check_suffix(output)
        if output.resolve() in inputs:
            raise InputError(f"{output} is an input of this command. Choose another name for -o.")
    with Session(options, calibration) as session:
        results = [(case.trace, fuse(case, session.locator.calibration)) for case in session.cases(labels)]
        write_report(results, *outputs, evaluate=not no_accuracy)
        warn(f"Wrote {counted(len(results), 'trace')} to {', '.join(map(str, outputs))}.")
