"""The manual's examples run, and print what the manual says."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The Python on the other pages is a sketch, over files or clusters that the reader brings.
WHOLE_SCRIPTS = {"README.md", "python.md", "tutorial.md"}
NUMBER = r"(-?\d+\.\d+(?:e-?\d+)?)"


def list_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def assert_same_but_for_rounding(printed, shown):
    printed, shown = (re.split(NUMBER, " ".join(text.split())) for text in (printed, shown))
    assert printed[::2] == shown[::2]
    assert list(map(float, printed[1::2])) == pytest.approx(list(map(float, shown[1::2])), rel=1e-4)


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if list_code_blocks(p, "console") or p.name in WHOLE_SCRIPTS],
    ids=lambda p: p.name,
)
def test_examples(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    options = {
        "cwd": tmp_path / "examples" / "pumps" if page.name == "tutorial.md" else tmp_path,
        "env": {**os.environ, "PYTHONPATH": str(ROOT)},
        "capture_output": True,
        "check": True,
        "text": True,
    }
    for block in list_code_blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            command = re.sub("^horn2bn", f"'{sys.executable}' -m horn2bn", command)
            assert_same_but_for_rounding(
                subprocess.run(command, shell=True, **options).stdout, shown
            )
    for script in list_code_blocks(page, "python") if page.name in WHOLE_SCRIPTS else ():
        assert not subprocess.run([sys.executable, "-c", script], **options).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
