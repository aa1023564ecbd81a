"""`agentlocate attribute`."""

from contextlib import ExitStack, closing
from typing import Annotated

from typer import Option

from agentlocate.cli.options import AsJson, CalibrationFile, Options, shared_options


@shared_options
def attribute(
    options: Options,
    calibration: CalibrationFile = None,
    as_json: AsJson = False,
    write_back: Annotated[
        bool, Option("--write-back", help="Annotate the blamed spans in the project that PATH names.")
    ] = False,
    follow: Annotated[
        bool, Option("--follow", help="Go on, and answer each run that is added to the files or folders.")
    ] = False,
    run_timeout: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="With --follow or a pipe: judge an unfinished run after this much silence. [default: 300]",
        ),
    ] = None,
) -> None:
    """Rank the steps and agents of each failed run.

    Without --config, --judge or --verdicts, the two free judges run, and no model is asked.
    """
    from agentlocate.cli.session import Session
    from agentlocate.cli.terminal import Printer

    if follow:
        from agentlocate.cli.following import FollowingSession

        session: Session = FollowingSession(options, calibration, run_timeout)
    else:
        session = Session(options, calibration, run_timeout)
    printer = Printer(options, lambda: session.suite, follows=follow)
    with session, closing(printer), ExitStack() as opened:
        if write_back:
            from agentlocate.cli.write_back import WriteBack

            writer = opened.enter_context(closing(WriteBack(session.reader.downloads, session.fail)))
        for trace, result in session.results():
            printer.show(trace, result)
            if write_back:
                writer.write(trace, result)
