"""What the passes over ground causes need to know about atoms, rows and tests."""

from collections.abc import Callable, Set
from dataclasses import dataclass

import numpy as np

from horn2bn.grounding.causes import Conditions
from horn2bn.grounding.rows import Rows
from horn2bn.grounding.rules import Procedure
from horn2bn.grounding.tabling import Atoms
from horn2bn.grounding.values import convert_to_plain_term
from horn2bn.language.terms import format_term
from horn2bn.runtime.arrays import Flags, Ints, create_int_array

FALSE, TRUE = 0b01, 0b10  # as sets of values


@dataclass(frozen=True)
class GroundingContext:
    atoms: Atoms
    rows: Rows
    conditions: Conditions
    opened: Set[int]  # atoms that may take any value, whatever their causes

    @property
    def count(self) -> int:
        return len(self.atoms.owners)

    def get_procedure(self, atom: int) -> Procedure:
        return self.atoms.procedures[self.atoms.owners[atom]]

    def map_procedures(self, attribute: Callable[[Procedure], int]) -> Ints:
        return create_int_array([attribute(p) for p in self.atoms.procedures])[
            self.atoms.get_owner_array()
        ]

    def select_by_combination(self, *combinations: str) -> Flags:
        return self.map_procedures(lambda p: p.combination in combinations).astype(np.bool_)

    def get_value_mask(self, atom: int) -> int:
        return (1 << self.get_procedure(atom).size) - 1

    def format_name(self, atom: int) -> str:
        """The atom as the user spells it, or "" for a helper."""
        name = self.get_procedure(atom).name
        return name and format_term((name, *map(convert_to_plain_term, self.atoms.arguments[atom])))
