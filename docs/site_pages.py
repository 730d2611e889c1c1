"""MkDocs hooks that add the commands' help, and the pages that lie outside docs/, to the site."""

import posixpath
import re
import subprocess
import sys
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
_OUTSIDE = ("*.md", "LICENSE", "nlpstruct/pretrained/*.md", "nlpstruct/pretrained/*-*.txt")
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?!https?:)[\w./-]+")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for pattern in _OUTSIDE:
        for path in ROOT.glob(pattern):
            name = _in_site(path.relative_to(ROOT).as_posix())
            files.append(File.generated(config, name, abs_src_path=str(path)))
    files.append(File.generated(config, "commands.md", content="# Commands\n" + _help_of([])))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Links are written for the repository, so point each at its target's place in the site."""
    folder = posixpath.dirname(page.file.src_uri)
    written_in = folder.removeprefix("project").lstrip("/") if folder else "docs"

    def moved(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(written_in, link[0]))
        return posixpath.relpath(_in_site(target), folder or ".")

    return _RELATIVE_LINK.sub(moved, markdown)


def _in_site(path: str) -> str:
    return path.removeprefix("docs/") if path.startswith("docs/") else f"project/{path}"


def _help_of(command: list[str]) -> str:
    """Return the help of a command and of its subcommands, as Markdown."""
    text = subprocess.check_output([sys.executable, "-m", "nlpstruct", *command, "--help"], text=True)
    subcommands = re.findall(r"(?m)^  (\w+)", text.partition("\nCommands:\n")[2])
    own = f"\n## {' '.join(['nlpstruct', *command])}\n\n```text\n{text}```\n"
    return own + "".join(_help_of([*command, name]) for name in subcommands)
