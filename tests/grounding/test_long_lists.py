"""A written list may have thousands of items: its length is not nesting."""

import pytest

import horn2bn

ITEMS = ",".join(map(str, range(3000)))
MEMBER = "member(X, [X|_])\nmember(X, [_|T]) <- member(X, T)\n"
PROGRAMS = {
    "fact": f"items([{ITEMS}])\np <- items(L), member(2999, L) : 0.25",
    "repeated fact": f"items([{ITEMS}]) : 0.5\nitems([{ITEMS}]) : 0\np <- items(_) : 0.5",
    "call": f"p <- member(2999, [{ITEMS}]) : 0.25",
    "equation": f"p <- L = [{ITEMS}], member(2999, L) : 0.25",
    "head": f"items(X, [{ITEMS},X]) <- X > 0\np <- items(5000, L), member(5000, L) : 0.25",
    "pattern": f"items([{ITEMS},7])\np <- items([{ITEMS},X]), X = 7 : 0.25",
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_in_clauses(program):
    assert horn2bn.parse(MEMBER + program).query("p")["p"] == pytest.approx(0.25)


def test_in_queries_and_evidence():
    atom = f"items([{ITEMS}])"
    model = horn2bn.parse(f"{atom} : 0.25\nquery {atom}\nquery {atom}")
    assert dict(model.query()) == {atom: 0.25}
    assert dict(model.query(evidence={atom: True})) == {atom: 1}
    assert dict(horn2bn.parse(model.ground()).query()) == {atom: 0.25}
