"""The command line, run as a process."""

import csv
import json

import pytest

from benchmarks.workloads import generate
from tests.support.commands import run_command
from tests.support.paths import ROOT, TEXTBOOK

ANSWERS = {"burglary(Holmes)": 0.14642587, "call(Holmes,Gibbon)": 0.25563285}
FORMATS = ["table", "json", "csv"]


def parse_records(text, style):
    if style == "json":
        return json.loads(text)
    lines = text.splitlines()
    if style == "csv":
        return list(csv.DictReader(lines))
    header = lines[0].split()
    return [dict(zip(header, line.split(None, len(header) - 1), strict=True)) for line in lines[1:]]


def parse_probabilities(text, style):
    rows = json.loads(text)["answers"] if style == "json" else parse_records(text, style)
    return {row["atom"]: float(row["probability"]) for row in rows}


@pytest.fixture
def write(tmp_path):
    def written(text, name="model.phc"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return written


@pytest.fixture
def tangle(write):
    lines = generate("tangle", 60).splitlines()
    return write("\n".join(line for line in lines if not line.startswith("evidence")))


@pytest.mark.parametrize("style", FORMATS)
def test_query(style):
    found = parse_probabilities(run_command("query", *TEXTBOOK, "--format", style).stdout, style)
    assert found == pytest.approx(ANSWERS, abs=5e-9)


def test_the_readme_shows_real_output():
    done = run_command("query", *TEXTBOOK)
    assert done.stdout in (ROOT / "README.md").read_text(encoding="utf-8")
    assert done.stderr.startswith("exact: width")


def test_queries_replace_and_evidence_adds():
    options = "-q", "call(Holmes, Gibbon)", "-e", "alarm(Holmes)", "--format", "json"
    result = json.loads(run_command("query", *TEXTBOOK, *options).stdout)
    assert result["method"] == "exact"
    assert result["answers"] == [
        {"atom": "call(Holmes,Gibbon)", "probability": pytest.approx(0.7), "stderr": None}
    ]


def test_facts_option(write):
    program = write('facts ill(who) : p from "absent.csv"\nquery ill(X)')
    table = write("p,who\n0.25,ann\n", "ill.csv")
    done = run_command("query", program, "--facts", f"ill={table}")
    assert parse_probabilities(done.stdout, "table") == {"ill(ann)": 0.25}


@pytest.mark.parametrize("style", FORMATS)
def test_check(style):
    report = parse_records(run_command("check", *TEXTBOOK, "--format", style).stdout, style)
    if style != "json":
        report = {row["what"]: row["value"] for row in report}
    assert (report["method"], int(report["queries"]), int(report["evidence"])) == ("exact", 2, 2)


def test_ground_loads_again(write):
    again = run_command("query", write(run_command("ground", *TEXTBOOK).stdout))
    assert parse_probabilities(again.stdout, "table") == pytest.approx(ANSWERS, abs=5e-9)


@pytest.mark.parametrize("style", FORMATS)
def test_cpt(style):
    rows = parse_records(
        run_command("cpt", *TEXTBOOK, "-q", "alarm(Holmes)", "--format", style).stdout, style
    )
    parents = "burglary(Holmes) quake(LA) lives_in(Holmes,LA) quake(SF) lives_in(Holmes,SF)"
    table = {
        "".join(str(row[name])[0].lower() for name in parents.split()): row["P(alarm(Holmes))"]
        for row in rows
    }
    assert len(table) == 32
    found = [float(table[key]) for key in ("ttttt", "ttttf", "fttff", "tffff")]
    assert found == pytest.approx([0.998, 0.99, 0.8, 0.95], rel=1e-12)


def test_a_mistake_shows_its_place(write):
    path = write("a : 0.5\nb <- a : 95\nquery b")
    message = run_command("query", path, status=1).stderr
    assert f"{path}:2:10" in message
    assert "  b <- a : 95\n           ^" in message


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["query", "absent.phc"], 1, "absent.phc"),
        (["query", *TEXTBOOK, "-e", "quake(SF)"], 1, "impossible"),
        (["query", *TEXTBOOK, "-q", "burglar(Holmes)"], 1, "burglary"),
        (["cpt", *TEXTBOOK, "-q", "burglary(X)"], 1, "one ground atom"),
        (["query"], 2, "FILE"),
        (["cpt", *TEXTBOOK], 2, "--query"),
        (["compile", *TEXTBOOK, "-o", "unused.h2b", "--samples", "9"], 2, "--samples"),
        (["compile", *TEXTBOOK, "-o", "unused.h2b", "--method", "sample"], 2, "--method"),
        (["mpe", *TEXTBOOK, "--seed", "1"], 2, "--seed"),
        (["sample", *TEXTBOOK, "-n", "1", "-o", "unused.csv", "--format", "json"], 2, "--format"),
        (["query", *TEXTBOOK, "--format", "xml"], 2, "--format"),
        (["query", *TEXTBOOK, "--memory", "plenty"], 2, "--memory"),
    ],
)
def test_exit_status(arguments, status, message):
    assert message in run_command(*arguments, status=status).stderr


def test_the_sampler_answers_unasked(tangle):
    result = json.loads(run_command("query", tangle, "-q", "on(X)", "--format", "json").stdout)
    assert result["method"] == "sample"
    assert "width" in result["reason"]
    assert len(result["answers"]) == 360
    roots = [row for row in result["answers"] if row["atom"].startswith("on(v0_")]
    assert len(roots) == 60
    for row in roots:
        assert row["probability"] == pytest.approx(0.05, abs=5 * (row["stderr"] or 1e-12))


def test_exact_refuses_with_the_price(tangle):
    message = run_command("query", tangle, "-q", "on(X)", "--method", "exact", status=3).stderr
    assert all(word in message for word in ("width", "products", "over the budget"))


def test_no_trustworthy_estimate(write):
    # Sixty parity checks leave about one world in 2**60, and no local move leads to it.
    lines = ["coin(N) <- between(0, 59, N) : 0.5", "query coin(0)"]
    for n in range(60):
        a, b, c = (f"coin({(n * step + shift) % 60})" for step, shift in ((1, 0), (7, 1), (11, 30)))
        lines += [
            f"two({n}) <- ({a}, not {b} ; not {a}, {b})",
            f"odd({n}) <- (two({n}), not {c} ; not two({n}), {c})",
            f"evidence odd({n})",
        ]
    done = run_command(
        "query", write("\n".join(lines)), "--method", "sample", "--samples", 1, status=3
    )
    assert "no trustworthy estimate" in done.stderr
