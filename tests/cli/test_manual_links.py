"""The manual's links lead somewhere, and its lists of pages and files are complete."""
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


def test_the_architecture_names_each_file_of_the_collector():
    text = (ROOT / "docs/internals/architecture.md").read_text()
    named = re.findall(r"`(\w+\.c)`", text[text.index("### Its files"):text.index("## Adding")])
    assert set(named) == {file.name for file in ROOT.glob("daemon/collector/**/*.c")}
