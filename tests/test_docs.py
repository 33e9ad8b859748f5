"""The manual's examples run, and its links resolve."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMAND_WITH_OUTPUT = r"```sh\n[^`]*?basketry ([^`\n]*)\n```\n\n```text\n(.*?)```"
"""A block that ends in a command, and the block of its output. An ellipsis matches any text."""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page_examples_run_and_links_resolve(page, command, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    command_lines = re.findall(
        r"(?:^|bin/|`)basketry ([^`\n]*examples/[^`\n]*|recommender suggest [^`\n]*)",
        text.replace("\\\n", ""),
        re.MULTILINE,
    )
    for line in command_lines:
        status, _, stderr = command(*shlex.split(line, comments=True))
        assert status == 0, (line, stderr)
    for line, expected in re.findall(COMMAND_WITH_OUTPUT, text.replace("\\\n", ""), re.DOTALL):
        with monkeypatch.context() as terminal:
            terminal.setattr("sys.stdout.isatty", lambda: True)
            terminal.setenv("COLUMNS", "120")
            _, stdout, stderr = command(*shlex.split(line))
        printed = re.sub(r"\x1b\[[\d;]*m|[\s─]", "", stderr + stdout)
        for fragment in expected.split("..."):
            assert re.sub(r"[\s─]", "", fragment) in printed, (fragment, stderr + stdout)
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(sessions, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
