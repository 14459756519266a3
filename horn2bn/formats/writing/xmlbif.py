"""Writing XMLBIF 0.3. In a table the variable itself varies fastest, then its last parent."""

from collections.abc import Iterator
from html import escape

from horn2bn.formats.writing.naming import NamedNetwork, Naming, name_network
from horn2bn.formats.writing.output import Output
from horn2bn.formats.writing.variables import format_table_lines
from horn2bn.network.network import Problem


def write_xmlbif(problem: Problem) -> Output:
    network = name_network(problem, Naming(_sanitize_name, _sanitize_name, str))
    return Output("".join(f"{line}\n" for line in _format_lines(network)), network.warnings)


def _format_lines(network: NamedNetwork) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<BIF VERSION="0.3">\n<NETWORK>\n<NAME>horn2bn</NAME>'
    for node, variable in network.variables.items():
        yield '<VARIABLE TYPE="nature">'
        yield _format_element("NAME", variable.name)
        yield from (_format_element("OUTCOME", state) for state in variable.states)
        yield from (
            _format_element("PROPERTY", f"{k} = {text}") for k, text in network.properties[node]
        )
        yield "</VARIABLE>"
    for variable in network.variables.values():
        yield "<DEFINITION>"
        yield _format_element("FOR", variable.name)
        yield from (_format_element("GIVEN", network.variables[p].name) for p in variable.parents)
        yield _format_element("TABLE", "\n    ".join(format_table_lines(variable.table)))
        yield "</DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _format_element(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"


def _sanitize_name(name: str) -> str:
    """XML cannot hold control characters, and readers trim and merge spaces."""
    if not name.isprintable():
        name = "".join(character if character.isprintable() else "_" for character in name)
    return " ".join(name.split()) or "_"
