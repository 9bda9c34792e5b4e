"""The references match the code, the examples run, and the links lead somewhere.

The fenced blocks of a page are taken in order, in one scratch folder:

    ```csv file=NAME    (any language) is written to that file
    ```python           runs, in one namespace for the page; with `>>>` it is a doctest
    ```sh               runs in bash, and must succeed
    ```console          each `$ ` command runs, and its output has the lines below it; `...` is anything

`skip` after the language leaves a block out, and so does `needs=PROGRAM` where that is not installed.
"""

import doctest
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import pytest

import farpam

pytestmark = pytest.mark.unchecked

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCES = runpy.run_path(str(ROOT / "docs" / "references.py"))
FENCE = re.compile(r"^( *)```(\w*)([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(text):
    for _, language, marks, body in FENCE.findall(text):
        needed = re.findall(r"needs=(\S+)", marks)
        can_run = os.environ.get("CI") == "true" or all(shutil.which(each, path=PATH) for each in needed)
        if can_run and "skip" not in marks.split():
            yield language, marks.split(), textwrap.dedent(body)


def run_examples(text, name):
    namespace = {"__name__": "example"}
    for language, marks, body in blocks(text):
        if files := [mark.removeprefix("file=") for mark in marks if mark.startswith("file=")]:
            Path(files[0]).parent.mkdir(parents=True, exist_ok=True)
            Path(files[0]).write_text(body)
        elif language in ("python", "pycon") and body.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(body, namespace, name, name, 0)
            outcome = doctest.DocTestRunner(optionflags=LENIENT).run(test, clear_globs=False)
            assert not outcome.failed, body
            namespace = test.globs
        elif language == "python":
            exec(compile(body, name, "exec"), namespace)
        elif language in ("sh", "bash", "shell"):
            status, output = shell(body)
            assert status == 0, f"{body}\n{output}"
        elif language == "console":
            run_session(body)


def run_session(body):
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
        status, output = shell(command)
        assert status == 0 or "Error:" in shown, f"{command}\n{output}"
        is_shown = doctest.OutputChecker().check_output(f"...{shown.strip()}...", output, LENIENT)
        assert is_shown, f"{command}\nThe page shows:\n{shown}\nThe output is:\n{output}"


def shell(script):
    with TemporaryFile("w+") as output:
        process = subprocess.Popen(
            ["bash", "-e", "-c", script],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {"PATH": PATH},
            process_group=0,
        )
        try:
            process.wait(timeout=180)
        finally:
            with suppress(ProcessLookupError):  # a script that fails may leave its daemon running
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return process.wait(), output.read()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page.read_text(), page.name)


@pytest.mark.parametrize(
    "example",
    ["```sh\nfalse\ntrue\n```", "```console\n$ echo one\ntwo\n```", "```python\n>>> 1 + 1\n3\n```"],
)
def test_a_wrong_example_fails(example):
    with pytest.raises(AssertionError):
        run_examples(example, "wrong")


def test_docstring_examples_run():
    runner = doctest.DocTestRunner()
    for name in farpam.__all__:
        docstring = getattr(farpam, name).__doc__ or ""
        runner.run(doctest.DocTestParser().get_doctest(docstring, {"farpam": farpam}, name, None, 0))
    assert runner.tries and not runner.failures


@pytest.mark.parametrize("name", REFERENCES["PAGES"])
def test_references_are_current(name):
    assert (ROOT / "docs" / name).read_text() == REFERENCES["PAGES"][name](), "run `make docs`"


def test_every_command_and_option_has_help():
    for name, command in REFERENCES["commands"]().items():
        assert command.help, name
        unexplained = [
            each.opts for each in command.params if each.param_type_name == "option" and not each.help
        ]
        assert not unexplained, name


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        text = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_design_page_quotes_the_examples_that_the_tests_run():
    files = ["questions/busiest_question.py", "service/toy_source.py", "alerts/seen_kind.py"]
    page = (ROOT / "docs" / "design.md").read_text()
    quoted = [body for _, language, marks, body in FENCE.findall(page) if "skip" in marks.split()]
    for file, code in zip(files, quoted, strict=True):
        assert code in (ROOT / "tests" / file).read_text(), file
