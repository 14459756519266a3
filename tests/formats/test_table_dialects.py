"""Tables as R, pandas, Weka and spreadsheets write them."""

import datetime
import gzip
import json

import numpy as np
import pandas
import polars
import pyarrow
import pytest

import horn2bn
from horn2bn.runtime import files

LAWN = horn2bn.parse("rain : 0.2\nhose : 0.5\nwet <- rain : 0.9\nwet <- hose : 0.6\nquery rain")
RAIN_GIVEN_ROWS = [1, 0.186 / 0.426, 0.192 / 0.672]


@pytest.fixture
def save(tmp_path):
    def write_table(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_table


def learn_marginals(data):
    return dict(horn2bn.learn_structure(data, max_parents=0).query())


def list_facts(table, rules="", columns="a, b"):
    model = horn2bn.parse(f"facts r({columns})\n{rules}", facts={"r": table})
    return list(model.query(f"r({', '.join(c.upper() for c in columns.split(', '))})"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(
            ("t.csv", f"wet,hose\n1,0\n1,{marker}\n1,1\n")
            for marker in ("NA", "N/A", "#N/A", "NaN", "nan", "NULL", "<NA>", "\\N", '"NA"')
        ),
        ("t.csv", ",wet,hose\n4,True,False\n4,True,\n9,True,True\n"),
        ("t.csv", ",,wet,hose\na,1,True,False\na,2,True,\nb,1,True,True\n"),
        ("t.csv", "Unnamed: 0,wet,hose\n0,1.0,0.0\n1,1.0,\n2,1.0,1.0\n"),
        ("t.csv", '"","wet","hose"\n"1",TRUE,FALSE\n"2",TRUE,NA\n"3",TRUE,TRUE\n'),
        ("t.csv", '"wet","hose"\n"1",TRUE,FALSE\n"2",TRUE,NA\n"3",TRUE,TRUE\n'),
        ("t.csv", '"wet" "hose"\n"1" TRUE FALSE\n"2" TRUE NA\n"3" TRUE TRUE\n'),
        ("t.tsv", "wet\those\n1\tTRUE\tFALSE\n2\tTRUE\tNA\n3\tTRUE\tTRUE\n"),
        ("t.txt", "  wet   hose\n true  false \n true  ?\n true  true\n"),
        ("t.csv", "wet, hose\n\n1,0\n1,\n1,1\n"),
        ("t.csv", "wet|hose\n1|0\n1|\n1|1\n"),
        ("t.csv", ",wet,hose\n0,1,0\n1,1,\n2,1,1\nTotal,3,1\n"),
        ("t.json", json.dumps([{"wet": True, "hose": hose} for hose in (False, None, True)])),
        (
            "t.arff",
            "% a\n@RELATION 'a b'\n@attribute wet {no,yes}\n@attribute 'hose' {no, yes} % c\n"
            "@data\n{0 yes}\n'yes', ?\n\nyes,yes,{1}\n",
        ),
    ],
)
def test_dialect_scores_like_clean_table(save, name, text):
    assert LAWN.score(save(text, name))["rain"].to_list() == pytest.approx(RAIN_GIVEN_ROWS)


@pytest.mark.parametrize("index_name", [None, "plot"])
@pytest.mark.parametrize("name", ["t.parquet", "t.parquet.gz"])
def test_pandas_index_in_parquet_is_no_variable(tmp_path, index_name, name):
    frame = pandas.DataFrame({"wet": ["yes", "no", "yes", "yes"]}, index=[3, 5, 8, 9])
    content = frame.rename_axis(index_name).to_parquet()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert learn_marginals(tmp_path / name) == {"wet=no": 0.25, "wet=yes": 0.75}
    assert LAWN.score(tmp_path / name)["rain"][0] == pytest.approx(RAIN_GIVEN_ROWS[1])
    assert list(learn_marginals(pyarrow.table(frame))) == ["wet=no", "wet=yes"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\nclay\nNA\nclay\n#N/A\nsand\nclay\n", {"x=clay": 0.75, "x=sand": 0.25}),
        ('"x"\n"NA"\nNA\n"EU"\nNA\n', {"x=EU": 0.5, "x=NA": 0.5}),
        ('"x"\n1,5\n2,5\n', {"x=1,5": 0.5, "x=2,5": 0.5}),
        ("@relation r\n@attribute x {Aa,aa}\n@data\nAa\naa\n", {"x=Aa": 0.5, "x=aa": 0.5}),
        ("x\nNone\nmild\n", {"x=mild": 0.5, "x=None": 0.5}),
        ("x\n'250.10\n250.1\n", {"x=250.1": 0.5, "x=250.10": 0.5}),
        ('x\n"1,200"\n1200\n30\n30.0\n', {"x=30": 0.5, "x=1200": 0.5}),
        ("x\ntotal\nnone\nnone\ntotal\n", {"x=none": 0.5, "x=total": 0.5}),
    ],
)
def test_structure_reads_cells_as_states_or_missing(save, text, expected):
    assert learn_marginals(save(text)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\nEU\nNA\nSA\n", "NA could be a missing value, or a code"),
        ("x\n250.1\n250.10\n", "both 250.1 and 250.10"),
        ("x,n\na,1\nb,2\nAverage,1.5\n", ":4:1: .*Average"),
        ("x,n\na,1\nTotal,\n", ":3:1: .*Total"),
        ("x,n\na,1\nb,2\nTotal,3\n,\nSource: census,\n", ":4:1: .*Total"),
        ("x;y\na;u;checked\nb;v;\n", ":2:1: .*more cells"),
        ("x,y\na,b\n, ", ":3:1: .*truncated"),
        ("@relation r\n@attribute x {a}\n@data\nz\n", ":4:1: z is not among"),
        ("x,y,z\na,b,c\na,", ":3:1: .*truncated"),
        ("x,y\na,b\na,", ":3:1: .*truncated"),
        ("x,y,z\na,b,c\na,b", ":3:1: .*truncated"),
        ("@relation r\n@attribute x {a}\n@data\na,{3}\n", ":4:1: .*weight 3"),
        ("@relation r\n@attribute x {a}\n@data\na,a\n", ":4:1: .*2 values for 1"),
    ],
)
def test_ambiguous_table_names_the_cause(save, text, message):
    with pytest.raises(horn2bn.InputError, match=message):
        horn2bn.learn_structure(save(text))


def test_state_spelt_like_a_missing_value_is_observed(save):
    model = horn2bn.parse("relation r in {'NA', 'N/A', x}\nr = {'NA', 'N/A', x} : 0.2, 0.3, 0.5")
    scores = model.score(save("r\nNA\nN/A\nNULL\n"), "r=x")
    assert np.exp(scores["log_evidence"]).to_list() == pytest.approx([0.2, 0.3, 1])
    assert model.score(save('"r"\n"NA"\nNA\n'), "r=x")["r=x"].to_list() == [0, 0.5]


def test_blank_rows_of_one_column_survive_block_boundaries(save, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_SIZE", 16)
    cells = [*(cell for gap in range(40) for cell in ["1", *[""] * gap]), "1"]
    scores = LAWN.score(save("\n".join(["wet", *cells, "", ""])))
    assert scores["rain"].to_list() == pytest.approx(
        [RAIN_GIVEN_ROWS[1] if c else 0.2 for c in cells]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1.200;0,75\n34;1\n", ["r(34,1)", "r(1200,0.75)"]),
        ("a;b\n1.200;0.75\n", ["r(1.2,0.75)"]),
        ("a;b\n1.234,5;x\n1 000;x\n", ["r(1000,x)", "r(1234.5,x)"]),
        ('a,b\n"1,200",x\n"1,234,567.5",x\n', ["r(1200,x)", "r(1234567.5,x)"]),
        ("a,b\n1.200,x\n", ["r(1.2,x)"]),
        ("a;b\n10.0.0.1;0,5\n192.168.100.200;1\n", ["r('10.0.0.1',0.5)", "r('192.168.100.200',1)"]),
        ("a,b\n250.1,x\n'250.10,x\n", ["r(250.1,x)", "r('250.10',x)"]),
        ('a,b\nEU,"NULL"\nNA,x\n', ["r(EU,NULL)", "r(NA,x)"]),
        ("a,b\nx,1\ny,2\nTotal,3\n", ["r(x,1)", "r(y,2)"]),
        ("a,b\nx,1\naverage,1\n", ["r(x,1)", "r(average,1)"]),
        ('a,b\n"1,2",x\n"100,200",x\n', ["r('1,2',x)", "r('100,200',x)"]),
        ("a b\nx 1\n", ["r(x,1)"]),
    ],
)
def test_fact_cells_become_the_intended_constants(save, text, expected):
    assert sorted(list_facts(save(text))) == sorted(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1.200;x\n", "1.200 could be 1200 or"),
        ("a,b\n1.1,x\n1.10,y\n", r":3:1: .*both 1.1 and 1.10"),
        ("a,b\n1E2,x\n100,y\n", "both 100 and 1E2"),
        ("a\tb\n1\t2\t0.5\n2\t3\t0.7\n", "more cells"),
        ("a,b\nrome,x\nNA,y\n", ":3:1: .*NA stands for a missing value"),
        ('"a","b"\n"EU","x"\nNA,"y"\n', ":3:1: .*missing"),
    ],
)
def test_ambiguous_fact_cell_names_the_cause(save, text, message):
    with pytest.raises(horn2bn.InputError, match=message):
        list_facts(save(text))


def test_column_in_arithmetic_may_spell_a_number_twice(save):
    table = save("a,b\n2.5,x\n2.50,y\n")
    assert list_facts(table, "s(A) <- r(A, _)\nt <- s(B), B > 2") == ["r(2.5,x)", "r(2.5,y)"]


@pytest.mark.parametrize(
    ("cells", "rules", "expected"),
    [
        ([12.0, 7.0], "hit <- r(12)", "r(12)"),
        ([12.0, 7.5], "n(12)\nhit <- n(X), r(X)", "r(12)"),
        ([12.0], "domain d = 1..20\nrelation r(d)\nhit <- r(_)", "r(12)"),
        ([12.0, 24.0], "hit <- r(X), Y is X * 2.0, r(Y)", "r(12.0)"),
        ([12.0, 0.5], "n(13)\nhit <- r(X), Y is X + 1, n(Y)", "r(12)"),
        ([12.0], "n(f(12.0))\nhit <- r(X), n(f(X))", "r(12.0)"),
        ([12, 7], "hit <- r(X), X = 12.0", "r(12.0)"),
        ([12.0, 7.5], "hit <- r(X), X > 11", "r(12.0)"),
        (pandas.to_datetime(["2025-11-03"]), "hit <- r('2025-11-03')", "r('2025-11-03')"),
        (np.array(["2025-11-03"], "M8[ns]"), "hit <- r('2025-11-03')", "r('2025-11-03')"),
        ([datetime.datetime(2025, 11, 3, 8)], "hit <- r(_)", "r('2025-11-03T08:00:00')"),
    ],
)
@pytest.mark.parametrize("kind", [dict, pandas.DataFrame])
def test_frame_cells_join_with_the_program(kind, cells, rules, expected):
    model = horn2bn.parse(f"facts r(a)\n{rules}", facts={"r": kind({"a": cells})})
    answers = model.query("hit", "r(A)")
    assert (answers["hit"], expected in list(answers)) == (1, True)


def test_series_are_paired_by_index():
    first, second = pandas.Series(["x", "y"], [0, 1]), pandas.Series([2, 1], [1, 0])
    assert list_facts({"a": first, "b": second}) == ["r(x,1)", "r(y,2)"]
    rows = {"id": first, "wet": pandas.Series([None, True], [1, 0])}
    scores = LAWN.score(rows, keep="id")
    assert (list(scores["id"]), list(scores["rain"])) == (
        ["x", "y"],
        pytest.approx([RAIN_GIVEN_ROWS[1], 0.2]),
    )
    with pytest.raises(horn2bn.InputError, match="cannot be paired"):
        list_facts({"a": first, "b": pandas.Series([2, 1], [1, 1])})


def test_kept_column_is_never_evidence():
    rows = {"wet": [True], "rain": [False]}
    for scorer in LAWN, LAWN.compile(observe=["wet", "rain"]):
        scores = scorer.score(rows, keep="rain")
        assert (scores["rain"], list(scores["P(rain)"])) == (
            [False],
            pytest.approx(RAIN_GIVEN_ROWS[1:2]),
        )


def test_several_tables_are_learned_together(save):
    paths = [save("late,x\nyes,a\nyes,a\nyes,a\n", "1.csv"), save("LATE\nno\n", "2.csv")]
    assert learn_marginals(paths)["late=yes"] == pytest.approx(0.75)
    assert horn2bn.parse("late : ?").learn(paths, ignore="x").query()["late"] == pytest.approx(0.75)


def test_variable_named_like_a_negation_is_not_negated():
    rows = {"ok": ["yes", "no", "no", "no"], "not ok": ["yes", "yes", "yes", "no"]}
    model = horn2bn.learn_structure(rows, required="ok->not ok")
    assert dict(model.query("not ok=yes")) == pytest.approx({"not ok=yes": 0.75})
    assert model.query("ok", evidence=["not ok=yes"])["ok=yes"] == pytest.approx(1 / 3)
    assert model.query("ok", evidence=["not not ok=no"])["ok=yes"] == pytest.approx(1 / 3)
    assert model.compile("ok", "not ok").query(["not ok=yes"])["ok=yes"] == pytest.approx(1 / 3)
    assert not model.independent("ok", "not ok")
    for syntax, text in ("phc", "ok : 0.5"), ("problog", "0.5::ok."):
        with pytest.raises(horn2bn.InputError, match="the column not ok is no atom"):
            horn2bn.parse(text, syntax=syntax).score({"not ok": [True]})


@pytest.mark.parametrize(
    "run",
    [
        lambda: LAWN.score(polars.LazyFrame({"wet": ["x"]}).cast(polars.Int8)),
        lambda: list_facts(polars.LazyFrame({"a": [1]}).select("absent")),
        lambda: list_facts(pandas.DataFrame([[1, 2]], columns=["a", "a"])),
        lambda: LAWN.score(pyarrow.table([[1], [2]], names=["wet", "wet"])),
        lambda: LAWN.score(polars.DataFrame({"wet": [[1]]})),
        lambda: LAWN.score({"wet": cell} for cell in (1, 0)),
        lambda: LAWN.score({"wet": np.array(1)}),
        lambda: LAWN.score(polars.DataFrame({"wet": [b"\xff"]})),
    ],
)
def test_data_frame_exceptions_become_input_errors(run):
    with pytest.raises(horn2bn.InputError):
        run()


def test_warning_about_case_holds_among_many_names():
    names = [*(f"n{index}" for index in range(200_001)), "COLD"]
    (warning,) = horn2bn.parse("ill <- r(cold)", facts={"r": names}).warnings
    assert "'COLD' and 'cold'" in warning


@pytest.mark.parametrize(
    "totals",
    ["Total,nsn,6,100%", "Total,NA,6,$100", "Total,Total,6,", "All,,6,", "Total Result,-,6,"],
)
def test_totals_row_is_no_case(save, totals):
    table = save(f"id,x,n,share\na,n,1,25%\nb,s,2,25%\nc,n,3,50%\n{totals}\n")
    assert learn_marginals(table)["x=s"] == pytest.approx(1 / 3)


def test_names_with_spaces_stay_whole_without_a_header(save):
    model = horn2bn.parse("query r(X)", facts={"r": save("Apollo 1\nGemini 1\n", "t.txt")})
    assert list(model.query()) == ["r('Apollo 1')", "r('Gemini 1')"]


@pytest.mark.parametrize(("cells", "query"), [([2.0], "r(2.0)"), ([2.0, 0.5], "r(2)")])
def test_query_for_number_of_the_other_type_is_refused(cells, query):
    with pytest.raises(horn2bn.InputError, match="is a different one"):
        horn2bn.parse("facts r(a)", facts={"r": {"a": cells}}).query(query)
