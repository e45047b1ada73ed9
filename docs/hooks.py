"""MkDocs hooks, so that the same pages read well both as plain files and as a site."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
FROM_ROOT = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md", "CHANGELOG.md": "changelog.md"}
PUBLIC_NAME = re.compile(r"`((?:netcomm_env|pattern_env|baselines)\.[\w.]+)`")


def on_files(files, config):
    """Add the pages that stand at the top of the repository."""
    for source, name in FROM_ROOT.items():
        text = (ROOT / source).read_text(encoding="utf-8")
        # Make their links start from docs/, as those of all other pages do.
        text = re.sub(r"\]\((?!http|#)", "](../", text).replace("](../docs/", "](")
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown, page, **_):
    """Mend the links that leave docs/. The site has no source files, so it gives their paths instead."""
    if page.file.src_uri == "api.md":
        markdown = re.sub(r"(?:^\|.*\n)+", _with_docstrings, markdown, flags=re.M)
    for source, name in FROM_ROOT.items():
        markdown = markdown.replace(f"](../{source}", f"]({name}")
    return re.sub(r"\[([^]]+)\]\(\.\./([^)]+)\)", _as_path, markdown)


def _with_docstrings(table):
    """Follow a table of public names with their docstrings, and link each name to its own."""
    directives = "".join(f"\n::: {name}\n" for name in PUBLIC_NAME.findall(table[0]))
    return PUBLIC_NAME.sub(r"[`\1`][\1]", table[0]) + directives


def _as_path(link):
    text, path = link.groups()
    return f"`{path}`" if path.endswith(text.strip("`")) else f"{text} (`{path}`)"
