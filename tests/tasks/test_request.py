"""Queries mean the same in a file as in an argument."""

import pytest

import horn2bn

TEXT = """domain person = {Ann}
a(Ann) : 0.5
b <- a(Ann) : 0.3
domain s = {low, high}
relation level in s
level = low ; level = high : 0.2, 0.8
"""


@pytest.mark.parametrize(
    ("query", "expected"),
    [("a(Ann), b", 0.15), ("a(Ann), not b", 0.35), ("not b", 0.85), ("level != low", 0.8)],
)
def test_query_statement_equals_query_argument(query, expected):
    answers = horn2bn.parse(f"{TEXT}query {query}").query()
    assert dict(answers) == dict(horn2bn.parse(TEXT).query(query))
    assert list(answers.values()) == pytest.approx([expected])


def test_query_argument_replaces_conjunction_in_file():
    assert list(horn2bn.parse(f"{TEXT}query a(Ann), b").query("b")) == ["b"]


def test_ground_network_contains_atoms_of_conjunction():
    text = horn2bn.parse(f"{TEXT}query a(Ann), not b").ground()
    assert dict(horn2bn.parse(text).query()) == pytest.approx({"a(Ann)": 0.5, "b": 0.15})


def test_conjunction_with_variable_is_refused():
    with pytest.raises(horn2bn.InputError, match="one `query` line for each"):
        horn2bn.parse(f"{TEXT}query a(X), b")
