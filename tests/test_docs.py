"""The manual's code runs, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from baselines.torch_tools import isolated

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BLOCKS = {
    name: re.findall(r"^```(python|bash|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    for name, page in PAGES.items()
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PAGES if BLOCKS[name]])
def test_each_pages_code_runs_in_order(name, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    names = {}
    for language, code in BLOCKS[name]:
        if saved := re.match(r"# (\w+\.(py|toml))\n", code):
            Path(saved[1]).write_text(code)
        elif language == "python":
            with isolated():
                exec(compile(code, name, "exec"), names)
        else:
            assert language == "bash", "a toml block must open with its file's name"
            # `netcomm` runs in this process, which saves importing everything again.
            for part in re.split(r"^(netcomm .*)$", code, flags=re.M):
                if part.startswith("netcomm "):
                    status, _, errors = command(*shlex.split(part, comments=True)[1:])
                    assert status == 0, errors
                else:
                    subprocess.run(["bash", "-ec", part], check=True)


@pytest.mark.parametrize("name", PAGES)
def test_each_link_leads_somewhere(name):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", PAGES[name].read_text())
    ):
        target = PAGES[name].parent / (path or name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert {"README.md", *re.findall(r"\(docs/([\w-]+\.md)", PAGES["README.md"].read_text())} == set(PAGES)
