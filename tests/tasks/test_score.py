"""Many rows through one circuit, from every kind of table."""

import io
import json
import math
import random
import subprocess
import sys

import numpy as np
import pandas
import polars
import pyarrow
import pytest

import horn2bn
from tests.support.paths import ROOT

PROGRAM = """
domain patient = {Ann}
relation fever(patient) in {none, mild, high}
comb(fever): noisy-max
flu(Ann) : 0.1
fever(P) = {mild, high} <- flu(P) : 0.6, 0.2
fever(Ann) = mild : 0.05
calls(Ann, Bob) <- fever(Ann) > none : 0.7
domain friend = {Bob}
query flu(Ann)
"""
COLUMNS = {
    "fever(Ann)": ["mild", None, "?", "none", "high"],
    "calls(Ann,Bob)": [True, False, None, True, None],
}


@pytest.fixture(scope="module")
def compiled():
    return horn2bn.parse(PROGRAM).compile(observe=["fever(P)", "calls(P,F)"])


def expected(compiled):
    rows = [{"fever(Ann)": "mild", "calls(Ann,Bob)": True}, {"calls(Ann,Bob)": False}, {}]
    answers = [compiled.query(row) for row in [*rows, {"fever(Ann)": "high"}]]
    posteriors = [each["flu(Ann)"] for each in answers]
    logs = [each.log_evidence for each in answers]
    return [*posteriors[:3], math.nan, posteriors[3]], [*logs[:3], -math.inf, logs[3]]


def assert_scores(table, compiled):
    posteriors, logs = expected(compiled)
    assert posteriors[0] == pytest.approx(0.061 / (0.061 + 0.045))
    assert np.array(table["flu(Ann)"], float) == pytest.approx(posteriors, nan_ok=True)
    assert np.array(table["log_evidence"], float) == pytest.approx(logs)


@pytest.mark.parametrize("kind", [dict, pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_the_same_kind_comes_out(kind, compiled):
    rows = kind({"id": ["007", "b", "c", "d", "e"], **COLUMNS})
    scores = compiled.score(rows, keep=["id"])
    assert type(scores) is type(rows)
    assert np.array(scores["id"])[0] == "007"
    assert_scores(scores, compiled)


def test_a_pandas_index_and_its_missing_values_survive(compiled):
    rows = pandas.DataFrame(COLUMNS, index=list("vwxyz")).astype({"calls(Ann,Bob)": float})
    scores = compiled.score(rows)
    assert list(scores.index) == list("vwxyz")
    assert_scores(scores, compiled)


CLEAN = 'fever(Ann),"calls(Ann,Bob)"\nmild,true\n,false\n,\nnone,true\nhigh,?\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace('"', "").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("Clinic café\n\n" + CLEAN.replace("\n,\n", "\n\n,\n") + "\n").encode("cp1252"),
        b"FEVER(ANN);Calls(Ann, Bob)\n Mild ;YES\n;0\n?;?\nnone;1\nhigh;\n",
    ],
)
def test_files_as_people_save_them(content, compiled, tmp_path):
    (tmp_path / "rows.csv").write_bytes(content)
    assert_scores(compiled.score(tmp_path / "rows.csv"), compiled)
    assert_scores(horn2bn.parse(PROGRAM).score(tmp_path / "rows.csv"), compiled)


def test_a_stray_column_or_cell_is_named(compiled, tmp_path):
    with pytest.raises(horn2bn.InputError, match=r"fevre\(Ann\).*fever\(Ann\).*--keep"):
        compiled.score({"fevre(Ann)": ["mild"]})
    with pytest.raises(horn2bn.InputError, match=r"row 2: fever\(Ann\) has no value hihg"):
        compiled.score({"fever(Ann)": ["mild", "hihg"]})
    (tmp_path / "rows.csv").write_text(CLEAN + "mild,maybe\n")
    with pytest.raises(horn2bn.InputError, match=r"rows\.csv:7: .* is true or false, not maybe"):
        compiled.score(tmp_path / "rows.csv")


def test_no_rows(compiled):
    assert len(compiled.score(polars.DataFrame(COLUMNS).head(0))) == 0


def test_batches_lanes_and_threads_agree_with_single_queries(compiled, tmp_path):
    rng = random.Random(0)
    fevers = rng.choices(["none", "mild", "high", None], k=300_001)
    frame = polars.DataFrame({"fever(Ann)": fevers, "n": range(len(fevers))})
    frame.write_parquet(tmp_path / "rows.parquet")
    frame.write_csv(tmp_path / "rows.csv")
    single = {fever: compiled.query({"fever(Ann)": fever})["flu(Ann)"] for fever in set(fevers)}
    for name, threads in (("rows.parquet", 1), ("rows.csv", 3)):
        batches = list(compiled.score_batches(tmp_path / name, keep="n", threads=threads))
        assert len(batches) > 1
        posteriors = np.concatenate([batch["flu(Ann)"] for batch in batches])
        np.testing.assert_allclose(posteriors, [single[fever] for fever in fevers], rtol=1e-12)


def test_a_row_that_loses_range_is_done_again_beside_ordinary_rows():
    model = horn2bn.parse(
        "domain i = 1..2000\na : 0.5\nsign(I) <- i(I), a : 0.9\nsign(I) <- i(I), not a : 0.1\n"
        "veto <- not a : 0.5"
    )
    rows = {f"sign({i})": [True, None, None] for i in range(1, 2001)} | {"veto": [1, 0, None]}
    scores = model.score(rows, "a")
    assert scores["a"] == pytest.approx([0, 2 / 3, 0.5], abs=1e-12)
    assert scores["log_evidence"][0] == pytest.approx(math.log(0.25) + 2000 * math.log(0.1))


def test_the_command(compiled, tmp_path):
    compiled.save(tmp_path / "model.h2b")
    rows = polars.DataFrame({"id": ["=1+1", "-3", "c", "d", "e"], **COLUMNS})
    rows.write_csv(tmp_path / "rows.csv")

    def score(*arguments):
        command = ["score", tmp_path / "model.h2b", "--rows", tmp_path / "rows.csv", "--keep", "id"]
        done = subprocess.run(
            [sys.executable, "-m", "horn2bn", *command, *arguments],
            capture_output=True,
            check=True,
            cwd=ROOT,
        )
        assert b"impossible rows: 1" in done.stderr
        return done.stdout

    table = polars.read_csv(io.BytesIO(score()))
    assert table["id"][:2].to_list() == ["'=1+1", "-3"]
    assert_scores(table, compiled)
    assert json.loads(score("--format", "json"))[3]["flu(Ann)"] is None
    score("-o", tmp_path / "out.parquet")
    assert_scores(polars.read_parquet(tmp_path / "out.parquet"), compiled)
