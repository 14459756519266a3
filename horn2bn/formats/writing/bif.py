"""Writing BIF 0.15, in the part of it that pyAgrum and pgmpy both read."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import product

from horn2bn.formats.writing.naming import NamedNetwork, Naming, name_network
from horn2bn.formats.writing.output import Output
from horn2bn.formats.writing.variables import format_table_lines
from horn2bn.network.network import Problem

_KEYWORDS = {
    "default",
    "discrete",
    "network",
    "probability",
    "property",
    "table",
    "type",
    "variable",
}
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_INTEGER = re.compile(r"-?[0-9]+")
_STARTS_AS_NUMBER = re.compile(r"[0-9]++(?:[-.eE]|\Z)")
_STARTS_ROW = re.compile(r"(table|default)(?=[-0-9.eE])")  # pgmpy finds these inside a name.
_SYMBOLS = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "+": " plus "}


def write_bif(problem: Problem) -> Output:
    # pgmpy takes variables that differ only in case for one.
    network = name_network(problem, Naming(format_variable_name, format_state_name, str.lower))
    return Output("".join(_format_blocks(network)), network.warnings)


def _format_blocks(network: NamedNetwork) -> Iterator[str]:
    yield "network horn2bn {\n}\n"
    for node, variable in network.variables.items():
        states = variable.states
        yield f"variable {variable.name} {{\n"
        yield f"  type discrete [ {len(states)} ] {{ {', '.join(states)} }};\n"
        yield from (f'  property {key} = "{text}";\n' for key, text in network.properties[node])
        yield "}\n"
    for variable in network.variables.values():
        parents = [network.variables[parent] for parent in variable.parents]
        given = f" | {', '.join(parent.name for parent in parents)}" if parents else ""
        yield f"probability ( {variable.name}{given} ) {{\n"
        # Readers disagree on the order of a whole table, so each row has its label.
        labels = product(*(parent.states for parent in parents))
        for label, line in zip(labels, format_table_lines(variable.table), strict=True):
            start = f"({', '.join(label)})" if parents else "table"
            yield f"  {start} {line.replace(' ', ', ')};\n"
        yield "}\n"


def format_variable_name(name: str) -> str:
    return _STARTS_ROW.sub(r"\1_", _convert_to_word(name))


def format_state_name(name: str) -> str:
    return name if _INTEGER.fullmatch(name) else _convert_to_word(name)


def _convert_to_word(name: str) -> str:
    if not _WORD.fullmatch(name):
        for symbol, word in _SYMBOLS.items():
            name = name.replace(symbol, word)
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        name = "_".join(re.findall(r"[A-Za-z0-9_.-]+", letters))
    is_word = _WORD.fullmatch(name) and not _STARTS_AS_NUMBER.match(name)
    return name if is_word and name not in _KEYWORDS else f"_{name}"
