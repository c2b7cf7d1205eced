"""The manual's code runs, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cbd

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_on_a_page_prints_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})
    printed = capsys.readouterr().out
    for shown in blocks(page, "output"):
        assert shown in printed


def anchors(page):
    """The names by which GitHub links to a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]+)', text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*\.md|)#([^)]+)\)", text):
        assert anchor in anchors(page.parent / target if target else page), (target, anchor)


def test_the_readmes_commands(tmp_path):
    for name in ("run_nn.py", "train_nn.py"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples", copy_function=shutil.copy)
    lines = "".join(blocks(ROOT / "README.md", "sh")[1:]).splitlines()
    printed = ""
    for program, *words in (shlex.split(line) for line in lines):
        command = [sys.executable, *(["-m", "cbd"] if program == "cbd" else []), *words]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
        printed += subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "reached stored pattern B" in printed


def test_the_json_in_the_manual(tmp_path):
    [text] = blocks(ROOT / "docs" / "files.md", "json")
    (tmp_path / "counter.json").write_text(text)
    assert cbd.simulate(cbd.load(tmp_path / "counter.json"), 3)["count"].tolist() == [0, 1, 2]
