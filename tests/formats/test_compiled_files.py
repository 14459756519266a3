"""`.h2b` files: what was saved opens again, and nothing else reaches a kernel."""

import contextlib
import random

import pytest

import horn2bn
from horn2bn.formats.h2b_container import read_container, write_container
from tests.support.paths import EXAMPLES, ROOT

# Written by format version 1 from the textbook example. Never regenerate it.
VERSION_1 = ROOT / "tests" / "fixtures" / "version-1.h2b"


def test_version_1_still_opens():
    compiled = horn2bn.load_compiled(VERSION_1)
    assert compiled.observable == ("call(Holmes,Watson)", "call(Holmes,Gibbon)")
    assert dict(compiled.query()) == pytest.approx(
        {"burglary(Holmes)": 0.14642587, "call(Holmes,Gibbon)": 0.25563285}, abs=1e-8
    )
    assert compiled.score({"call(Holmes,Gibbon)": [False]})["call(Holmes,Gibbon)"][0] == 0


def test_a_saved_model_gives_the_same_answers(tmp_path):
    model = horn2bn.load(EXAMPLES / "alarm.phc", EXAMPLES / "holmes.phc")
    model.compile(["burglary(X)", "quake(Y)"], "call(X,Z)").save(tmp_path / "m.h2b")
    compiled, evidence = horn2bn.load_compiled(tmp_path / "m.h2b"), {"call(Holmes, Gibbon)": False}
    direct = model.query("quake(Y)", evidence=evidence)
    assert dict(compiled.query(evidence, query="quake(Y)")) == pytest.approx(dict(direct))
    assert compiled.query(evidence).log_evidence == pytest.approx(direct.log_evidence)
    with pytest.raises(horn2bn.InputError, match="not among the queries"):
        compiled.query(query="burglary(Holmse)")


def test_every_cut_and_every_altered_byte_is_refused(tmp_path):
    content, path = VERSION_1.read_bytes(), tmp_path / "m.h2b"
    for at in range(0, len(content), 7):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(horn2bn.InputError, match=r"m\.h2b"):
                horn2bn.load_compiled(path)


def test_a_wrong_tape_with_a_right_checksum_stays_inside_its_arrays(tmp_path):
    """The interpreter checks the bounds that compiled kernels do not."""
    rng, path, refused = random.Random(0), tmp_path / "m.h2b", 0
    for _ in range(400):
        header, arrays = read_container(VERSION_1)
        cells = rng.choice(list(arrays.values())).reshape(-1)
        cells[rng.randrange(len(cells))] += rng.choice([-1, 1, 2, 5, -1000, 10**5])
        write_container(path, header, arrays)
        try:
            compiled = horn2bn.load_compiled(path)
        except horn2bn.InputError:
            refused += 1
            continue
        with pytest.MonkeyPatch.context() as patch, contextlib.suppress(horn2bn.Error):
            patch.setattr(
                "horn2bn.runtime.jit.kernel.Kernel.select_implementation",
                lambda self, _: self.interpreted,
            )
            compiled.query({"call(Holmes,Gibbon)": True})
    assert refused > 250
