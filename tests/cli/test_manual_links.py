"""The manual's links lead somewhere, and the README leads to every page."""
import re

import pytest

from harness import ROOT

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*/*.md"))


def links(page):
    """Each link within the tree, as a file and a heading's anchor."""
    return [((page.parent / name).resolve() if name else page, anchor)
            for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text())]


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_heading(page):
    assert [(file, anchor) for file, anchor in links(page)
            if not file.exists() or (anchor and anchor not in anchors(file))] == []


def test_the_readme_lists_every_page():
    assert PAGES and set(PAGES) <= {file for file, _ in links(README)}
