import pytest

from tenants.org import safe_yaml
from tenants.org.errors import BadInput

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
DEEP_BY_ALIAS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 99))


def test_aliases_and_merges_within_bounds_are_read():
    assert safe_yaml.load(b"a: &x {k: 1}\nb: {<<: *x, j: k}\n") == {"a": {"k": 1}, "b": {"k": 1, "j": "k"}}
    assert safe_yaml.load("# nothing\n") is None
    assert safe_yaml.load_all("a: 1\n---\na: 2\n") == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param(b"#" * (safe_yaml.MAX_BYTES + 1), "larger than 4 MiB", id="large"),
        pytest.param("- " * 100_000, "Line 1: this is nested more than 64", id="deep"),
        pytest.param(DEEP_BY_ALIAS, "Line 64: this is nested", id="deep by alias"),
        pytest.param(LAUGHS, "aliases expand", id="aliases"),
        pytest.param(f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 100}]", "Line 2: the aliases", id="long text by alias"),
        pytest.param("a: " + "1:" * 1000 + "1", "too long", id="long number"),
        ("a: &a [*a]", "names nothing"),
        ("a: 1\nb: {a: 1}\na: 2\n", "Line 3: “a” is given twice"),
        ("a: 1\n\tb: 2\n", "Line 2: this is not valid YAML"),
        ("a: 1\n---\nb: 2\n", "Line 2: .* single document"),
        ("a: 1\nb: 2026-13-45", "Line 2: this is not a valid timestamp"),
        ("a: !!python/name:os.getcwd", "Line 1"),
        (b"a: caf\xe9 x", "UTF-8"),
        ("a: \ud800", "UTF-8"),
    ],
)
def test_a_refusal_says_what_and_where(text, words):
    with pytest.raises(BadInput, match=words):
        safe_yaml.load(text)
