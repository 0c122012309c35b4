"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil

import pytest

from support import DATA, ROOT
from verify.testing import ledger

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("encodings/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
VERDICT = re.compile(r"(PROVED|REFUTED|UNKNOWN)\b")


def page_name(page):
    return str(page.relative_to(ROOT))


def run_session(text, cli):
    """Each command succeeds, or gives the verdict or the error that the page shows under it."""
    for command, shown in re.findall(
        r"^\$ nesy-verify (.*)\n((?:[^$].*\n)*)", text.replace("\\\n", ""), re.MULTILINE
    ):
        run = cli(*shlex.split(command, comments=True))
        assert run.status in ((2,) if shown.startswith("error:") else (0, 1, 3)), (command, run.err)
        if verdict := VERDICT.match(shown):
            assert run.out.startswith(verdict[1]), (command, run.out)


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=page_name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    for folder in ("exports", "soundness"):
        shutil.copytree(DATA / folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    ledger.running.set(None)  # examples don't belong in the closing table
    names = {}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "console":
            run_session(text, cli)
            continue
        exec(compile(text, page_name(page), "exec"), names)
        for test in re.findall(r"^def (test_\w+)", text, re.MULTILINE):
            names[test]()


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        assert (target := page.parent / (name or page.name)).exists()
        assert not anchor or anchor in anchors(target), name


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_api_reference_is_current():
    assert (ROOT / "docs/api.md").read_text("utf-8") == runpy.run_path(ROOT / "docs/api.py")["reference"]()
