"""Numbering the needed atoms and rows, and writing them out as a Network."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from horn2bn.grounding.causes import ATOMS, Causes
from horn2bn.grounding.context import GroundingContext
from horn2bn.grounding.rules import Procedure
from horn2bn.grounding.values import convert_to_plain_term
from horn2bn.language.terms import Term, format_term
from horn2bn.network.network import Network
from horn2bn.runtime.arrays import Flags, Ints, compute_offsets, create_int_array, gather_items

AtomTerm = tuple[Term, ...] | None


class Names(Sequence[str]):
    """The names of nodes, spelt only when asked for, since most never are."""

    def __init__(self, terms: Sequence[AtomTerm]) -> None:
        self._terms = terms

    def __len__(self) -> int:
        return len(self._terms)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return tuple(map(_format_node_name, self._terms[index]))
        return _format_node_name(self._terms[index])

    def __iter__(self) -> Iterator[str]:
        return map(_format_node_name, self._terms)


def _format_node_name(term: AtomTerm) -> str:
    if term is None:
        return ""
    # Integers and plain ASCII words are spelt as they are.
    parts = [
        part
        if type(part) is str and part.isascii() and part.isidentifier() and part[0] != "_"
        else str(part)
        if type(part) is int
        else format_term(part)
        for part in term
    ]
    return f"{parts[0]}({','.join(parts[1:])})" if len(parts) > 1 else parts[0]


def assemble_network(
    causes: Causes,
    needed: Flags,
    component: Ints,
    context: GroundingContext,
    has_compounds: bool,
) -> tuple[Network, list[AtomTerm], Ints]:
    """The network of the needed atoms, each node's term, and each atom's node."""
    atoms = np.flatnonzero(needed)
    atoms = atoms[np.argsort(component[atoms], kind="stable")]
    node_of = np.full(context.count, -1)
    node_of[atoms] = np.arange(len(atoms))
    causes = causes.take(np.argsort(node_of[causes.head], kind="stable"))
    bounds = np.flatnonzero(np.diff(component[atoms], prepend=-1, append=-1))
    runs = np.column_stack([bounds[:-1], bounds[1:]])

    rows = context.rows
    used = np.zeros(len(rows.line), dtype=np.bool_)
    used[causes.row] = True
    kept, new_row = np.flatnonzero(used), compute_offsets(used)
    parameters, row_start = gather_items(create_int_array(rows.start), kept)
    unknowns = [
        (row_start[new_row[row]] + value, number)
        for row, numbers in rows.unknowns.items()
        if used[row]
        for value, number in sorted(numbers.items())
    ]

    procedures = context.atoms.procedures
    owners = context.atoms.get_owner_array()[atoms].tolist()
    arguments = list(map(context.atoms.arguments.__getitem__, atoms.tolist()))
    if has_compounds:
        arguments = [tuple(map(convert_to_plain_term, values)) for values in arguments]
    prefixes = [(procedure.name,) if procedure.name else None for procedure in procedures]
    terms: list[AtomTerm] = [
        prefix and prefix + values
        for prefix, values in zip(map(prefixes.__getitem__, owners), arguments, strict=True)
    ]
    states = list(map(_format_states, procedures))
    ranges = np.array(context.conditions.ranges, dtype=np.int64)
    network = Network(
        names=Names(terms),
        states=tuple(map(states.__getitem__, owners)),
        sizes=context.map_procedures(lambda procedure: procedure.size)[atoms],
        is_combiner=context.map_procedures(lambda p: p.is_combiner)[atoms].astype(np.bool_),
        cause_start=compute_offsets(np.bincount(node_of[causes.head], minlength=len(atoms))),
        parent_start=np.zeros(len(atoms) + 1, dtype=np.int64),
        table_row=np.full(len(atoms), -1),
        cause_row=new_row[causes.row],
        test_start=causes.test_start,
        tests=np.column_stack([node_of[causes.tested], ranges[causes.tests // ATOMS]]),
        parents=create_int_array([]),
        cycles=runs[runs[:, 1] - runs[:, 0] > 1],
        row_start=row_start,
        row_file=create_int_array(rows.file)[kept],
        row_line=create_int_array(rows.line)[kept],
        row_role=rows.compute_roles()[kept],
        files=tuple(source.name for source in rows.sources),
        parameters=np.array(rows.parameters, dtype=np.float64)[parameters],
        unknowns=np.array(unknowns, dtype=np.int64).reshape(-1, 2),
        remainders=create_int_array(
            [row_start[new_row[r]] + v for r, v in rows.remainders.items() if used[r]]
        ),
    )
    return network, terms, node_of


def _format_states(procedure: Procedure) -> tuple[str, ...] | None:
    if procedure.values is None:
        return None
    return tuple(format_term(convert_to_plain_term(value)) for value in procedure.values.constants)
