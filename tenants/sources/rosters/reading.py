"""Finding the people in a table: which row has the headings, and which columns have addresses, names and teams."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from tenants.org.errors import BadInput
from tenants.sources.rosters import tables
from tenants.sources.rosters.tables import Table

HEADINGS_WITHIN = 100  # rows that hold something
# Headings are compared with all but their letters and digits left out.
_MAIL = re.compile(".*(mail|correo|courriel).*")
_OWN_MAIL = re.compile("(student|students|university|campus|school|institutional|primary)?e?mail(address|adresse)?")
_OTHERS_MAIL = re.compile(".*(advis[eo]r|instructor|teacher|tutor|supervisor|parent|guardian).*")
_NAME = re.compile("(student|full|display)?name|student")
_FIRST = re.compile("(student)?(first|given|fore)names?|first|vorname")
_LAST = re.compile("(student)?(last|family|sur)name|last|nachname")
_TEAM = re.compile("(project|lab|student)?(team|group)(name|number|no|id)?")
_BESIDE_MAIL = (_NAME, _FIRST, _LAST, _TEAM)
_STATUS = re.compile("(enroll?ment|registration|student)?status")
_LEFT = re.compile("drop|withdr|cancel|deleted|inactive|unenroll|not enroll", re.IGNORECASE)
_WRAPPED = re.compile(r"[^<>@]*<([^<>]*)>")
_PASTED = re.compile(r"<([^<>\s]*)>|(?<![^\s,;<>])([^\s,;<>]*@[^\s,;<>]*)")


class Listed(NamedTuple):
    """One row, as it was written."""

    line: int
    email: str
    name: str = ""
    team: str = ""
    left: str = ""  # the status that says they are no longer in the class


class Columns(NamedTuple):
    """The headings to use where the file leaves doubt."""

    email: str = ""
    team: str = ""


def of_paste(text: str, columns: Columns) -> list[Listed]:
    """Rows copied from a spreadsheet, or else addresses with anything between them, as from a mail's To line."""
    table = tables.of_text(text)
    if any(columns) or any(
        len(cells) > 1 and "@" not in "".join(cells) and _find(cells, _MAIL) for _, cells in table[:20]
    ):
        return of_table(table, columns)
    people = []
    for line, row in enumerate(text.splitlines(), 1):
        found = [wrapped or bare for wrapped, bare in _PASTED.findall(re.sub(r'"[^"]*"\s*<', "<", row))]
        if found or not _OWN_MAIL.fullmatch(_folded(row)):
            people += [Listed(line, _address(address)) for address in found or filter(None, [row.strip()])]
    return _bounded(people)


def of_table(table: Table, columns: Columns) -> list[Listed]:
    counts = Counter(index for _, cells in table for index, cell in enumerate(cells) if "@" in cell)
    if not counts:
        raise BadInput("No e-mail address was found in it.", field="file")
    start, headings = _headings(table, set(counts))
    email = _email_column(headings, counts, columns.email)
    if email is None:  # one row of addresses
        return _bounded([Listed(line, _address(cell)) for line, cells in table for cell in cells if cell])
    team = [_named(headings, columns.team, "team_column")] if columns.team else _find(headings, _TEAM)
    names = _find(headings, _FIRST)[:1] + _find(headings, _LAST)[:1]
    names = names if len(names) == 2 else _find(headings, _NAME)[:1] or names
    statuses = _find(headings, _STATUS)
    people = []
    for line, cells in table[start:]:
        if cells != headings:  # printed reports repeat them on every page
            row = dict(enumerate(cells))
            name = " ".join(row.get(index, "") for index in names).strip()
            left = next((row[index] for index in statuses if _LEFT.match(row.get(index, ""))), "")
            # With two columns that could be the team's, none is guessed.
            its_team = _plain(row.get(team[0], "")).rstrip(".") if len(team) == 1 else ""
            people.append(Listed(line, _address(row.get(email, "")), name, its_team, left))
    return _bounded(people)


def _bounded(people: list[Listed]) -> list[Listed]:
    if len(people) > tables.MAX_PEOPLE:
        raise tables.too_many()
    if not people:
        raise BadInput("No e-mail address was found in it.", field="file")
    return people


def _folded(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading[:200]).casefold()))


def _find(headings: list[str], pattern: re.Pattern[str]) -> list[int]:
    return [
        index for index, heading in enumerate(headings[: tables.MAX_COLUMNS]) if pattern.fullmatch(_folded(heading))
    ]


def _named(headings: list[str], wanted: str, field: str) -> int:
    if wanted.isdecimal() and len(wanted) < 4 and int(wanted) and wanted not in headings:
        return int(wanted) - 1
    if _folded(wanted) not in (folded := [_folded(heading) for heading in headings]):
        known = ", ".join(heading[:40] for heading in headings[:30] if heading) or "none"
        raise BadInput(f"No column is headed {wanted[:40]}. The headings are: {known}.", field=field)
    return folded.index(_folded(wanted))


def _headings(table: Table, with_addresses: set[int]) -> tuple[int, list[str]]:
    """Where the people start, and the headings above them. Titles can come first, and can hold an address."""
    found: tuple[int, list[str]] | None = None
    for index, (_, cells) in enumerate(table[:HEADINGS_WITHIN]):
        if "@" not in "".join(cells):
            heads_addresses = with_addresses.intersection(_find(cells, _MAIL))
            if heads_addresses and (found is None or _likeness(cells) >= _likeness(found[1])):
                found = index + 1, cells
        elif found and any("@" in cell for column in _find(found[1], _MAIL) for cell in cells[column : column + 1]):
            return found
    if found:
        return found
    first = next(index for index, (_, cells) in enumerate(table) if "@" in "".join(cells))
    above = table[first - 1][1] if first else []
    # Any other row there may be a student with no address, which must show.
    return (first, above) if any(_find(above, known) for known in _BESIDE_MAIL) else (0, [])


def _likeness(cells: list[str]) -> tuple[int, int]:
    """To a row of headings. A title has fewer cells, and a student with “no email” has none that is known."""
    return sum(len(_find(cells, known)) for known in (_OWN_MAIL, _STATUS, *_BESIDE_MAIL)), sum(map(bool, cells))


def _email_column(headings: list[str], counts: Counter[int], wanted: str) -> int | None:
    if wanted:
        return _named(headings, wanted, "email_column")
    full = sorted(index for index, count in counts.items() if 2 * count >= max(counts.values()))
    headed = [index for index in _find(headings, _MAIL) if index in counts]
    own = [index for index in headed if index in _find(headings, _OWN_MAIL)]
    likely = own or sorted(set(headed or full) - set(_find(headings, _OTHERS_MAIL)))
    if len(likely) == 1:
        return likely[0]
    if not headings and max(counts.values()) == 1:
        return None
    titles = dict(enumerate(headings))
    choices = ", ".join(titles.get(index, "")[:40] or str(index + 1) for index in (likely or full)[:10])
    raise BadInput(f"It is not clear which column has the students' addresses: {choices}.", field="email_column")


def _plain(cell: str) -> str:
    """Without the differences that nobody sees or means: full-width letters, curly apostrophes, invisible marks."""
    text = unicodedata.normalize("NFKC", cell[:400]).replace("’", "'")
    return "".join(character for character in text if unicodedata.category(character) != "Cf").strip()


def _address(cell: str) -> str:
    """Without what spreadsheets and mail programs put round it."""
    text = _plain(cell)
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1]
    text = text.removeprefix('="').strip(" '\",;").rstrip(".")
    return text[len("mailto:") :] if text.lower().startswith("mailto:") else text
