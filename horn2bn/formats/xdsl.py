"""Reading XDSL, the format of GeNIe and SMILE.

A noisy-max node lists its strongest state first and "absent" last, while a cause node takes the
highest value that fires. So such a node's states are declared in reverse, and every table that
mentions it is mirrored along its axis.
"""

from collections.abc import Callable, Set

import numpy as np

from horn2bn.formats.assembly import Assembly, Family
from horn2bn.formats.elements import Element, require_root
from horn2bn.formats.scanning import place_of_word, scan_numbers
from horn2bn.network.network import Problem
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.errors import InputError, SourceLocation, suggest_name

_SUPPORTED = ("cpt", "deterministic", "noisymax")
_KINDS = {"equation": "an equation (continuous)", "mau": "a multi-attribute utility"}


def read_xdsl(root: Element) -> Problem:
    require_root(root, ("smile",), "XDSL")
    for dynamic in root.find_children("dynamic"):
        raise InputError("dynamic networks are not supported; unroll it in GeNIe", dynamic.location)
    nodes, assembly = root.require_child("nodes").children, Assembly(root.location.source)
    for node in nodes:
        _declare_node(node, assembly)
    # pyAgrum lists the parents from the fastest varying, where the format says the slowest.
    writers = (
        genie
        for group in root.find_children("extensions")
        for genie in group.find_children("genie")
    )
    is_from_agrum = any(genie.attributes.get("app", "").startswith("aGrUM") for genie in writers)
    mirrored = {node.require_attribute("id") for node in nodes if node.tag == "noisymax"}
    for node in nodes:
        listed = node.find_child("parents")
        parents = listed.text.split() if listed else []
        parents = parents[::-1] if is_from_agrum and node.tag == "cpt" else parents
        family = assembly.create_family(
            node.require_attribute("id"), parents, node.location, node.tag == "noisymax"
        )
        assembly.add_table(family, *_read_table(node, family, mirrored))
    return assembly.finish()


def _declare_node(node: Element, assembly: Assembly) -> None:
    name = node.require_attribute("id")
    if node.tag not in _SUPPORTED:
        kind = _KINDS.get(node.tag, f"a {node.tag}")
        raise InputError(f"{name} is {kind} node, which is not supported", node.location)
    if "dynamic" in node.attributes:
        raise InputError(f"{name} is a dynamic node; unroll the network in GeNIe", node.location)
    states = [state.require_attribute("id") for state in node.find_children("state")]
    assembly.declare(name, states[::-1] if node.tag == "noisymax" else states, node.location)


def _read_table(
    node: Element, family: Family, mirrored: Set[str]
) -> tuple[Floats, Callable[[int], SourceLocation]]:
    if node.tag == "deterministic":
        rows = _read_deterministic_rows(node.require_child("resultingstates"), family)
        return rows[_detect_table_order(family, mirrored)], lambda _: node.location
    numbers = node.require_child("parameters" if family.noisy_max else "probabilities")
    rows, locate_row = family.scan_rows(numbers.text, numbers.text_place)
    if family.noisy_max:
        rows, order = rows[:, ::-1], _detect_noisy_max_order(node, family, mirrored)
    else:
        order = _detect_table_order(family, mirrored)
    return rows[order], lambda row: locate_row(int(order[row]))


def _read_deterministic_rows(results: Element, family: Family) -> Floats:
    name, states, _ = family.child
    words, values = results.text.split(), {state: value for value, state in enumerate(states)}
    if len(words) != family.row_count:
        message = f"{name} needs {family.row_count} resulting states but has {len(words)}"
        raise InputError(message, results.location)
    for index, word in enumerate(words):
        if word not in values:
            message = f"{word} is not a state of {name}.{suggest_name(word, states)}"
            raise InputError(message, place_of_word(results.text, results.text_place, index))
    rows = np.zeros((len(words), len(states)))
    rows[np.arange(len(words)), [values[word] for word in words]] = 1
    return rows


def _detect_table_order(family: Family, mirrored: Set[str]) -> Ints:
    """For each row of ours, the file's."""
    order, slower = np.arange(family.row_count), 1
    for name, states, _ in family.parents:
        if name in mirrored:
            order = order.reshape(slower, len(states), -1)[:, ::-1].ravel()
        slower *= len(states)
    return order


def _detect_noisy_max_order(node: Element, family: Family, mirrored: Set[str]) -> Ints:
    """For each row of ours, the file's. `strengths` says which parent state a row there is for."""
    listed = node.find_child("strengths")
    strengths = scan_numbers(listed.text, listed.text_place) if listed else np.empty(0)
    location, leak = (listed or node).location, family.row_count - 1
    if len(strengths) != leak:
        message = f"{family.child.name} needs {leak} strengths but has {len(strengths)}"
        raise InputError(message, location)
    order: list[int] = []
    for name, states, _ in family.parents:
        own = strengths[len(order) : len(order) + len(states)]
        if not np.array_equal(np.sort(own), np.arange(len(states))):
            message = f"the strengths for {name} must list each of 0 to {len(states) - 1} once"
            raise InputError(message, location)
        rows = len(order) + np.argsort(own)
        order += (rows[::-1] if name in mirrored else rows).tolist()
    return np.array([*order, leak])
