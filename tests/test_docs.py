"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", ROOT / "client" / "README.md", *MANUAL]


def prose(page):
    """The page without its code blocks, whose lines can look like headings and links."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """The anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link and picture."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    for target in re.findall(r"""(?:\]\(|\b(?:src|href)=")([^\s)"]+)""", text):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_no_link_is_broken(page):
    assert broken_links(page) == []


def test_a_missing_file_picture_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The model's `help`\n```sh\n# A comment\n```\n"
        '[a](#the-models-help) [b](https://example.com) [`c`](gone.md) [d](page.md#a-comment) <img src="gone.png">'
    )

    assert broken_links(page) == [("gone.md", ""), ("page.md", "a-comment"), ("gone.png", "")]


def test_the_readme_links_to_every_page():
    assert {page.resolve() for page in MANUAL} <= {file for file, _ in links(README)}


def test_every_picture_is_shown():
    pictures = {picture.resolve() for picture in (ROOT / "docs" / "images").iterdir()}

    assert pictures <= {file for page in PAGES for file, _ in links(page)}
