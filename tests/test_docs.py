"""The manual's code runs, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import nbformat
import pytest
from nbclient import NotebookClient

from baselines.torch_tools import isolated

ROOT = Path(__file__).parent.parent
_TOP = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]
PAGES = {page.name: page for page in [*_TOP, *sorted(ROOT.glob("docs/*.md"))]}
BLOCKS = {
    name: re.findall(r"^```(python|bash|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    for name, page in PAGES.items()
}


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Work in an empty folder, and forget its modules afterwards, since other tests use the same names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    held = set(sys.modules)  # Such as the example `signalling`, whose class other tests have imported.
    yield
    for name in {path.stem for path in tmp_path.glob("*.py")} - held:
        sys.modules.pop(name, None)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PAGES if BLOCKS[name]])
def test_each_pages_code_runs_in_order(name, readers_folder, command):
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


def test_the_manuals_game_is_the_example():
    heading, _, code = BLOCKS["own-game.md"][0][1].partition("\n")
    assert heading == "# signalling.py"
    assert (ROOT / "examples" / "signalling.py").read_text().split("\n\n", 1)[1] == code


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


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]) <= 28_000


def test_the_readme_lists_every_page():
    linked = re.findall(r"\((?:docs/)?([\w-]+\.md)", PAGES["README.md"].read_text())
    assert {"README.md", *linked} == set(PAGES)


@pytest.mark.parametrize("game", ["coordination", "naming", "referential", "pattern"])
def test_the_games_pages_have_the_same_headings(game):
    headings = re.findall(r"^## (.*)", PAGES[f"{game}-game.md"].read_text(), re.M)
    assert headings == ["Rules", "Options", "Learners", "Metrics", "Pitfalls", "Limits", "Sources"]


@pytest.mark.parametrize("package", ["netcomm_env", "pattern_env", "baselines"])
def test_the_reference_lists_every_public_name(package):
    listed = re.findall(r"`((?:netcomm_env|pattern_env|baselines)\.[\w.]+)`", PAGES["api.md"].read_text())
    things, module = [resolve_name(name) for name in listed], resolve_name(package)
    assert [name for name in module.__all__ if getattr(module, name) not in things] == []


@pytest.mark.slow
def test_the_notebook_runs_and_draws_its_figures(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    # The kernel is a new process, which should import this checkout and draw as it does for a user.
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute(env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 3
