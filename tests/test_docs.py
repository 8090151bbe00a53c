"""The reference is current, and every link between the pages leads somewhere."""

import re
import runpy
from pathlib import Path

import pytest

import widemargin

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_has_every_public_name_and_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    assert sorted(" ".join(reference["GROUPS"].values()).split()) == sorted(widemargin.__all__)
    assert reference["PAGE"].read_text("utf-8") == reference["render"](), "run `make reference`"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
