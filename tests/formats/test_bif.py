import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import horn2bn
from horn2bn.formats.bif import read_bif
from horn2bn.runtime.errors import Error, InputError, LimitError, Source
from horn2bn.runtime.files import read_source

GARDEN = """\
network garden { }
variable Crop { type discrete [ 2 ] { good, poor }; }
variable Soil { type discrete [ 2 ] { clay, loam }; }
variable Sun { type discrete [ 2 ] { dim, bright }; }
probability ( Soil ) { table 0.3, 0.7; }
probability ( Sun ) { table 0.2, 0.8; }
probability ( Crop | Soil, Sun ) {
  (loam, bright) 0.9, 0.1;
  (clay, dim) 0.1, 0.9;
  (loam, dim) 0.4, 0.6;
  (clay, bright) 0.5, 0.5;
}
"""
CROP = [[0.1, 0.9], [0.5, 0.5], [0.4, 0.6], [0.9, 0.1]]
DECORATED = """\
/* A header; with { punctuation } and a " quote. */
network "The garden" { property url = http://example.org/{a} ; }
probability ( "Crop yield" "Age" ) { // the table comes first
  property "note = rows; by label" ;
  ( "<5" ) .25 7.5e-1 ; /* between rows */
  (5-12) 1 0;;
  default 0.5 0.5 ;
}
variable "Crop yield" {
  property position = (1, 2);
  type discrete[2] { "good, (really); {ok}" "a//b" };
}
variable Age{type discrete[5]{<5,5-12,>=7.5,Asy/Patch,property};}
probability(Age){table 0.2 0.2 0.2 0.2 0.2;}
"""


def read_network(text):
    return read_bif(Source("test.bif", text)).network


def get_table(network, name):
    node = network.names.index(name)
    parents = network.parents[network.parent_start[node] : network.parent_start[node + 1]]
    first = network.table_row[node]
    start, end = network.row_start[[first, first + network.sizes[parents].prod()]]
    return network.parameters[start:end].reshape(-1, network.sizes[node]).tolist()


def get_prior(numbers):
    size = len(numbers.split())
    states = " ".join(f"s{index}" for index in range(size))
    declaration = f"variable A {{ type discrete [{size}] {{ {states} }}; }}"
    return f"{declaration} probability (A) {{ table {numbers}; }}"


def test_rows_are_matched_by_label_and_parents_come_first():
    network = read_network(GARDEN)
    assert network.names == ("Soil", "Sun", "Crop")
    assert network.states[2] == ("good", "poor")
    assert get_table(network, "Crop") == CROP


def test_in_a_whole_table_the_variable_varies_slowest():
    text = GARDEN[: GARDEN.index("(loam")] + "table .1 .5 .4 .9  .9 .5 .6 .1; }"
    assert get_table(read_network(text), "Crop") == CROP


def test_comments_properties_quotes_odd_names_and_defaults():
    network = read_network(DECORATED)
    assert network.names == ("Age", "Crop yield")
    assert network.states == (
        ("<5", "5-12", ">=7.5", "Asy/Patch", "property"),
        ("good, (really); {ok}", "a//b"),
    )
    assert get_table(network, "Crop yield") == [[0.25, 0.75], [1, 0]] + [[0.5, 0.5]] * 3


def test_the_same_text_is_another_table_under_other_parents():
    network = read_network("""
        variable A { type discrete [2] { x, y }; }  probability (A) { table 1 0; }
        variable B { type discrete [2] { y, x }; }  probability (B | A) { (x) 1 0; (y) 0 1; }
        variable C { type discrete [2] { x, y }; }  probability (C | B) { (x) 1 0; (y) 0 1; }
    """)
    assert get_table(network, "B") == get_table(network, "C")[::-1]


@pytest.mark.parametrize("numbers", ["0.33 0.33 0.33", "0.167 " * 6, "0.17 " * 6, "0.999 0.00123"])
def test_rounded_rows_are_normalised(numbers):
    written = np.array(numbers.split(), dtype=float)
    assert get_table(read_network(get_prior(numbers)), "A")[0] == pytest.approx(
        written / written.sum(), rel=1e-14
    )


@pytest.mark.parametrize("numbers", ["0.5 0.48", "0.333 0.333 0.331", "0 0", "0.9" + " 0" * 50])
def test_other_sums_are_refused(numbers):
    with pytest.raises(InputError, match="the table of A sums to"):
        read_network(get_prior(numbers))


@pytest.mark.parametrize(
    ("old", "new", "place", "message"),
    [
        ("(loam, dim) 0.4, 0.6;", "", "7:1", "Crop has no row (loam, dim)"),
        ("(loam, dim)", "(clay, dim)", "10:3", "row (clay, dim) is given twice"),
        ("(loam, dim)", "(lome, dim)", "10:3", "lome is not a state of Soil. Did you mean loam?"),
        ("(loam, dim)", "(loam)", "10:3", "names 1 states, but Crop has 2 parents"),
        ("0.4, 0.6", "0.4, 0.5", "10:3", "row (loam, dim) of Crop sums to 0.9"),
        ("0.4, 0.6", "-0.01, 1.01", "10:3", "-0.01, which is not a probability"),
        ("0.4, 0.6", "nan, 0.6", "10:3", "nan, which is not a probability"),
        ("0.4, 0.6", "1e999, 0.6", "10:3", "inf, which is not a probability"),
        ("0.4, 0.6", "0_1, 0", "10:3", "expected a number but found 0_1"),
        ("0.4, 0.6", "0.4, 0.3, 0.3", "10:3", "expected 2 numbers but found 3"),
        ("0.4, 0.6;", "0.4, 0.6", "10:3", "is a ; missing?"),
        ("0.5, 0.5;", "0.5, 0.5", "11:3", "must end with ;"),
        ("0.5, 0.5;", "0.5, 0.5; table 1 1 1 1 0 0 0 0;", "11:28", "both a whole table and"),
        ("| Soil", "| Soyl", "7:1", "Soyl is not a declared variable. Did you mean Soil?"),
        ("Soil, Sun )", "Sun, Sun )", "7:1", "the parent Sun twice"),
        ("( Sun ) { table", "( Sun | Crop ) { default", "7:1", "cycle: Crop <- Sun <- Crop"),
        ("probability ( Sun ) { table 0.2, 0.8; }", "", "4:1", "Sun has no probability table"),
        ("( Sun )", "( Soil )", "6:1", "Soil already has a table on line 5"),
        ("0.2, 0.8; }", "0.2, 0.8;", "6:1", "never closed"),
        ("variable Sun", "variable Soil", "4:1", "already declared on line 3"),
        ("dim, bright }", "dim, dim }", "4:1", "the state dim twice"),
        ("[ 2 ] { dim", "[ 99999999999 ] { dim", "4:32", "99999999999 states but lists 2"),
        ("Sun { type discrete", "Sun { type continuous", "4:21", "expected discrete"),
        ("variable Sun", "varable Sun", "4:1", "expected network, variable or probability"),
        ("variable Sun", 'variable "Sun', "4:10", "quote is never closed"),
        ("variable Sun", "/* variable Sun", "4:1", "comment is never closed"),
    ],
)
def test_mistakes_are_shown_in_place(old, new, place, message):
    with pytest.raises(InputError) as caught:
        read_network(GARDEN.replace(old, new))
    first, _, caret = str(caught.value).split("\n")
    assert first.startswith(f"test.bif:{place}: ")
    assert message in first
    assert caret.endswith("^")


def test_an_empty_file_is_refused():
    with pytest.raises(InputError, match="no variable"):
        read_network("")


def test_an_absurd_table_is_refused_before_it_is_allocated():
    names = [f"v{index}" for index in range(80)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names)
    with pytest.raises(LimitError, match="table of v0 has too many rows"):
        read_network(f"{text} probability ({' '.join(names)}) {{ default 0.5 0.5; }}")


def test_a_long_chain_declared_backwards():
    lines = [f"variable v{index} {{ type discrete [1] {{ a }}; }}" for index in range(3001)]
    lines += [f"probability (v{index} | v{index + 1}) {{ (a) 1; }}" for index in range(3000)]
    assert read_network("\n".join([*lines, "probability (v3000) { table 1; }"])).names[0] == "v3000"


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.sampled_from([GARDEN, DECORATED]), st.data())
def test_damaged_text_raises_only_our_errors(text, data):
    pieces = st.sampled_from([*'{}()[];,|"\n -_.0é', "", "/*", "//", "table", "default", "nan"])
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        text = text[:start] + data.draw(pieces) + text[start + data.draw(st.integers(0, 8)) :]
    with contextlib.suppress(Error):
        read_network(text)


def test_public_networks(shared):
    folder = shared / "corpus" / "networks"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        network = read_bif(read_source(folder / f"{name}.bif.gz")).network
        states = dict(zip(network.names, network.states, strict=True))
        for variable, marginal in expected["marginals"].items():
            assert set(states[variable]) == set(marginal)
        sums = np.add.reduceat(network.parameters, network.row_start[:-1])
        assert np.abs(sums - 1).max() < 1e-14


SPACED = """A network of one variable is a probability table.
network variable {}
variable wind speed { type discrete [2] { very low, very high }; }
The next variable was added later.
variable ferry { type discrete [2] { runs, does not run }; property "observed runs"; }
probability ( wind speed ) { table 0.2, 0.8; }
probability ( ferry | wind speed ) { ( very high ) 0.1, 0.9; ( very low ) 0.6, 0.4; }
The end of the network.
"""


def test_free_text_spaces_in_names_and_observed_property():
    assert horn2bn.parse(SPACED, syntax="bif").query()["wind speed=very low"] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("variable ferry", "varaible ferry", "expected"),
        ("The end", "(very low) 0.5, 0.5;", ":8:1: expected network, variable"),
        ("The end", "property observed runs;", ":8:1: .*its variable's block"),
        ("observed runs", "observed", ":5:.*must name one of its states"),
    ],
)
def test_text_that_could_change_the_numbers_is_refused(old, new, message):
    with pytest.raises(horn2bn.InputError, match=message):
        horn2bn.parse(SPACED.replace(old, new), syntax="bif")
