"""Facts from files and data frames, as people save them."""

import pandas
import polars
import pyarrow
import pytest

from horn2bn.formats.facts import FactTables
from horn2bn.formats.tables.opening import open_table
from horn2bn.language.loading import load_program
from horn2bn.runtime.errors import InputError, Source

LINE = 'facts at(person, town) : p from "t.csv"\n'
COLUMNS = {
    "town": ["São Paulo", "7"],
    "note": [None, "x"],
    "p": [0.5, 0.25],
    "person": ["007", "Ann"],
}
EXPECTED = [("007", "São Paulo"), ("Ann", 7)], [0.5, 0.25]


def load_with_facts(text, **supplied):
    return load_program([Source("<text>", text)], FactTables(supplied, read_files=False))


@pytest.fixture
def load_csv(tmp_path):
    def load(content, text=LINE, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(content.encode(encoding))
        return load_program([Source(str(tmp_path / "m.phc"), text)], FactTables({}, True))

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("person,town,p\n007,São Paulo,0.5\nAnn,7,0.25", [2, 3]),
        ("P;Town;PERSON;\r\n0,5;São Paulo;007;\r\n;;;\r\n25 %;7;Ann;\r\n", [2, 4]),
        ("Census, 2020\n\nperson\ttown\tp\n 007 \tSão Paulo\t0,5\n\nAnn\t7\t.25\n\n", [4, 6]),
        ('person, town, p, note\n007, "São Paulo" , 0.5, "a,\nb"\nAnn,7,"0,25"\n', [2, 4]),
        ('note,person,town,p\n5" disk,007,São Paulo,0.5\n3" disk,Ann,7,0.25\n', [2, 3]),
    ],
)
def test_files_as_people_save_them(load_csv, content, lines, encoding):
    (facts,) = load_csv(content, encoding=encoding).facts
    assert (facts.rows, facts.probabilities) == EXPECTED
    assert list(facts.lines) == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("ann,rome,0.5\n", "Is the header missing"),
        ("persons,town,p\n", "Did you mean persons"),
        ("person,town,p,town\n", "2 columns town"),
        ("person,town,p\n\nann,,0.5\n", "t.csv:3:1: in column town, the cell is empty"),
        ("person,town,p\na,b,1\nann,rome,95\n", "t.csv:3:1: .*95%"),
        ("person,town,p\nann,rome,0,5\n", "t.csv:2:1: .*decimal point"),
        ("person,town,p\nann,rome,likely\n", "not a probability"),
        ("person,town,p\nann,rome,1e-400\n", "too small"),
        ("person,town,p\nann,rome,0.99999999999999999999\n", "too close to 1"),
        ("person;town;p\nann;1,250;1\n", "1250 or 1.250"),
        ('person,town,p\nann,"rome,1\nbo,oslo,1\n', "t.csv:2:1: .*must end with one"),
    ],
)
def test_bad_files(load_csv, content, message):
    with pytest.raises(InputError, match=message):
        load_csv(content)


def test_a_table_is_checked_against_the_program(load_csv):
    content = "person,town,p\nAnn,rome,1\nBo,roma,1\n"
    with pytest.raises(InputError, match=r"t.csv:3:1: .*Did you mean rome"):
        load_csv(content, LINE + "domain w = {Ann, Bo}\ndomain t = {rome}\nrelation at(w, t)")
    with pytest.raises(InputError, match="Write 'Ann' for the constant"):
        load_csv(content, LINE + "query at(Ann, T)")
    assert load_csv(content, LINE + "evidence at(Bo, roma)").evidence[0].atom.arguments[0] == "Bo"
    assert ("at", 2) in load_csv("person,town,p\n").relations


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        pandas.DataFrame(COLUMNS),
        polars.DataFrame(COLUMNS),
        polars.LazyFrame(COLUMNS),
        pyarrow.table(COLUMNS),
        polars.DataFrame(COLUMNS).to_dicts(),
        [("007", "São Paulo", 0.5), ["Ann", 7, 0.25]],
    ],
    ids=lambda data: type(data).__name__,
)
def test_supplied_tables(data):
    (facts,) = load_with_facts(LINE, at=data).facts
    assert (facts.rows, facts.probabilities) == EXPECTED


def test_parquet(tmp_path):
    path = tmp_path / "t.parquet"
    polars.DataFrame(COLUMNS).write_parquet(path)
    assert load_with_facts(LINE, at=path).facts[0][1:3] == EXPECTED
    path.write_bytes(b"not a table")
    with pytest.raises(InputError, match="Parquet"):
        load_with_facts(LINE, at=path)


def test_cells_keep_their_kind():
    (facts,) = load_with_facts(
        "a(X) <- b(X)\nquery a(1)\nquery a(1.0)", b=[1, 1.0, True, "1.5"]
    ).facts
    assert repr(facts.rows) == "[(1,), (1.0,), ('true',), (1.5,)]"
    with pytest.raises(InputError, match="row 2: in column town, the cell is empty"):
        load_with_facts(LINE, at=pandas.DataFrame({**COLUMNS, "town": [1, None]}))


def test_a_relation_without_a_facts_line(tmp_path):
    rule = "a(X) <- likes(X, Y)"
    assert load_with_facts(rule, likes=[("x", "y", 0.5)]).facts[0].probabilities == [0.5]
    (path := tmp_path / "t.csv").write_text("who,what\nann,tea\n")
    program = load_with_facts(rule, likes=path)
    assert len(program.facts[0].rows) == 2
    assert "facts likes(who, what)" in program.warnings[0]
    with pytest.raises(InputError, match="Did you mean likes"):
        load_with_facts(rule, like=[])
    with pytest.raises(InputError, match="needs 2 cells"):
        load_with_facts(rule, likes=["x"])


def test_a_string_reads_no_file():
    with pytest.raises(InputError, match="reads no file"):
        load_with_facts(LINE)


def test_a_header_is_found_without_being_known(tmp_path):
    (path := tmp_path / "cases.csv").write_text("Cases;;\nrain;at(a,b);n\n1;;0,5\n?;no;2\n")
    table = open_table(path)
    assert table.headers == ("rain", "at(a,b)", "n")
    assert next(table.read_batches(9)).columns[1].to_list() == ["", "no"]
