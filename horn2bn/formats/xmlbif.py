"""Reading XMLBIF: Cozman's XML interchange format (0.2 to 0.5), and UnBBayes' (0.4 to 0.6)."""

import numpy as np

from horn2bn.formats.assembly import Assembly
from horn2bn.formats.elements import Element, require_root
from horn2bn.formats.scanning import scan_numbers
from horn2bn.network.network import Problem
from horn2bn.runtime.errors import InputError

_VERSIONS = ("0", "0.2", "0.3", "0.4", "0.5", "0.6")  # UnBBayes writes 0 for 0.4.
_CHANCE_TYPES = ("nature", "chance", "discrete", "discreteprobabilistic")
_DEFINITION_TAGS = ("for", "given", "table", "property")


def read_xmlbif(root: Element) -> Problem:
    require_root(root, ("bif", "xmlbif"), "XMLBIF")
    network, assembly = root.require_child("network"), Assembly(root.location.source)
    has_values = any(
        variable.find_children("value") for variable in network.find_children("variable")
    )
    version = root.attributes.get("version", "0.2" if has_values else "0.3")
    if version not in _VERSIONS:
        raise InputError(
            f"XMLBIF {version} is not supported; save it as version 0.3", root.location
        )
    for evidence in [*root.find_children("evidence"), *network.find_children("evidence")]:
        raise InputError("<evidence> is not supported; remove it, and use -e", evidence.location)
    if network.find_children("variables"):
        _read_unbbayes_layout(network, assembly)
    else:
        _read_javabayes_layout(network, assembly, is_child_slowest=version == "0.2")
    return assembly.finish()


def _read_javabayes_layout(network: Element, assembly: Assembly, is_child_slowest: bool) -> None:
    for variable in network.find_children("variable"):
        name = _get_name(variable.require_child("name"))
        _declare_variable(variable, name, variable.find_children("outcome", "value"), assembly)
        for element in variable.find_children("property", "observed"):
            text = element.text if element.tag == "property" else f"observed {element.text}"
            assembly.add_property(name, text, element.location)
    for definition in network.find_children("definition", "probability"):
        for element in definition.children:
            if element.tag not in _DEFINITION_TAGS:
                message = f"<{element.tag}> is not supported; give all the numbers in one <table>"
                raise InputError(message, element.location)
        parents = [_get_name(parent) for parent in definition.find_children("given")]
        family = assembly.create_family(
            _get_name(definition.require_child("for")), parents, definition.location
        )
        table = definition.require_child("table")
        rows, locate_row = family.scan_rows(table.text, table.text_place)
        if is_child_slowest:
            rows, locate_row = rows.reshape(-1, family.row_count).T, family.locate_table
        assembly.fill_blank_rows(family, rows)
        assembly.add_table(family, rows, locate_row)


def _read_unbbayes_layout(network: Element, assembly: Assembly) -> None:
    """In a table the variable varies fastest, and then its first parent."""
    for variable in network.require_child("variables").find_children("var", "variable"):
        states = variable.find_children("statename", "state")
        _declare_variable(variable, variable.require_attribute("name"), states, assembly)
    for potential in _list_nested(network, "potential", "conditionaldistributionset"):
        owners = potential.find_children("private", "owner") or [potential.require_child("owner")]
        parents = _sort_by_index(_list_nested(potential, "condset", "parents"))
        names = [parent.require_attribute("name") for parent in reversed(parents)]
        family = assembly.create_family(
            owners[0].require_attribute("name"), names, potential.location
        )
        cells = _sort_by_index(_list_nested(potential, "dpis", "cpt"))
        numbers = [scan_numbers(cell.text, cell.text_place) for cell in cells]
        rows = family.split_rows(np.concatenate([[], *numbers]), potential.location)
        assembly.fill_blank_rows(family, rows)
        assembly.add_table(family, rows, family.locate_table)


def _declare_variable(
    variable: Element, name: str, states: list[Element], assembly: Assembly
) -> None:
    element = variable.find_child("type")
    kind = (element.text if element else variable.attributes.get("type", "nature")).strip().lower()
    if kind not in _CHANCE_TYPES:
        raise InputError(f"{name} is a {kind} node, which is not supported", variable.location)
    assembly.declare(name, list(map(_get_name, states)), variable.location)


def _list_nested(element: Element, *tags: str) -> list[Element]:
    """The children of those children of `element` that have one of the `tags`."""
    return [child for group in element.find_children(*tags) for child in group.children]


def _sort_by_index(elements: list[Element]) -> list[Element]:
    """By their `index` attributes, if they have them."""
    by_index = {e.attributes.get("index", str(i)).strip(): e for i, e in enumerate(elements)}
    for index in range(len(elements)):
        if str(index) not in by_index:
            raise InputError(f"no <{elements[0].tag}> here has index {index}", elements[0].location)
    return [by_index[str(index)] for index in range(len(elements))]


def _get_name(element: Element) -> str:
    name = element.attributes.get("name", element.text).strip()
    if not name:
        raise InputError(f"this <{element.tag}> is empty", element.location)
    return name
