"""MkDocs' hooks. The site has the layout of the checkout, so that the same links work in both.

Its pages are those that README.md leads to. A link to a source file gives a page that shows the file.
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parent.parent
HOME = "README.md"
LANGUAGES = {".py": "python", ".cpp": "cpp", ".h": "cpp", ".daphne": "daphne"}


def links(text: str) -> list[str]:
    """The files that Markdown links to, in order."""
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    return list(dict.fromkeys(re.findall(r"\]\((?!\w+:)([^)#]+)", prose)))


def sections() -> Iterator[dict[str, list[str]]]:
    """One for each table under "Documentation", named by its first heading."""
    index = (ROOT / HOME).read_text().partition("\n## Documentation\n")[2]
    for table in re.finditer(r"^\| (.*?) \|.*\n(?:\|.*\n)+", index, re.MULTILINE):
        yield {table[1]: links(table[0])}


def listing(config: Any, name: str) -> Any:
    """MkDocs finds it under the name that links use, and renders it as Markdown."""
    code = f"# {name}\n\n````{LANGUAGES.get(Path(name).suffix, 'text')}\n{(ROOT / name).read_text()}````\n"
    file = File.generated(config, name, content=f"---\nsearch: {{exclude: true}}\n---\n{code}")
    file.is_documentation_page = lambda: True
    file.inclusion = InclusionLevel.NOT_IN_NAV
    file.dest_uri = f"{name}.html"
    return file


def on_config(config: Any) -> None:
    config.nav = [{"Overview": HOME}, *sections()]


def on_files(files: Any, config: Any) -> Any:
    site = Files([file for file in files if file.src_dir != config.docs_dir])  # The theme's.
    # All of docs/ goes in, so that a page which the navigation lacks is an error.
    waiting = [HOME, *(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
    while waiting:
        name = waiting.pop()
        if name in site.src_uris or not (ROOT / name).is_file():  # MkDocs reports the dead link.
            continue
        file = File(name, ROOT, config.site_dir, config.use_directory_urls)
        site.append(file if name.endswith((".md", ".png", ".svg")) else listing(config, name))
        if file.is_documentation_page():
            folder = posixpath.dirname(name)
            waiting += (posixpath.normpath(posixpath.join(folder, to)) for to in links(file.content_string))
    return site


def on_page_markdown(markdown: str, **_: Any) -> str:
    """GitHub needs a backslash before a bar in a table's code, and Python-Markdown would show it."""

    def in_row(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", in_row, markdown, flags=re.MULTILINE)
