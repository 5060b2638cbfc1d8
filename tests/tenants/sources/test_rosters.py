"""Class lists: reading them as they were saved, and enrolling their people."""

import io
import zipfile
from datetime import timedelta

import openpyxl
import pytest
from django.utils import timezone

from tenants.lifecycle.people import offboard
from tenants.namespaces.models import Namespace
from tenants.org.access import SYSTEM
from tenants.org.actions.roles import end_lapsed_roles
from tenants.org.errors import BadInput, Forbidden, NotFound, RuleBroken
from tenants.org.models import AuditEntry, Membership, User
from tenants.sources.rosters import actions, queries, reading, tables
from tenants.sources.rosters.actions import Terms
from tests.cast import acting

CSV = 'Student ID,Name,Email,Team\n1,"Sample, Zoë",zoe@example.edu,Red\n2,Sample Two,two@example.edu,Blue\n'
PEOPLE = [("zoe@example.edu", "Sample, Zoë", "Red"), ("two@example.edu", "Sample Two", "Blue")]
ROWS = [["Name", "E-mail Address", "Group"], *([name, email, team] for email, name, team in PEOPLE)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def read(data, sheet="", **columns):
    return [person[1:4] for person in reading.of_table(tables.of_file(data, sheet), reading.Columns(**columns))]


def separated(separator):
    return "\r\n".join(separator.join(row) for row in ROWS)


SAVED = {
    "plain": CSV.encode(),
    "UTF-8 with a mark": CSV.encode("utf-8-sig"),
    "Windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CSV.replace("\n", "\r").encode(),
    "Unicode text": separated("\t").encode("utf-16"),
    "semicolons": f"sep=;\r\n{separated(';')}".encode(),
    "titles": f"E-mail list\nInstructor,,prof@example.edu\n,,,\n\n{CSV},,,\n".encode(),
    "repeated headings": CSV.replace("\n2,", "\nStudent ID,Name,Email,Team\n2,").encode(),
    "wrapped": CSV.replace("zoe@example.edu", "Zoe <zoe@example.edu>").replace("two@", "\xa0mailto:two@").encode(),
    "typed by hand": CSV.replace("two@example.edu,Blue", "\uff54wo@example.edu.,\uff22lue.").encode(),
    "an adviser's column": "\n".join(
        ";".join([extra, *row]) for extra, row in zip(["Advisor Email", *["a@example.edu"] * 2], ROWS, strict=True)
    ).encode(),
    "workbook": workbook(Notes=[["Sample data"]], Class=[["Biology 101"], [], *([None, *row] for row in ROWS)]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_list_is_read_as_it_was_saved(form):
    assert read(SAVED[form]) == PEOPLE


def test_lists_with_split_names_or_no_headings_lose_nobody():
    assert read(b"Last Name,First Name,Mail\nTwo,Sample,two@example.edu") == [("two@example.edu", "Sample Two", "")]
    assert read(b"7,Sample One,\n8,Sample Two,two@example.edu") == [("", "", ""), ("two@example.edu", "", "")]
    assert [email for email, *_ in read(b"a@example.edu,b@example.edu")] == ["a@example.edu", "b@example.edu"]


def test_a_paste_can_be_a_to_line_a_column_or_rows_of_a_spreadsheet():
    def pasted(text):
        return [(person.line, person.email, person.team) for person in reading.of_paste(text, reading.Columns())]

    assert pasted('Email\n"One, A" <a@example.edu>; b@example.edu,c@example.edu\n\noops\n') == [
        *((2, f"{name}@example.edu", "") for name in "abc"),
        (4, "oops", ""),
    ]
    assert pasted(separated("\t")) == [(2, "zoe@example.edu", "Red"), (3, "two@example.edu", "Blue")]


def test_a_first_student_with_no_email_is_not_taken_for_the_headings():
    table = tables.of_text("Name,Email,Status\nSample One,no email,Enrolled\nSample Two,two@example.edu,Dropped")
    people = reading.of_table(table, reading.Columns())
    assert [(person.email, person.left) for person in people] == [("no email", ""), ("two@example.edu", "Dropped")]


def test_columns_that_are_named_for_a_paste_are_used():
    text = "Login\tMentor\tTeam\nzoe@example.edu\tprof@example.edu\tRed"
    assert reading.of_paste(text, reading.Columns(email="Login")) == [reading.Listed(2, "zoe@example.edu", team="Red")]


def test_where_a_file_leaves_doubt_it_asks():
    two_columns, two_sheets = b"Home mail,Work mail\na@example.org,a@example.edu", workbook(A=ROWS, B=ROWS[:2])
    with pytest.raises(BadInput, match="Home mail, Work mail"):
        read(two_columns)
    with pytest.raises(BadInput, match="Several sheets hold addresses: A, B"):
        read(two_sheets)
    assert read(two_columns, email="work mail") == read(two_columns, email="2") == [("a@example.edu", "", "")]
    assert read(two_sheets, "B") == PEOPLE[:1]


def test_what_is_too_large_or_no_list_gets_a_clear_refusal():
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (tables.MAX_UNPACKED_BYTES + 1))
    for data, words in [
        (b"a" * (tables.MAX_BYTES + 1), "8 MiB at most"),
        (b"a@example.edu\n" * 5001, "5,000 rows at most"),
        (b"\n" * 100_000 + b"a@example.edu", "past line 100,000"),
        (packed.getvalue(), "unpacks to more"),
        (workbook(Class=ROWS)[:900], "cannot be read as an XLSX"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "neither CSV nor XLSX"),
        (b'Name,Email\n"Open,a@example.edu\nNext,b@example.edu\n', "Line 2: a quotation mark"),
        (CSV.replace("Two", "T\0wo").encode(), "Line 3 holds a NUL"),
        (b"Name,Number\nSample,1", "No e-mail address"),
        (b"", "No e-mail address"),
    ]:
        with pytest.raises(BadInput, match=words):
            read(data)


@pytest.fixture
def enrol(campus):
    def run(text=CSV, dry_run=False, user=campus.leader, **terms):
        people = actions.read(acting(user), campus.vision, file=text.encode())
        return actions.enrol(
            actor=acting(user), tenant=campus.vision, people=people, terms=Terms(**terms), dry_run=dry_run
        )

    return run


def test_a_preview_judges_each_row_as_applying_then_does(campus, enrol):
    offboard(actor=SYSTEM, user=campus.stranger)
    rows = ["new@example.edu,", "STUDENT@example.edu,", "New@example.edu,", "new@,", "stranger@example.edu,"]
    text, people = "\n".join(["Email,Status", *rows, "left@example.edu,Dropped", ",Enrolled"]), User.objects.count()

    preview = enrol(text, dry_run=True)

    assert [row.status for row in preview.rows] == ["new", "existing", "duplicate", *["invalid"] * 4]
    assert (preview.rows[2].detail, preview.roster, User.objects.count()) == ("The same as line 2.", None, people)
    assert [row.status for row in enrol(text).rows] == [row.status for row in preview.rows]
    assert (User.objects.count(), User.objects.latest("pk").memberships.get().tenant) == (people + 1, campus.vision)


def test_each_student_gets_a_sub_tenant_with_quota_and_a_namespace_and_a_second_run_changes_nothing(campus, enrol):
    terms = {"per": "student", "quota": {"cpu": {"limit": "2"}}, "ends_on": timezone.localdate() + timedelta(days=30)}
    first = enrol(f"{CSV}3,Other Zoe,zoe@example.org,\n", **terms)

    assert [row.namespace_name for row in first.rows] == ["vision-lab-zoe", "vision-lab-two", "vision-lab-zoe-2"]
    role = Membership.objects.get(user__email="zoe@example.edu")
    assert (role.tenant.parent, role.tenant.allocations.get().limit) == (campus.vision, 2000)
    assert role.user.name == "Sample, Zoë"
    written = AuditEntry.objects.count()
    again = enrol(**terms)
    assert ([row.status for row in again.rows], again.roster) == (["existing"] * 2, None)
    assert AuditEntry.objects.count() == written

    campus.sync()
    progress = queries.progress(acting(campus.leader), queries.rows_of(first.roster))
    assert [state for state, _ in progress.values()] == ["ready"] * 3


def test_the_end_date_takes_access_after_that_day_and_deletes_nothing(campus, enrol):
    last_day = timezone.localdate() + timedelta(days=1)
    enrol(per="student", ends_on=timezone.localdate())
    assert enrol(per="student", ends_on=last_day).rows[0].detail == "Gets a new last day."
    theirs = Membership.objects.filter(tenant__parent=campus.vision)

    end_lapsed_roles(timezone.now() + timedelta(days=1))
    assert theirs.count() == 2
    end_lapsed_roles(timezone.now() + timedelta(days=2))
    assert theirs.count() == 0
    assert Namespace.objects.filter(tenant__parent=campus.vision, delete_asked_at=None).count() == 2


def test_a_team_shares_one_sub_tenant_and_namespace(enrol):
    rows = enrol(f"{CSV}3,,three@example.edu,red\n4,,four@example.edu,7\n5,,five@example.edu,\n", per="team").rows
    assert [row.namespace_name.removeprefix("vision-lab-") for row in rows] == ["red", "blue", "red", "team-7", ""]
    assert (rows[0].tenant, rows[4].detail) == (rows[2].tenant, "It has no team.")


def test_a_quota_that_does_not_fit_stops_the_whole_list(campus, enrol):
    for tenant in (campus.science, campus.physics, campus.vision):
        campus.quota(tenant, 3, 3)
    with pytest.raises(RuleBroken, match="its sub-tenants 4 in all"):
        enrol(per="student", quota={"cpu": {"guarantee": 2}})
    assert not campus.vision.children.exists()


def test_only_an_admin_enrols_and_only_on_sound_terms(campus, enrol):
    for user, refusal in ((campus.student, Forbidden), (campus.dean, Forbidden), (campus.historian, NotFound)):
        with pytest.raises(refusal):
            enrol(user=user, dry_run=True)
    with pytest.raises(BadInput, match="1,000 sub-tenants at most"):
        enrol("".join(f"s{number}@example.edu\n" for number in range(1001)), per="student")
    yesterday = timezone.localdate() - timedelta(days=1)
    for terms in ({"role": "finance"}, {"per": "pair"}, {"ends_on": yesterday}, {"quota": {"cpu": {"limit": 1}}}):
        with pytest.raises(BadInput) as caught:
            enrol(**terms)
        assert caught.value.field == next(iter(terms))
