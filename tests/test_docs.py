"""What the docs say of the code and of each other."""

import re

from portal.local.processes import SOURCE

DOCS = SOURCE / "docs"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_and_image_is_linked_to():
    reached = set()
    for page in (SOURCE / "README.md", *DOCS.rglob("*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.is_file() and (not anchor or anchor in anchors(target)), f"{page.name}: {path}#{anchor}"
            reached |= {target} - {page}
    assert set(DOCS.rglob("*.*")) - reached == set()


def test_the_reference_lists_exactly_the_settings_that_are_read():
    source = "".join(file.read_text() for top in ("portal", "tenants") for file in (SOURCE / top).rglob("*.py"))
    read = set(re.findall(r'(?:env\.\w+|_words|environ\.get)\("([A-Z_]+)"', source))
    rows = re.findall(r"^\| (`[^|]+)\|", (DOCS / "settings.md").read_text(), re.M)
    assert set(re.findall(r"\w+", "".join(rows))) == read != set()


def test_every_promise_of_the_trust_model_names_tests_that_exist():
    section = (DOCS / "trust.md").read_text().partition("\n## Promises")[2].partition("\n## ")[0]
    promises = section.split("\n- ")[1:]
    assert promises
    for promise in promises:
        named = re.findall(r"`(tests/\S+)::(\w+)`", promise)
        assert named and all(f"def {name}(" in (SOURCE / file).read_text() for file, name in named), promise
