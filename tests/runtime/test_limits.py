"""Past each limit on input, the refusal names the variable that raises it."""

import gzip
import re

import pytest

import horn2bn
from horn2bn.runtime import files, limits
from tests.support.paths import ROOT

DEEP = 5000
COIN = "a : 0.5\nquery a"


def assert_refused(limit):
    return pytest.raises(horn2bn.LimitError, match=limit.variable)


def test_every_limit_is_in_the_manual():
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    known = {limit.variable for limit in vars(limits).values() if isinstance(limit, limits.Limit)}
    assert set(re.findall(r"HORN2BN_MAX_\w+", page)) == known


@pytest.mark.parametrize(
    ("suffix", "read", "limit"),
    [
        ("phc", horn2bn.load, limits.FILE_BYTES),
        ("bif", horn2bn.load, limits.FILE_BYTES),
        ("h2b", horn2bn.load_compiled, limits.FILE_BYTES),
        ("csv", lambda path: horn2bn.parse(COIN).score(path), limits.LINE_LENGTH),
    ],
)
def test_a_gzip_bomb(tmp_path, monkeypatch, suffix, read, limit):
    monkeypatch.setenv(limits.FILE_BYTES.variable, "1000000")
    path = tmp_path / f"bomb.{suffix}.gz"
    path.write_bytes(gzip.compress(b"a" * (1 << 20)) * 200)
    with assert_refused(limit):
        read(path)


def test_long_rows_make_smaller_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_SIZE", 100)
    path = tmp_path / "rows.csv"
    path.write_text("note,a\n" + f'"{"x" * 70}\n{"y" * 20}\nz",true\n' * 90)
    batches = list(horn2bn.parse(COIN).score_batches(path, keep="note"))
    assert len(batches) > 1
    assert [p for batch in batches for p in batch["a"]] == [1] * 90


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("phc", f"a({'f(' * DEEP}x{')' * DEEP})"),
        ("phc", f"b\na <- {'not ' * DEEP}b"),
        ("phc", f"a : {'0+' * DEEP}0"),
        ("problog", f"a({'f(' * DEEP}x{')' * DEEP})."),
        ("problog", "b. a :- " + "\\+ " * DEEP + "b."),
        ("xmlbif", f"<BIF>{'<a>' * DEEP}{'</a>' * DEEP}</BIF>"),
    ],
    ids=lambda text: text[:12],
)
def test_deep_files(syntax, text):
    with assert_refused(limits.NESTING):
        horn2bn.parse(text, syntax=syntax)


@pytest.mark.parametrize("role", ["query", "evidence", "do"])
@pytest.mark.parametrize("syntax", ["phc", "problog"])
@pytest.mark.parametrize(("start", "end"), [("not(", ")"), ("\\+ ", ""), ("a(", ")")])
def test_deep_literals(role, syntax, start, end):
    with assert_refused(limits.NESTING):
        horn2bn.parse("a(x).", syntax=syntax).query(**{role: [f"{start * DEEP}a(x){end * DEEP}"]})


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("phc", "n(0)\nn(Y) <- n(X), Y is X + 1\nquery n(X)"),
        ("phc", "up(T) <- S is T - 1, up(S) : 0.9\nquery up(3)"),
        ("problog", "n(0). n(Y) :- n(X), Y is X + 1. query(n(X))."),
    ],
)
def test_an_endless_counter(monkeypatch, syntax, text):
    monkeypatch.setenv(limits.RECURSION.variable, "1000")
    with assert_refused(limits.RECURSION):
        horn2bn.parse(text, syntax=syntax).query()


def test_a_chain_within_the_limit_and_a_wider_join_are_not_refused(monkeypatch):
    monkeypatch.setenv(limits.RECURSION.variable, "1000")
    chain = "up(0)\nup(T) <- T > 0, S is T - 1, up(S) : 0.999\nquery up(990)"
    assert horn2bn.parse(chain).query()["up(990)"] == pytest.approx(0.999**990)
    assert horn2bn.parse("b(X) <- between(1, 5000, X)\na <- b(_)\nquery a").query()["a"] == 1


@pytest.mark.parametrize("last", [100, 10**12])
def test_a_huge_domain_or_cross_product(monkeypatch, last):
    monkeypatch.setenv(limits.GROUND_SIZE.variable, "10000")
    text = f"domain d = 0..{last}\nrelation a(d, d, d)\na(X, Y, Z) : 0.5\nb <- a(X, Y, Z)\nquery b"
    with assert_refused(limits.GROUND_SIZE):
        horn2bn.parse(text).query()


def test_a_relation_with_too_many_values():
    with assert_refused(limits.TABLE_ROWS):
        horn2bn.parse("relation b in 1..10000000000\nb = 5")


def test_a_table_with_too_many_rows():
    with assert_refused(limits.TABLE_ROWS):
        horn2bn.parse("a(X) <- between(1, 100, X) : 0.5\nb <- a(X) : 0.5").cpt("b")


def test_a_huge_sample_streams_and_any_number_of_threads_will_do():
    batch = next(horn2bn.parse(COIN).sample_batches(10**15, threads=2))
    assert 0 < len(batch["a"]) < 10**7
    assert horn2bn.parse(COIN).query(threads=10**20)["a"] == 0.5


def test_a_table_with_too_many_numbers():
    text = "relation b in 0..5000\ncomb(b): noisy-max\na(X) <- between(1, 19, X) : 0.5\n"
    with assert_refused(limits.GROUND_SIZE):
        horn2bn.parse(text + "b = X <- a(X) : 0.5").cpt("b")
