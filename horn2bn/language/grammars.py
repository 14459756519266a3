"""The Lark parsers, with their tables cached on disk because building them slows a short run."""

import io
from functools import cache
from pathlib import Path

import lark

from horn2bn.runtime.cache import read_entry, write_entry

_PACKAGE = Path(__file__).resolve().parent.parent


@cache
def load_parser(name: str) -> lark.Lark:
    """The LALR parser for `grammar/<name>.lark`. Threads may share it."""
    grammar = _get_grammar_path(name).read_text(encoding="utf-8")
    key = f"{lark.__version__} {grammar}"
    if tables := read_entry(name, key):
        return lark.Lark.load(io.BytesIO(tables))
    built, saved = lark.Lark(grammar, parser="lalr"), io.BytesIO()
    built.save(saved)
    write_entry(name, key, saved.getvalue())
    return built


def _get_grammar_path(name: str) -> Path:
    """A wheel holds the grammars inside the package, and a checkout beside it."""
    inside = _PACKAGE / "grammar" / f"{name}.lark"
    return inside if inside.exists() else _PACKAGE.parent / "grammar" / inside.name
