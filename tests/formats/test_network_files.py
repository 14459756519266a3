"""XMLBIF, Hugin, GeNIe and UAI files."""

import gzip
import random
import re
from contextlib import suppress
from itertools import product, starmap
from math import log, prod

import numpy as np
import pytest

import horn2bn
from horn2bn.runtime.errors import InputError, LimitError

XMLBIF = """<?xml version="1.0" encoding="US-ASCII"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> <!ATTLIST BIF VERSION CDATA #REQUIRED> ]>
<BIF VERSION="0.3"><NETWORK><NAME>lawn</NAME>
<VARIABLE TYPE="nature"><NAME>a</NAME><OUTCOME>y</OUTCOME><OUTCOME>n</OUTCOME></VARIABLE>
<VARIABLE><NAME>b</NAME><OUTCOME>&lt;5</OUTCOME><OUTCOME>5 up</OUTCOME></VARIABLE>
<VARIABLE><NAME>c</NAME><OUTCOME>y</OUTCOME><OUTCOME>n</OUTCOME></VARIABLE>
<DEFINITION><FOR>a</FOR><TABLE>0.2 0.8</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><TABLE>0.4 0.6</TABLE></DEFINITION>
<DEFINITION><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN>b</GIVEN><TABLE>
0.9 0.1 0.7 0.3 <!-- a=y -->
0.5 0.5 0 1
</TABLE></DEFINITION>
</NETWORK></BIF>
"""
NET = r"""net { note = "50% \"wet\"; {}"; }
node a { states = ("y" "n"); }
discrete node b { states = ("<5%" "5 up"); } % a "comment
node c { label = "C"; states = (y n ); }
potential (a) { data = (2 8); }
potential (b |) { data = (0.4 0.6); }
potential (c | a b) {
  data = (((0.9 0.1) (0.7 0.3))  % a=y
          ((0.5 0.5) (0 1)));
}
"""
XDSL = """<smile version="1.0" id="lawn"><nodes>
<cpt id="a"><state id="y"/><state id="n"/><probabilities>0.2 0.8</probabilities></cpt>
<cpt id="b"><state id="y"/><state id="n"/><probabilities>0.4 0.6</probabilities></cpt>
<cpt id="c"><state id="y"/><state id="n"/><parents>a b</parents>
<probabilities>0.9 0.1 0.7 0.3 0.5 0.5 0 1</probabilities></cpt>
</nodes></smile>
"""
UAI = """BAYES
3
2 2 2
3
1 0 # a prior
1 1
3 0 1 2
c the tables
2 0.2 0.8
2 0.4 0.6
8 0.9 0.1 0.7 0.3 0.5 0.5 0 1
"""
NOISY = """<smile><nodes>
<cpt id="a"><state id="p"/><state id="q"/><state id="r"/>
<probabilities>0.2 0.3 0.5</probabilities></cpt>
<noisymax id="m"><state id="high"/><state id="low"/><state id="none"/>
<parents>a</parents><strengths>1 2 0</strengths>
<parameters>0.6 0.3 0.1  0.2 0.3 0.5  0 0 1  0.1 0.1 0.8</parameters></noisymax>
<noisymax id="n"><state id="on"/><state id="off"/>
<parents>m a</parents><strengths>0 1 2 2 1 0</strengths>
<parameters>0.9 0.1 0.4 0.6 0 1  0.5 0.5 0.25 0.75 0 1  0 1</parameters></noisymax>
<deterministic id="d"><state id="u"/><state id="v"/><parents>n m</parents>
<resultingstates>u v v v u v</resultingstates></deterministic>
<cpt id="e"><state id="u"/><state id="v"/><parents>m</parents>
<probabilities>0.7 0.3 0.2 0.8 0 1</probabilities></cpt>
</nodes></smile>
"""
SAMPLES = {"xmlbif": XMLBIF, "bifxml": XMLBIF, "xml": XMLBIF, "net": NET, "xdsl": XDSL, "uai": UAI}


def query_network(text, syntax, **evidence):
    return horn2bn.parse(text, syntax=syntax).query(evidence=evidence, method="exact")


def write_network(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def format_uai(sizes, factors, kind="MARKOV"):
    lines = [[kind], [len(sizes)], sizes, [len(factors)]]
    lines += [[len(scope), *scope] for scope, _ in factors]
    lines += [[np.size(table), *np.ravel(table).tolist()] for _, table in factors]
    return "\n".join(" ".join(map(str, line)) for line in lines)


@pytest.mark.parametrize("suffix", SAMPLES)
def test_each_format_orders_its_table_rightly_also_gzipped(suffix, tmp_path):
    path = tmp_path / f"lawn.{suffix}.gz"
    path.write_bytes(gzip.compress(SAMPLES[suffix].replace("\n", "\r\n").encode("utf-8-sig")))
    answers = horn2bn.load(path).query(method="exact")
    expected = 0.2 * (0.4 * 0.9 + 0.6 * 0.7) + 0.8 * 0.4 * 0.5
    assert answers["x2=0" if suffix == "uai" else "c=y"] == pytest.approx(expected, abs=1e-12)
    assert answers.log_evidence == 0


@pytest.mark.parametrize(
    ("text", "syntax", "old", "new", "line", "message"),
    [
        (XMLBIF, "xml", "nature", "decision", 4, "a is a decision node"),
        (XMLBIF, "xml", '"0.3"', '"0.9"', 3, "XMLBIF 0.9"),
        (XMLBIF, "xml", "<TABLE>0.2", "<ENTRY/><TABLE>0.2", 7, "<entry> is not supported"),
        (XMLBIF, "xml", "</VARIABLE>", "<PROPERTY>observed z</PROPERTY></VARIABLE>", 4, "not 'z'"),
        (NET, "net", "data = (2 8);", "", 5, "has no data"),
        (NET, "net", "(2 8)", "(0.2 8)", 5, "holds 8"),
        (NET, "net", "(0.4 0.6)", "(0.4 0.06)", 6, "sums to 0.46"),
        (NET, "net", "data = (2 8)", "model_data = (Normal(0, 1)); data = (2 8)", 5, "Normal"),
        (XMLBIF, "xml", "0.5 0.5", "0.5 0,5", 11, "found 0,5"),
        (XMLBIF, "xml", "0.5 0.5", "0.5 0.9", 11, "(n, <5) of c sums to 1.4"),
        (XMLBIF, "xml", "0.4 0.6", "1", 8, "expected 2 numbers but found 1"),
        (XMLBIF, "xml", "</FOR>", "</FRO>", 7, "mismatched tag"),
        (XMLBIF, "xml", "<!ELEMENT", '<!ENTITY e "ha"> <!ELEMENT', 2, "entities"),
        (XMLBIF, "xml", "<!ELEMENT", '<!ENTITY e SYSTEM "x.txt"> <!ELEMENT', 2, "entities"),
        (XDSL, "xml", "", "", 1, "not XMLBIF"),
        (NET, "net", "discrete node", "continuous node", 3, "b: continuous"),
        (NET, "net", "node c", "utility c", 4, "c: utility"),
        (NET, "net", "node c", "decision c", 4, "c: decision"),
        (NET, "net", '"C";', '"C"', 4, "label lacks its ;"),
        (NET, "net", "data = (2 8)", "model_data = (if(1 == 1, 0, 1))", 5, "model_data"),
        (NET, "net", "(2 8)", "(-2 -8)", 5, "not a probability"),
        (NET, "net", "(0 1)", "(0 x)", 9, "found x"),
        (XDSL, "xdsl", "<nodes>", '<nodes><noisyadder id="z"/>', 1, "z is a noisyadder"),
        (XDSL, "xdsl", "<nodes>", '<nodes><equation id="z"/>', 1, "z is an equation"),
        (XDSL, "xdsl", "<nodes>", '<nodes><utility id="z"/>', 1, "z is a utility"),
        (XDSL, "xdsl", "</nodes>", "</nodes><dynamic/>", 6, "dynamic"),
        (NOISY, "xdsl", "1 2 0<", "1 1 0<", 5, "strengths for a"),
        (NOISY, "xdsl", "0.6 0.3 0.1", "0.6 0.3 0.4", 6, "(a=q) of m sums to 1.3"),
        (NOISY, "xdsl", "u v v v", "u w v v", 11, "w is not a state of d"),
        (UAI, "uai", "BAYES", "", 2, "BAYES or MARKOV"),
        (UAI, "uai", "3 0 1 2", "3 0 1 3", 7, "at most 2"),
        (UAI, "uai", "3 0 1 2", "3 0 1 1", 7, "twice"),
        (UAI, "uai", "2 0.4 0.6", "2 0.4 -1", 10, "0 or more"),
        (UAI, "uai", "2 0.4 0.6", "2 0 0", 10, "all zeros"),
        (UAI, "uai", "8 0.9", "7 0.9", 11, "need 8 numbers"),
        (UAI, "uai", "0.5 0 1", "0.5 0", 11, "the file ends"),
        (UAI, "uai", "0.5 0 1", "0.5 0 1 1", 11, "follow the last table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named_with_its_line(text, syntax, old, new, line, message):
    with pytest.raises(InputError, match=rf":{line}:\d+: .*{re.escape(message)}"):
        horn2bn.parse(text.replace(old, new, 1), syntax=syntax)


@pytest.mark.parametrize("reference", ['id="&e;a"><state', 'id="a">&e;<state'])
def test_an_entity_of_an_external_dtd_is_refused(reference):
    text = '<!DOCTYPE smile SYSTEM "smile.dtd">' + XDSL
    assert query_network(text, "xdsl")["a=y"] == pytest.approx(0.2)
    with pytest.raises(InputError, match="entities"):
        horn2bn.parse(text.replace('id="a"><state', reference), syntax="xdsl")


def test_sizes_are_refused_before_they_are_allocated():
    names = [f"n{index}" for index in range(60)]
    nodes = "".join(f'node {name} {{ states = ("a" "b"); }}' for name in names)
    for syntax, text in [
        ("net", f"{nodes} potential (n0 | {' '.join(names[1:])}) {{}}"),
        ("uai", "MARKOV 1 1000000000000 0"),
        ("uai", format_uai([2] * 60, [(range(60), [1])])),
        ("xml", "<BIF>" * 1000),
    ]:
        with pytest.raises(LimitError):
            horn2bn.parse(text, syntax=syntax)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("syntax", "text"),
    [("xml", XMLBIF), ("net", NET), ("xdsl", NOISY), ("uai", UAI)],
    ids=lambda value: value[:4],
)
def test_damaged_files_raise_only_our_errors(syntax, text):
    rng, words = random.Random(0), re.findall(r"[\w.]+|.", text, re.DOTALL)
    others = [*words, *["", "nan", "inf", "1e308", "1e-320", "0", "\0", "\ud800", "²", "1_0"] * 5]
    for _ in range(1500):
        damaged = list(words)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(words))] = rng.choice(others)
        with suppress(horn2bn.Error):
            horn2bn.parse("".join(damaged), syntax=syntax)


def test_a_row_of_zeros_is_uniform_with_a_warning():
    answers = query_network(XMLBIF.replace("0.2 0.8", "0 0"), "xml")
    assert answers["a=y"] == pytest.approx(0.5)
    assert "the table of a has only zeros" in answers.warnings[0]


def test_a_hugin_class_with_typed_nodes():
    text = """class one { inputs = (); outputs = ();
      node i { subtype = interval; states = ("" ""); state_values = (0 1.5 infinity); }
      node n { subtype = number; states = ("" ""); state_values = (3 4); }
      node b { subtype = boolean; states = ("" ""); }
      potential (i) { data = (1 3); } potential (n | i) { data = (1 1 1 1); }
      potential (b) { data = (1 0); } }"""
    answers = query_network(text, "net")
    assert [answers[a] for a in ("i=0-1.5", "n=4", "b=false")] == pytest.approx([0.25, 0.5, 1])


@pytest.mark.parametrize(
    ("a", "high", "none", "quiet"),
    [("p", 0.1, 0.8, 1), ("q", 0.64, 0.08, 0.75), ("r", 0.28, 0.4, 0.5)],
)
def test_noisy_max_follows_its_strengths_and_its_order_of_states(a, high, none, quiet):
    answers, low = query_network(NOISY, "xdsl", a=a), 1 - high - none
    assert [answers[f"m={s}"] for s in ("high", "low", "none")] == pytest.approx([high, low, none])
    assert answers["n=off"] == pytest.approx(quiet * (0.1 * high + 0.6 * low + none))
    assert answers["d=u"] == pytest.approx(high * (1 - 0.1 * quiet) + low * 0.6 * quiet)
    assert answers["e=u"] == pytest.approx(0.7 * high + 0.2 * low)


def test_a_wide_noisy_max_needs_no_table():
    states, names = '<state id="y"/><state id="n"/>', [f"p{index}" for index in range(60)]
    text = "".join(
        f'<cpt id="{name}">{states}<probabilities>.1 .9</probabilities></cpt>' for name in names
    )
    text += f'<noisymax id="c">{states}<parents>{" ".join(names)}</parents>'
    text += f"<strengths>{'0 1 ' * 60}</strengths><parameters>{'.2 .8 0 1 ' * 60} 0 1</parameters>"
    answers = query_network(f"<smile><nodes>{text}</noisymax></nodes></smile>", "xdsl")
    assert answers["c=n"] == pytest.approx(0.98**60)


@pytest.mark.parametrize("seed", range(40))
def test_any_product_of_factors_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    sizes, factors = rng.integers(1, 4, 5).tolist(), []
    for _ in range(rng.integers(8)):
        scope = rng.permutation(5)[: rng.integers(4)].tolist()
        shape = [sizes[variable] for variable in scope]
        table = np.array(rng.random(shape) * (rng.random(shape) < 0.8))
        table.flat[0] = 0.5
        if scope and rng.random() < 0.5:
            table = (table + 0.1) / (table + 0.1).sum(rng.integers(len(scope)), keepdims=True)
        factors.append((scope, table * rng.choice([1, 1, 1e-30, 1e30])))
    weights = {
        world: prod(table[tuple(world[v] for v in scope)] for scope, table in factors)
        for world in product(*map(range, sizes))
    }
    answers = query_network(format_uai(sizes, factors, rng.choice(["BAYES", "MARKOV"])), "uai")
    total = sum(weights.values())
    assert answers.log_evidence == pytest.approx(log(total), abs=1e-10)
    for variable in range(5):
        expected = sum(weight for world, weight in weights.items() if not world[variable]) / total
        assert answers[f"x{variable}=0"] == pytest.approx(expected, abs=1e-12)


def test_unnormalised_bayes_rows_are_kept_with_a_warning():
    answers = query_network(UAI.replace("0.2 0.8", "0.2 0.3"), "uai")
    assert answers.log_evidence == pytest.approx(log(0.5))
    assert ":9:1: the file says BAYES" in answers.warnings[0]
    assert not query_network(UAI, "uai").warnings


def test_a_tiny_factor_keeps_its_accuracy():
    text = format_uai([2], [([0], [0.5, 0.5]), ([0], [1e100, 1e-100])])
    assert query_network(text, "uai", x0="1").log_evidence == pytest.approx(
        log(0.5e-100), abs=1e-10
    )


def test_conditional_factors_become_tables_despite_extra_ones(tmp_path):
    factors = [
        ([0], [0.5, 0.5]),
        ([0, 1], [0.9, 0.3, 0.1, 0.7]),  # of x0 given x1
        ([1, 2], [0.8, 0.2, 0.2, 0.8]),  # of either given the other
        ([2], [0.3, 0.7]),
        ([1], [2, 5]),
    ]
    network = horn2bn.load(
        write_network(tmp_path, "a.uai", format_uai([2] * 3, factors))
    )._subject.network
    assert network.names == ("x2", "x1", "x0", "")
    assert network.parents.tolist() == [0, 1, 1]


@pytest.mark.parametrize("text", ["2 0 1 1 0", "1\n2 0 1 1 0\n", "2\n1 0\n0 1"])
def test_evidence_with_or_without_a_count_of_cases(text, tmp_path):
    files = write_network(tmp_path, "a.uai", UAI), write_network(tmp_path, "a.uai.evid", text)
    answers = horn2bn.load(*files).query(method="exact")
    assert answers.log_evidence == pytest.approx(log(0.8 * 0.4))


@pytest.mark.parametrize(
    ("text", "message"),
    [("2 1 0 1 1 0 0", "several cases"), ("1 3 0", "at most 2"), ("1 0 2", "state of x0")],
)
def test_bad_evidence_is_refused(text, message, tmp_path):
    files = write_network(tmp_path, "a.uai", UAI), write_network(tmp_path, "a.evid", text)
    with pytest.raises(InputError, match=rf"a\.evid:1:.*{message}"):
        horn2bn.load(*files)
    with pytest.raises(InputError, match=r"with one \.uai file"):
        horn2bn.load(files[1])


def test_the_corpus_agrees_with_pyagrum(shared, call_peer):
    directory = shared / "corpus/formats"
    for path in [*directory.glob("net/*"), *directory.glob("xmlbif/*")]:
        # By itself, pyAgrum neither normalises rows nor fills those of zeros.
        marginals = call_peer("query_pyagrum", path, [], True)
        answers = horn2bn.load(path).query(method="exact")
        for variable, expected in marginals.items():
            found = {state: answers[f"{variable}={state}"] for state in expected}
            assert found == pytest.approx(expected, abs=1e-6), path.name


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("Hepar_II", "formats/net/hepar2.net"),
        ("hailfinder", "formats/net/hailfinder.net"),
        ("win95pts", "formats/net/win95pts.net"),
        ("andes", "networks/andes.bif.gz"),
        ("pathfinder", "networks/pathfinder.bif.gz"),
    ],
)
def test_genie_files_agree_with_the_same_network_in_another_format(shared, name, other):
    """pyAgrum is no reference here: it varies a GeNIe table's first parent fastest."""
    paths = f"formats/xdsl/{name}.xdsl", other
    ours, twin = (horn2bn.load(shared / "corpus" / path).query(method="exact") for path in paths)
    assert sorted(ours.values()) == pytest.approx(sorted(twin.values()), abs=1e-6)


def test_bayesian_networks_in_markov_files_need_no_helper(shared):
    for path in (shared / "corpus/formats/uai").glob("P*.uai"):
        problem = horn2bn.load(path)._subject
        assert all(problem.network.names), path.name
        assert problem.log_constant == 0


@pytest.mark.parametrize("name", ["Grids_12", "Pedigree_11", "Promedus_29"])
def test_the_corpus_agrees_with_its_marginals(shared, name):
    path = shared / f"corpus/formats/uai/{name}.uai"
    answers = horn2bn.load(path, f"{path}.evid").query(method="exact")
    words = iter(path.with_suffix(".uai.MAR").read_text().split()[1:])
    for variable in range(int(next(words))):
        for state in range(int(next(words))):
            assert answers[f"x{variable}={state}"] == pytest.approx(float(next(words)), abs=1e-6)


LAWN_ANSWER = 0.2 * (0.4 * 0.9 + 0.6 * 0.7) + 0.8 * 0.4 * 0.5


def format_unbbayes(version):
    """The network of XMLBIF, with its first parent varying fastest."""
    tables = {"a": [0.2, 0.8], "b": [0.4, 0.6], "c": [0.9, 0.1, 0.5, 0.5, 0.7, 0.3, 0, 1]}
    if version == "0":
        root, variable, distributions = "BIF", "VAR", "POTENTIAL"
        states = "<m:STATENAME>y</m:STATENAME><m:STATENAME>n</m:STATENAME>"
        parents = '<m:CONDLEM NAME="a"/><m:CONDLEM NAME="b"/>'
        cell = '<m:DPI INDEXES="0">{1}</m:DPI>'
        block = '<m:POT><m:PRIVATE NAME="{}"/><m:CONDSET>{}</m:CONDSET><m:DPIS>{}</m:DPIS></m:POT>'
    else:
        root, variable, distributions = "XMLBIF", "variable", "conditionalDistributionSet"
        states = '<m:state name="y"/><m:state name="n"/>'
        parents = '<m:parent index="1" name="b"/><m:parent index="0" name="a"/>'
        cell = '<m:dependentParentIndex index="{}">{}</m:dependentParentIndex>'
        block = (
            '<m:conditionalDistribution><m:owner name="{}"/><m:parents>{}</m:parents>'
            "<m:CPT>{}</m:CPT></m:conditionalDistribution>"
        )
    variables = "".join(f'<m:{variable} name="{name}">{states}</m:{variable}>' for name in tables)
    blocks = "".join(
        block.format(
            name, parents * (name == "c"), "".join(starmap(cell.format, enumerate(numbers)))
        )
        for name, numbers in tables.items()
    )
    return (
        f'<m:{root} version="{version}" xmlns:m="m"><m:network><m:variables>{variables}'
        f"</m:variables><m:{distributions}>{blocks}</m:{distributions}></m:network></m:{root}>"
    )


OLD_XMLBIF = (
    re.sub(r"(?s)(<GIVEN>b</GIVEN><TABLE>).*?<(?=/)", r"\1 0.9 0.7 0.5 0 0.1 0.3 0.5 1<", XMLBIF)
    .replace('<?xml version="1.0" encoding="US-ASCII"?>', '<?XML VERSION="1.0"?>')
    .replace(' VERSION="0.3"', "")
    .replace("OUTCOME", "VALUE")
    .replace("DEFINITION", "PROBABILITY")
)


@pytest.mark.parametrize(
    "text",
    [OLD_XMLBIF, XMLBIF.replace('"0.3"', '"0.5"'), *map(format_unbbayes, ["0", "0.5", "0.6"])],
    ids=range(5),
)
def test_each_xmlbif_version_orders_its_table(text):
    assert query_network(text, "xml")["c=y"] == pytest.approx(LAWN_ANSWER)


@pytest.mark.parametrize("encoding", ["ISO-8859-2", "windows-1250", "UTF-8", "UTF-16"])
def test_xml_is_read_in_its_declared_encoding(tmp_path, encoding):
    text = XMLBIF.replace("5 up", "Łódź")
    (tmp_path / "a.xml").write_bytes(text.replace("US-ASCII", encoding).encode(encoding))
    assert horn2bn.load(tmp_path / "a.xml").query()["b=Łódź"] == pytest.approx(0.6)
    (tmp_path / "a.xml").write_bytes(text.encode("ISO-8859-2"))
    with pytest.raises(InputError, match=r":5:.*not in the encoding that it declares"):
        horn2bn.load(tmp_path / "a.xml")


def test_observed_property_is_evidence():
    text = XMLBIF.replace("<NAME>c</NAME>", "<NAME>c</NAME><PROPERTY>observed = y</PROPERTY>")
    assert query_network(text, "xml")["a=y"] == pytest.approx(0.2 * 0.78 / LAWN_ANSWER)


@pytest.mark.parametrize("suffix", ["xdsl", "uai", "net"])
def test_files_from_pyagrum_give_its_answers(call_peer, tmp_path, suffix):
    horn2bn.parse(XDSL, syntax="xdsl").convert(source := tmp_path / "a.bifxml")
    call_peer("save_with_pyagrum", source, tmp_path / f"b.{suffix}")
    answers = horn2bn.load(tmp_path / f"b.{suffix}").query()
    assert answers["x2=0" if suffix == "uai" else "c=y"] == pytest.approx(LAWN_ANSWER)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("model_nodes = (a); model_data = (Distribution(1, 3), Distribution(0.5, 0.5))", 0.55),
        (
            'model_data = (if(and(a == "y", not(in)), Distribution(0.1, 0.9), false))',
            0.2 * 0.6 * 0.9,
        ),
        ('model_data = (NoisyOR(a <> "n", 0.5, in, 0.1, true, 1))', 1 - 0.9 * 0.64),
        ("model_data = (n ^ 2 - 1 >= 8)", 0.75),
        ("model_nodes = (); model_data = ( )", 0.5),
    ],
)
def test_hugin_expressions_define_the_table(model, expected):
    text = f"""node a {{ states = ("y" "n"); }}
      node in {{ subtype = boolean; states = ("" ""); }}
      node n {{ subtype = number; states = ("" ""); state_values = (2 3); }}
      node c {{ subtype = boolean; states = ("false" "true"); }}
      potential (a) {{ data = (20 80); }} potential (in) {{ data = (0.6 0.4); }}
      potential (n) {{ data = (1 3); }}
      potential (c | a in n) {{ {model}; data = ({"1 " * 16}); }}"""
    assert query_network(text, "net")["c=true"] == pytest.approx(expected)


def test_hugin_nodes_may_be_named_like_atoms():
    text = re.sub(r"\b([abc])\b(?! \")", r"\1(x,y)", NET)
    assert query_network(text, "net")["c(x,y)=y"] == pytest.approx(LAWN_ANSWER)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("a.csv", "a,b\n", "is a table"), ("a.dne", "bnet a {", r"read as a \.phc .*\.bif")],
)
def test_file_of_another_kind_lists_the_formats(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        horn2bn.load(write_network(tmp_path, name, text))


def test_markov_network_from_pyagrum_gives_its_answers(call_peer, tmp_path):
    marginals = call_peer("save_random_markov_network", tmp_path / "a.uai")
    answers = horn2bn.load(tmp_path / "a.uai").query()
    for node, expected in enumerate(marginals):
        found = [answers[f"x{node}={value}"] for value in range(len(expected))]
        assert found == pytest.approx(expected, abs=1e-5)


def test_interval_states_from_pyagrum_and_pgmpy():
    text = "node a { states = ([0;1.5[ [1.5;3] ); } potential (a) { data = (0.2 0.8); }"
    assert query_network(text, "net")["a=[0;1.5["] == pytest.approx(0.2)
    text = """variable a { type discrete [ 2 ] { (0, 1], (1, 2] }; }
      variable b { type discrete [ 2 ] { low (1), high (2) }; }
      variable c { type discrete [ 2 ] { y, n }; property "observed by the nurse"; }
      probability ( a ) { table 0.2, 0.8; }
      probability ( b | a ) { ( (0, 1] ) 0.5, 0.5; ( (1, 2] ) 0, 1; }
      probability ( c | b ) { ( low (1) ) 1, 0; ( high (2) ) 0, 1; }"""
    assert query_network(text, "bif")["c=y"] == pytest.approx(0.1)
