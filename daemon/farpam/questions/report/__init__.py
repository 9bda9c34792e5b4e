"""`report`: one page of findings, for someone who will not read the manual.

    study         the data and the options of one report, and how it asks the other questions
    readings      what it keeps of the signals
    findings      what a report is made of: sections, their findings, and the evidence for those
    wording       labels, times and lists, as they stand in its sentences
    sections/     one file for each section
    charts        the geometry of its charts
    page          the answer, which fills in `templates`

This file imports nothing heavy.
"""

from operator import methodcaller
from pathlib import Path

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.table import Table
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import SeriousOptions
from farpam_core.options.values import path_text


class OutputOptions(Options):
    output: str = option(
        path_text, "FILE", "Where to write the page. Default: report.html.", default="report.html"
    )


def report(request: Request) -> Table:
    """Write one page of findings, with no option needed.

    It chooses the columns and the options that are not given, and says which. The page has the chains that
    matter, what warns of each serious label, the health of an alarm log, what is new, and each signal with
    its band. It is one HTML file that needs no network. The main findings are listed here too.
    """
    from farpam.questions.report.page import Report
    from farpam.questions.report.sections import sections_of
    from farpam.questions.report.study import Study

    output = request.given.get("output")
    if output is not None:
        _refuse_to_overwrite_data(Path(output), request)
    study = Study(request)
    table = Report(study, sections_of(study))
    if output is not None:
        table.save(output)
        table.tips.append(Message("The whole report is in {path}.", path=Path(output)))
    return table


def _refuse_to_overwrite_data(output: Path, request: Request) -> None:
    if output.resolve() in [Path(file).resolve() for file in request.inputs.files]:
        raise OptionError("`output` names {path!r}, which is to be read", "give another name", path=output)


QUESTION = Question(
    run=report,
    options=(MiningOptions, SeriousOptions),
    inherits=(MiningOptions, SeriousOptions),
    without=("top", "closed", "maximal", "engine"),
    command_options=(OutputOptions,),
    is_paged=False,
    table_rows=None,
    examples=(
        "farpam report alarms.csv",
        "farpam report errors.csv failures.csv --before 'failure*' --output march.html",
        "farpam report --state state",
    ),
    call_help="`save(path)` of the result writes the page, and a notebook shows it.",
    returns="farpam.questions.report.page.Report",
    uses_readings=True,
    to_html=methodcaller("html"),
)
