"""Files as people save them give the result of clean ones, or a message that names the cause."""

import gzip
from unicodedata import normalize

import pytest

import horn2bn
from horn2bn.runtime import files

PROGRAM = """\
relation sky in {été, hiver, 'mi saison'}
relation dose in {0.5, 1.5}
sky = {été, hiver, 'mi saison'} : 0.4, 0.5, 0.1
dose = {0.5, 1.5} : 0.5, 0.5
call(a,b) <- sky = été : 0.9
call(a,b) <- dose = 1.5 : 0.1
rain('Le Havre') <- sky = hiver : 0.3
gelée <- sky = hiver : 0.5
query sky
"""
MODEL = horn2bn.parse(PROGRAM)
CASES = "id,sky,call(a,b)\n007,été,true\n008,mi saison,false\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.fixture
def save(tmp_path):
    def saved(text, encoding="utf-8", name="table.csv"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["é", "€5", "x\n€5\n", "x\nZürich", "“a”\n", "a\u00a0b\n"])
def test_short_files_are_decoded(save, text, encoding):
    path = save(text, encoding)
    assert files.read_source(path).text == "".join(files.read_text_blocks(path)) == text


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_late_accent_in_a_streamed_file(save, monkeypatch, encoding, newline, name):
    monkeypatch.setattr(files, "_BLOCK_SIZE", 64)
    for padding in range(8):
        lines = ["x" * padding + "\n", *["hiver\n"] * 30, *["été\n"] * 5, *["hiver\n"] * 30, "€"]
        path = save("".join(lines).replace("\n", newline), encoding, name)
        assert "".join(files.read_text_blocks(path)) == "".join(lines)


def test_each_block_of_a_streamed_file_has_its_own_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_SIZE", 59)
    (tmp_path / "t.csv").write_bytes("été\n".encode() * 50 + "été\n".encode("cp1252"))
    assert "".join(files.read_text_blocks(tmp_path / "t.csv")) == "été\n" * 51


@pytest.mark.parametrize(
    "text",
    [
        "Cases, March\n" + CASES,
        "Cases, March, all wards\n\n" + CASES,
        "sep=;\nid;sky;call(a,b)\n007;été;true\n008;mi saison;false\n",
        "sep=|\nid|sky|call(a,b)\n007|été|true\n008|mi saison|false\n",
        normalize("NFD", CASES),
        CASES.replace("mi saison", "\u00a0mi\u00a0saison"),
        CASES.replace("mi saison", "\u201cmi saison\u201d"),
        CASES.replace("id,sky,", "id, sky, "),
    ],
)
def test_case_tables(save, text):
    clean = MODEL.score(save(CASES), keep="id")
    assert clean["id"].to_list() == ["007", "008"]
    assert MODEL.score(save(text), keep="id").equals(clean)


@pytest.mark.parametrize(
    ("header", "atom"),
    [
        (normalize("NFD", "Gelée"), "gelée"),
        ("rain(\u2018Le Havre\u2019)", "rain('Le Havre')"),
        ("call(a,\u00a0b)", "call(a,b)"),
        ("sep=;\ngelée", "gelée"),
    ],
)
def test_pasted_headers(save, header, atom):
    scored = MODEL.score(save(f"{header}\nyes\nno\n"))
    assert scored.to_dicts() == MODEL.score([{atom: True}, {atom: False}])


def test_a_decimal_comma_names_a_value_and_a_kept_one_stays(save):
    scored = MODEL.score(save("price;dose\n1,50;1,5\n"), "dose", keep="price")
    assert scored.row(0)[:3] == ("1,50", 0, 1)


def test_a_note_under_the_table_is_no_case(save):
    with pytest.raises(horn2bn.InputError, match=r"table\.csv:4: this row has one cell"):
        MODEL.score(save(CASES + "Exported on Monday\n"), keep="id")


def test_a_table_of_only_separators(save):
    with pytest.raises(horn2bn.InputError, match="no header"):
        MODEL.score(save(",,\n,,\n"))


@pytest.mark.parametrize(
    "literal",
    ["sky=\u2018mi saison\u2019", "sky\u00a0=\u00a0mi\u00a0saison", "not\u00a0sky!=MI SAISON"],
)
def test_pasted_evidence(literal):
    assert MODEL.query(evidence=[literal]) == MODEL.query(evidence=["sky='mi saison'"])


def test_pasted_examples(save):
    scored = MODEL.score(save("evidence(rain(\u2018Le Havre\u2019)).\n", name="cases.ev"))
    assert scored["sky=hiver"].to_list() == [1]


def test_a_structure_has_one_state_for_both_codings_of_an_accent(save):
    rows = "été,a\nhiver,b\n"
    learned = horn2bn.learn_structure(save(f"Days, 2024\n\nsky,x\n{rows}{normalize('NFD', rows)}"))
    assert dict(learned.query("sky")) == pytest.approx({"sky=été": 0.5, "sky=hiver": 0.5})


@pytest.mark.parametrize("text", ["sep=;\n007;0,5\n", "007,0.5,\n"])
def test_facts_without_a_header(save, text):
    assert dict(horn2bn.parse("query r(X)", facts={"r": save(text)}).query()) == {"r('007')": 0.5}


def test_cells_that_differ_only_in_case_draw_a_warning(save):
    program = "facts has(who, what)\nill(X) <- has(X, cold)"
    model = horn2bn.parse(program, facts={"has": save("who,what\nann,flu\nbob,COLD\n")})
    (warning,) = model.warnings
    assert "table.csv:3: 'COLD' and 'cold' are different constants" in warning
