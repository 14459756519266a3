"""What `convert` writes must give our answers: to our own readers, and to the tools it is for."""

import csv
import gzip
import math
import re
import shlex
from html import unescape
from itertools import batched
from pathlib import Path
from urllib.parse import unquote

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, assume, given, reject, settings

import horn2bn
from horn2bn.cli.commands import horn2bn as command
from tests.support.paths import EXAMPLES
from tests.support.random_programs import generate_programs

TABLE_FORMATS = [".bif", ".bifxml", ".uai"]


def generate_noisy_or(count):
    causes = "".join(f"c({i}) : {(i + 1) / (2 * count)}\n" for i in range(count))
    return f"{causes}e <- c(X) : {1 / count}\nevidence e\nquery c(0)\nquery c(7)"


ACYCLIC = {
    "textbook": (EXAMPLES / "alarm.phc").read_text() + (EXAMPLES / "holmes.phc").read_text(),
    "exclusive heads": """
a ; b ; c : 0.1, 0.2, 0.7
d ; e <- not a : 1/3, 1/3
f <- d, b : 0.5
f <- c : 0.25
evidence not f
query a
query b
query d
query e""",
    "many values": """
relation sky in {sun, cloud, rain}
relation fever in {none, mild, 'High', 4}
comb(fever): noisy-max
sky = {sun, cloud, rain} : 0.5, 0.3, 0.2
fever = {mild, 'High'} <- sky != sun : 0.6, 0.2
fever = {mild, 4} <- sky = rain : 0.1, 0.3
ill <- fever >= mild, fever <= 'High' : 0.9
ill : 0.01
evidence not ill
evidence fever != 4
query sky
query fever""",
    "wide": generate_noisy_or(12),
    "odd names": r"""
p('a b') : 0.1
p(a_b) : 0.2
p('A_B') : 0.3
p('<é&"x">') : 0.4
p('it\'s; /* 50% */') : 0.5
p(-1.5) : 0.6
table <- p(X) : 0.5
stable1 <- table : 0.7
relation 'Type' in {'<5', '5-12', '>5', type, -1}
'Type' = {'<5', '5-12', '>5', type, -1} : 0.1, 0.2, 0.3, 0.15, 0.25
stable1 <- 'Type' = '>5' : 0.5
evidence stable1
query p(X)
query 'Type'""",
}
CYCLIC = """
p(a) : 0.2
p(b) : 0.3
p(a) <- p(b) : 0.5
p(b) <- p(c) : 0.6
p(c) <- p(a) : 0.7
q <- not p(c) : 0.9
evidence not q
query p(X)"""
RARE = """
a : 1e-12
b : 1 - 1e-20
c ; d ; e : 1e-30, 0.25, 0.75 - 1e-30
f <- a
f <- not b : 0.5
g <- not b
evidence f
query a
query g
query c
query d"""
MANY_VALUED_CHAIN = """
relation r in {u, v, w}
r = {u, v, w} : 0.2, 0.3, 0.5
a <- r = v : 0.4
b <- not a : 0.00001
query r
query b"""
MARKOV = "MARKOV 3  2 3 2  3  2 1 0  2 1 2  2 0 2  6 1 2 3 4 5 60  6 7 0 9 1 2 1e-9  4 2 1 1 3"

each_acyclic = pytest.mark.parametrize("text", ACYCLIC.values(), ids=ACYCLIC)


def some_programs(count, cyclic=False):
    def decorate(test):
        checks = [HealthCheck.too_slow, HealthCheck.function_scoped_fixture]
        fixed = settings(
            max_examples=count,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=checks,
        )
        return fixed(given(program=generate_programs(cyclic=cyclic))(test))

    return decorate


def compute_exact_answers(model, **question):
    return model.query(method="exact", **question)


def answerable(program):
    model = horn2bn.parse(str(program))
    try:
        if compute_exact_answers(model):
            return model
    except horn2bn.ImpossibleEvidenceError:
        pass
    return reject()


class Converted:
    """A network file, read as its user would: by its warnings, and by its record of names."""

    def __init__(self, model, path, **question):
        self.path, self.beside = str(path), Path(f"{path}.evid")
        self.beside.unlink(missing_ok=True)
        self.expected = compute_exact_answers(model, **question)
        self.warnings = model.convert(path, **question)
        advice = "".join(w.partition("answers, give ")[2] for w in self.warnings)
        self.literals = shlex.split(advice)[1::2]
        self.events, self.written_names = {}, {}
        for variable, value, name, state in self._names(path):
            self.events[name if state == "true" else f"{name}={state}"] = variable, value
            self.written_names[name, state] = variable, value

    def _names(self, path):
        if path.suffix == ".uai":
            return csv.reader(Path(f"{path}.names.csv").read_text().splitlines())
        rows, text = [], path.read_text()
        blocks = re.findall(r"(?s)^variable .*?^}|<VARIABLE.*?</VARIABLE>", text, re.MULTILINE)
        originals = [dict(re.findall(r'original_(\w+) = "?([^"\n]*?)(?:";|</)', b)) for b in blocks]
        states = {}
        for block in blocks:
            if declaration := re.match(r"variable (\S+) {.*?{ (.*?) }", block, re.DOTALL):
                states[declaration[1]] = declaration[2].split(", ")
            else:
                name, *values = re.findall(r"<(?:NAME|OUTCOME)>(.*?)</", block)
                states[unescape(name)] = list(map(unescape, values))
        for (variable, values), was in zip(states.items(), originals, strict=True):
            for index, value in enumerate(values):
                name, state = was.get("name"), was.get(f"state_{index}")
                name, state = (
                    unquote(name) if name else variable,
                    unquote(state) if state else value,
                )
                rows.append((variable, value, name, state))
        return rows

    def get_likelihoods(self):
        """Each variable in the evidence, with the weights of its states."""
        likelihoods = []
        for variable, value in (literal.rsplit("=", 1) for literal in self.literals):
            weights = dict(re.findall(r"([^{,]+):([^,}]+)", value)) or {value: 1}
            written = {self.written_names[variable, s]: float(w) for s, w in weights.items()}
            (name,) = {name for name, _ in written}
            likelihoods.append((name, {state: weight for (_, state), weight in written.items()}))
        return likelihoods

    def assert_agrees(self, posterior, tolerance=1e-12):
        found = {label: posterior(*self.events[label]) for label in self.expected}
        assert found == pytest.approx(dict(self.expected), rel=tolerance, abs=0)

    def assert_reloads(self):
        files = [self.path, self.beside] if self.beside.exists() else [self.path]
        answers = compute_exact_answers(horn2bn.load(*files), evidence=self.literals)
        # Only UAI does not restore the original names by itself.
        labels = {
            written: "=".join(written if self.path.endswith(".uai") else original)
            for original, written in self.written_names.items()
        }
        self.assert_agrees(lambda *written: answers[labels[written]])
        assert answers.log_evidence == pytest.approx(self.expected.log_evidence, abs=1e-9)

    def assert_pyagrum_agrees(self, call_peer, key=str):
        marginals = call_peer("query_pyagrum", self.path, self.get_likelihoods())
        # pyAgrum reads only XML in double precision.
        tolerance = 1e-12 if self.path.endswith("xml") else 1e-5
        self.assert_agrees(lambda variable, value: marginals[key(variable)][value], tolerance)


def convert_to_problog_names(answers):
    """Without quotes, and with a value as the last argument."""
    renamed = {}
    for label, probability in answers.items():
        atom, _, value = label.partition("=")
        if value:
            atom = f"{atom[:-1]},{value})" if atom.endswith(")") else f"{atom}({value})"
        renamed[re.sub(r"[' ]", "", atom).replace("call_(", "call(")] = probability
    return renamed


def assert_problog_agrees(call_peer, model, path, **question):
    model.convert(path, **question)
    found = convert_to_problog_names(call_peer("query_problog", path.read_text()))
    assert found == pytest.approx(
        convert_to_problog_names(compute_exact_answers(model, **question)), rel=1e-7, abs=0
    )


@each_acyclic
@pytest.mark.parametrize("suffix", TABLE_FORMATS)
def test_networks_load_again(text, suffix, tmp_path):
    Converted(horn2bn.parse(text), tmp_path / f"out{suffix}").assert_reloads()


@pytest.mark.parametrize("text", [*ACYCLIC.values(), CYCLIC, RARE], ids=[*ACYCLIC, "cycle", "rare"])
@pytest.mark.parametrize("suffix", [".phc", ".pl"])
def test_programs_load_again(text, suffix, tmp_path):
    model, path = horn2bn.parse(text), tmp_path / f"out{suffix}"
    model.convert(path)
    expected, answers = compute_exact_answers(model), compute_exact_answers(horn2bn.load(path))
    assert convert_to_problog_names(answers) == pytest.approx(
        convert_to_problog_names(expected), rel=1e-12, abs=0
    )
    assert answers.log_evidence == pytest.approx(expected.log_evidence)


@each_acyclic
@pytest.mark.parametrize("suffix", [".bif", ".bifxml"])
def test_pyagrum_agrees(call_peer, text, suffix, tmp_path):
    Converted(horn2bn.parse(text), tmp_path / f"out{suffix}").assert_pyagrum_agrees(call_peer)


@each_acyclic
@pytest.mark.parametrize(("suffix", "reader"), [(".bif", "BIFReader"), (".xml", "XMLBIFReader")])
def test_pgmpy_agrees(call_peer, text, suffix, reader, tmp_path):
    file = Converted(horn2bn.parse(text), tmp_path / f"out{suffix}")
    marginals = call_peer("query_pgmpy", file.path, reader, file.get_likelihoods())
    file.assert_agrees(lambda variable, value: marginals[variable][value])


@each_acyclic
def test_pgmpy_agrees_on_uai_tables(call_peer, text, tmp_path):
    file = Converted(horn2bn.parse(text), tmp_path / "out.uai")
    _, *pairs = map(int, file.beside.read_text().split())
    marginals = call_peer("query_pgmpy_uai_tables", file.path, list(batched(pairs, 2, strict=True)))
    file.assert_agrees(lambda variable, value: marginals[f"var_{variable[1:]}"][value])


def test_pyagrum_agrees_on_a_uai_chain(call_peer, tmp_path):
    """pyAgrum reverses the order of a UAI table's parents, so it can only check tables with one."""
    model = horn2bn.parse(MANY_VALUED_CHAIN)
    Converted(model, tmp_path / "out.uai").assert_pyagrum_agrees(call_peer, lambda name: name[1:])


def test_pgmpy_agrees_on_a_markov_network(call_peer, tmp_path):
    model = horn2bn.parse(MARKOV, syntax="uai")
    model.convert(tmp_path / "out.uai")
    marginal, partition_function = call_peer("query_pgmpy_markov", tmp_path / "out.uai", "var_1")
    expected = compute_exact_answers(model, query="x1")
    assert marginal == pytest.approx(list(expected.values()))
    assert math.log(partition_function) == pytest.approx(expected.log_evidence)


@pytest.mark.parametrize("text", [*ACYCLIC.values(), CYCLIC, RARE], ids=[*ACYCLIC, "cycle", "rare"])
def test_problog_agrees(call_peer, text, tmp_path):
    assert_problog_agrees(call_peer, horn2bn.parse(text), tmp_path / "out.pl")


def test_problog_agrees_on_factors_and_likelihoods(call_peer, tmp_path):
    model = horn2bn.parse(MARKOV, syntax="uai")
    assert_problog_agrees(call_peer, model, tmp_path / "out.pl", evidence=["x1={0:3,1:0.5,2:1}"])


@some_programs(50, cyclic=True)
def test_problog_agrees_on_random_programs(call_peer, tmp_path, program):
    ground = horn2bn.parse(str(program)).ground()
    assume(ground.count("<-") <= 25)  # ProbLog is too slow on a dense cycle.
    assert_problog_agrees(call_peer, answerable(program), tmp_path / "out.pl")


@some_programs(25)
def test_random_networks(tmp_path, program):
    model = answerable(program)
    for suffix in TABLE_FORMATS:
        Converted(model, tmp_path / f"out{suffix}").assert_reloads()


@some_programs(15)
def test_pyagrum_agrees_on_random_programs(call_peer, tmp_path, program):
    Converted(answerable(program), tmp_path / "out.bifxml").assert_pyagrum_agrees(call_peer)


def test_the_shared_export_case(shared, tmp_path):
    expected = {"dead_end(a)": 0.1925, "dead_end(b)": 1.0, "dead_end(c)": 0.75}
    for name in ("out.pl", "out.phc"):
        horn2bn.load(shared / "cases" / "ground_roundtrip.pl").convert(tmp_path / name)
        assert dict(compute_exact_answers(horn2bn.load(tmp_path / name))) == pytest.approx(expected)


@pytest.mark.parametrize("suffix", TABLE_FORMATS)
def test_a_thousand_causes_make_a_small_file(suffix, tmp_path):
    path = tmp_path / f"out{suffix}"
    Converted(horn2bn.parse(generate_noisy_or(1000)), path).assert_reloads()
    assert path.stat().st_size < 600_000


@pytest.mark.parametrize("suffix", TABLE_FORMATS)
def test_likelihoods_survive(suffix, tmp_path):
    model, evidence = horn2bn.parse(ACYCLIC["many values"]), ["sky={sun:3,cloud:0.5,rain:1}"]
    Converted(model, tmp_path / f"out{suffix}", evidence=evidence).assert_reloads()


@pytest.mark.parametrize("suffix", [".phc", ".pl", *TABLE_FORMATS])
def test_markov_factors_and_their_scale_survive(suffix, tmp_path):
    model, path = horn2bn.parse(MARKOV, syntax="uai"), tmp_path / f"out{suffix}"
    warnings = "\n".join(model.convert(path))
    answers = compute_exact_answers(horn2bn.load(path), evidence=re.findall(r"-e (\S+)", warnings))
    expected, found = compute_exact_answers(model), convert_to_problog_names(answers)
    for atom, probability in convert_to_problog_names(expected).items():
        assert found[atom] == pytest.approx(probability, rel=1e-12)
    shift = sum(map(float, re.findall(r"add (\S+) to", warnings)))
    assert answers.log_evidence + shift == pytest.approx(expected.log_evidence)
    assert bool(warnings) == (suffix != ".uai")


def test_a_query_keeps_only_its_ancestors(tmp_path):
    horn2bn.parse("a : 0.5\nb <- a : 0.5\nc <- b : 0.5").convert(tmp_path / "all.bif")
    horn2bn.load(tmp_path / "all.bif").convert(tmp_path / "part.bif", "b")
    assert re.findall(r"variable (\w+)", (tmp_path / "part.bif").read_text()) == ["a", "b"]


def test_parameters_stay_unless_they_are_shared(tmp_path):
    model = horn2bn.parse("a : ?0.3\nb <- a : ?\nn(1)\nn(2)\np(X) <- n(X), b : ?0.2\nquery p(X)")
    for name, clauses in [
        ("out.phc", {"a : ?0.3", "b <- a : ?0.5", "p(1) <- b : 0.2"}),
        ("out.pl", {"t(0.3)::a.", "t(0.5)::b :- a.", "0.2::p(1) :- b."}),
        ("out.bif", set()),
    ]:
        assert any("start values" in warning for warning in model.convert(tmp_path / name))
        assert clauses <= set((tmp_path / name).read_text().splitlines())
    assert horn2bn.parse("a ; b : ?1e-7, 0.5\nquery a\nquery b").convert(tmp_path / "out.phc") == []
    assert compute_exact_answers(horn2bn.load(tmp_path / "out.phc"))["a"] == pytest.approx(1e-7)


def test_problog_names_stay_distinct(call_peer, tmp_path):
    text = r"""
relation r in {u, v}
r = {u, v} : 0.1, 0.9
call(a) : 0.2
call_(a) : 0.3
p('a\\') : 0.4
p('a\\_') : 0.5
query r = u
query call(a)
query call_(a)
query p(X)"""
    [warning] = horn2bn.parse(text).convert(tmp_path / "out.pl")
    assert "call/1 is written call__" in warning
    found = call_peer("query_problog", (tmp_path / "out.pl").read_text())
    assert sorted(found.values()) == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5])


def test_an_old_evidence_file_is_pointed_out(tmp_path):
    model = horn2bn.parse("a : 0.5")
    model.convert(tmp_path / "out.uai.gz", evidence=["a"])
    assert gzip.decompress((tmp_path / "out.uai.gz").read_bytes()).startswith(b"BAYES")
    assert (tmp_path / "out.uai.evid").read_text() == "1 0 1\n"
    assert "out.uai.evid was there before" in model.convert(tmp_path / "out.uai")[-1]


def test_the_command(tmp_path):
    source, kept = tmp_path / "in.phc", tmp_path / "kept.bif"
    source.write_text(CYCLIC)
    kept.write_text("as it was")

    def convert(output):
        return CliRunner().invoke(command, ["convert", str(source), "-o", str(output)])

    refused = convert(kept)
    assert (refused.exit_code, kept.read_text()) == (1, "as it was")
    assert all(atom in refused.stderr for atom in ("cycle", "p(a)", "p(b)", "p(c)"))
    assert convert(tmp_path / "out.txt").exit_code == 2
    assert convert(tmp_path / "missing" / "out.pl").exit_code == 1
    assert (convert(source).exit_code, source.read_text()) == (1, CYCLIC)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.phc", "kept.bif"]
