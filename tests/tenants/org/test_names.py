import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tenants.org.errors import BadInput
from tenants.org.names import DNS_LABEL, clean_line, clean_paragraphs, free_label


@given(st.text(max_size=100))
@example("a\N{FULLWIDTH LOW LINE}b")
@example("a" * 54 + " b")
def test_any_text_gives_distinct_valid_labels(text):
    first = free_label(text, lambda _: False, "tenant")
    second = free_label(text, first.__eq__, "tenant")

    assert first != second
    assert DNS_LABEL.fullmatch(first) and DNS_LABEL.fullmatch(second)


@pytest.mark.parametrize("text", [" ", "\u200b", "a\0", "\x1b[2J", "Lab\u202ebaL", "\ud800", "a" * 101], ids=ascii)
def test_a_name_that_is_blank_long_or_would_drive_a_terminal_is_refused(text):
    with pytest.raises(BadInput):
        clean_line(text)


def test_joiners_that_a_script_needs_are_kept_and_line_breaks_are_not():
    assert clean_line(" می\u200cشود\n lab") == "می\u200cشود lab"


def test_a_reason_keeps_its_paragraphs_to_the_end():
    assert clean_paragraphs("One.\r\nTwo." + "\n" * 9000 + "Three.", "reason") == "One.\nTwo.\n\nThree."
