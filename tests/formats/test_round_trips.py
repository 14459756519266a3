"""Whatever horn2bn writes, it reads back with the same meaning."""

import numpy as np
import polars
import pytest
from click.testing import CliRunner

import horn2bn
from horn2bn.cli.commands import horn2bn as command

SUFFIXES = [".phc", ".pl", ".bif", ".bifxml", ".uai"]
HEADERS = [
    "wind speed",
    "not ok",
    "Größe (cm)",
    "a=b",
    "call(a,b)",
    "table",
    "2nd",
    "+x",
    "it's",
    "X",
]
CELLS = [
    ("(0.5, 1.5]", "(1.5, 2.5]"),
    ("<5", ">=5"),
    ("+", "-"),
    ("1", "2"),
    ("0.5", "-1.25"),
    ("007", "7"),
    ("very low", "Łódź"),
    ("=A1", "it's"),
    ("true", "false"),
    ("not", "50%"),
]


def load_saved(path):
    names = path.with_name(f"{path.name}.names.csv")
    return horn2bn.load(path, *([names] if path.suffix == ".uai" else []))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_learned_network_scores_its_training_table(tmp_path, suffix):
    rng = np.random.default_rng(0)
    table = tmp_path / "rows.csv"
    columns = {header: rng.choice(cells, 40) for header, cells in zip(HEADERS, CELLS, strict=True)}
    polars.DataFrame(columns).write_csv(table)
    learned = horn2bn.learn_structure(table, search="tree")
    learned.save(tmp_path / f"out{suffix}")
    model = load_saved(tmp_path / f"out{suffix}")
    assert model.score(table)["log_evidence"].sum() == pytest.approx(learned.log_likelihood)
    if suffix != ".pl":
        model.compile(observe=None if suffix == ".phc" else HEADERS).save(tmp_path / "out.h2b")
        assert len(horn2bn.load_compiled(tmp_path / "out.h2b").queries) == 20


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_learned_program_keeps_every_node_and_scores_its_table(tmp_path, suffix):
    model = horn2bn.parse("""
        domain site = {north, 'South'}
        relation sky(site) in {clear, 'Cloudy'}
        sky(S) = {clear, 'Cloudy'} : ?, ?
        frost(S) <- sky(S) = clear : ?
        burst <- frost(north) : ?
        bill <- burst : 0.5
        query frost(north)""")
    rows = {
        "sky(north)": ["clear", "clear", "clear", "Cloudy"],
        "frost(north)": [1, 1, 0, 0],
        "burst": ["yes", "no", "no", "no"],
    }
    learned = model.learn(rows)
    learned.save(tmp_path / f"out{suffix}")
    saved = load_saved(tmp_path / f"out{suffix}")
    assert saved.score(rows, "bill")["log_evidence"].sum() == pytest.approx(learned.log_likelihood)
    assert min(saved.query("bill").values()) == pytest.approx(0.125, abs=1e-6)
    assert not saved.warnings


@pytest.mark.parametrize(
    ("statement", "rows"),
    [
        ('facts sign(illness, symptom) from "absent.csv"', [("flu", "not"), ("flu", "Sore é")]),
        (
            "facts sign(illness,\n  symptom # comment\n). extra : 0.5",
            [("flu", "not"), ("flu", 1.5)],
        ),
        ("facts sign(illness, symptom) : p", [("flu", "not", 1.0), ("flu", "007", 0.25)]),
        ("", [("flu", "not"), ("flu", -3)]),
        ("facts sign(illness, symptom)", []),
    ],
)
def test_learned_program_keeps_supplied_facts(tmp_path, statement, rows):
    text = (
        f"{statement}\nhas(flu) : ?\nshows(S) <- sign(I, S), has(I) : 0.5\n"
        "query shows(S)\nquery has(flu)"
    )
    learned = horn2bn.parse(text, facts={"sign": rows}).learn({"has(flu)": [1, 1, 1, 0]})
    learned.save(tmp_path / "out.phc")
    answers = horn2bn.load(tmp_path / "out.phc").query()
    assert len(answers) == 1 + len(rows)
    assert dict(answers) == pytest.approx(dict(learned.query()))


def test_learned_program_finds_its_table_from_another_directory(tmp_path):
    (tmp_path / "it's #1").mkdir()
    (tmp_path / "it's #1/t.csv").write_text("a\nx\n")
    (tmp_path / "it's #1/m.phc").write_text("p : ?. facts r(a)\n  from 't.csv'\nq <- r(x), p")
    horn2bn.load(tmp_path / "it's #1/m.phc").learn({"p": [1, 0]}).save(tmp_path / "out.phc")
    assert horn2bn.load(tmp_path / "out.phc").query("q")["q"] == pytest.approx(0.5)


def test_exported_parameters_learn_alike_in_problog(tmp_path):
    model = horn2bn.parse("a ; b : ?0.2, ?0.3")
    model.convert(tmp_path / "out.pl")
    rows = {"a": [1, 0, 0, 0], "b": [0, 1, 0, 0]}
    assert horn2bn.load(tmp_path / "out.pl").learn(rows).query("a")["a"] == pytest.approx(0.25)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.json", "out.parquet.gz"])
@pytest.mark.parametrize("suffix", [".phc", ".xml"])
def test_sampled_table_is_scored_again(tmp_path, name, suffix):
    values = "{'+', '-x', '@', 'NA', '?', 'a,b', 1.5}"
    model = horn2bn.parse(f"relation '=r' in {values}\n'=r' = {values} : {', '.join(['1/7'] * 7)}")
    model.convert(tmp_path / f"m{suffix}")
    arguments = ["sample", str(tmp_path / f"m{suffix}"), "-n", "99", "-o", str(tmp_path / name)]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    scores = horn2bn.load(tmp_path / f"m{suffix}").score(tmp_path / name)
    assert np.exp(scores["log_evidence"]).to_list() == pytest.approx([1 / 7] * 99)


def test_names_as_a_bif_file_writes_them_are_accepted(tmp_path):
    text = (
        "relation age in {'<5', old}\nage = {'<5', old} : 0.5, 0.5\nill('Ann') <- age = old : 0.2"
    )
    horn2bn.parse(text).convert(tmp_path / "out.bif")
    answers = horn2bn.load(tmp_path / "out.bif").query("ill_Ann", evidence=["age=old"])
    assert answers["ill(Ann)=true"] == pytest.approx(0.2)


def test_problog_export_scores_its_table_and_its_sample(tmp_path):
    rows = {"Smoker": ["yes", "no", "no"], "number": ["a", "b", "b"]}
    learned = horn2bn.learn_structure(rows)
    learned.save(tmp_path / "out.pl")
    model = horn2bn.load(tmp_path / "out.pl")
    assert model.score(rows)["log_evidence"].sum() == pytest.approx(learned.log_likelihood)
    worlds = model.sample(20)
    assert model.score(worlds)["Smoker(no)"].to_list() == worlds["Smoker(no)"].cast(float).to_list()


def test_compiled_model_never_replaces_its_source(tmp_path):
    (tmp_path / "m.phc").write_text("a : 0.5")
    with pytest.raises(horn2bn.InputError, match="also an input"):
        horn2bn.load(tmp_path / "m.phc").compile().save(tmp_path / "m.phc")
