"""How a program asks for its tables of facts. Reading them is the business of `formats`."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from horn2bn.language.program import Facts, FactsLine, Predicate
from horn2bn.runtime.errors import InputError


class TableFacts(NamedTuple):
    facts: Facts
    # By argument index: the error to raise unless the program computes with that column.
    ambiguities: Mapping[int, InputError]


class Tables(Protocol):
    @property
    def supplied(self) -> Collection[str]:
        """The relations whose rows come from the caller, in place of any file."""

    def read(self, line: FactsLine) -> TableFacts:
        """The facts that a `facts` line asks for."""

    def read_unannounced(
        self, predicate: Predicate, domains: tuple[str, ...] | None
    ) -> tuple[TableFacts, list[str]]:
        """The facts supplied for a relation that has no `facts` line, and warnings about them."""
