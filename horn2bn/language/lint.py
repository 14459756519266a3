"""Slips that a .phc program could run with, to give a number that nobody meant."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from horn2bn.language.checks import create_arity_error
from horn2bn.language.constants import fold_name
from horn2bn.language.program import Atom, Facts, Predicate, Program
from horn2bn.language.terms import format_term
from horn2bn.language.vocabulary import iterate_body_atoms
from horn2bn.runtime.errors import InputError, SourceLocation, suggest_name

# The variables of one statement, and the places where each stands.
type Occurrences = Mapping[str, Sequence[SourceLocation]]

_SHORT = re.compile(r"_.*|.\d*")


def check_table_names(statements: Iterable[Occurrences], tables: Sequence[Facts]) -> None:
    """No variable of more than one character is spelt like a constant in a table."""
    locations = {
        name: where[0]
        for variables in statements
        for name, where in variables.items()
        if len(name) > 1 and name[0] != "_"
    }
    for facts in tables if locations else ():
        if clashes := locations.keys() & chain.from_iterable(facts.rows):
            name = min(clashes)
            raise InputError(
                f"{name} is a variable here, but a constant in {facts.source.name}. "
                f"Write '{name}' for the constant, or rename the variable",
                locations[name],
            )


def check_singletons(statements: Iterable[Occurrences], program: Program) -> None:
    """A variable that is used once, and spelt like a name, is most likely a misspelt constant."""
    domains = {_fold_identifier(name) for name in program.domains}
    for variables in statements:
        for name, locations in variables.items():
            if (
                len(locations) == 1
                and not _SHORT.fullmatch(name)
                and _fold_identifier(name) not in domains
            ):
                others = [other for other in variables if not _SHORT.fullmatch(other)]
                nearest = suggest_name(name, program.names) or suggest_name(name, others)
                raise InputError(
                    f"{name} is a variable, because no domain lists it, and it is used only once."
                    f"{'' if name in program.names else nearest} For a constant, list it in a "
                    f"domain or write '{name}'; for a variable, write _{name}",
                    locations[0],
                )


def list_variable_warnings(statements: Iterable[Occurrences], program: Program) -> Iterator[str]:
    """Warnings for variables spelt like a constant that is written elsewhere in quotes."""
    for variables in statements:
        for name, locations in variables.items():
            if not _SHORT.fullmatch(name) and name in program.names:
                yield (
                    f"{locations[0]!r}: {name} is a variable here; the constant is written '{name}'"
                )


def list_similar_cell_warnings(tables: Sequence[Facts], program: Program) -> Iterator[str]:
    """A warning for each table with a name that another has too, but for case or spacing."""
    # Two names can fold alike only if folding changes one, which it does not for most.
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in program.names if tables else ():
        if (key := fold_name(name)) != name:
            spellings[key].append(name)
    for key, group in spellings.items():
        group += [key] * (key in program.names)
        group.sort()
    twins = {name: group for group in spellings.values() if len(group) > 1 for name in group}
    for facts in tables if twins else ():
        for line, row in zip(facts.lines, facts.rows, strict=True):
            if groups := [twins[cell] for cell in row if type(cell) is str and cell in twins]:
                yield (
                    f"{facts.source.name}:{line}: {' and '.join(map(repr, groups[0][:3]))} are "
                    "different constants; if they mean the same, spell them alike"
                )
                break


def check_definitions(program: Program, declared: Collection[Predicate]) -> None:
    """No clause or fact defines, by a slip, a predicate that nothing will look at."""
    used = {query.atom.predicate for query in program.queries}
    used.update(
        observation.atom.predicate for observation in chain(program.evidence, *program.conjunctions)
    )
    wrappers = set()  # predicates defined through one of the same name
    definitions: dict[Predicate, Atom] = {}
    for clause in program.clauses:
        called = {atom.predicate for atom in iterate_body_atoms(clause.body)}
        used |= called
        for head in clause.heads:
            definitions.setdefault(head.atom.predicate, head.atom)
            if any(name == head.atom.name for name, _ in called - {head.atom.predicate}):
                wrappers.add(head.atom.predicate)
    for facts in program.facts:
        if facts.rows:
            atom = Atom(
                facts.predicate[0], facts.rows[0], SourceLocation(facts.source, facts.lines[0])
            )
            definitions.setdefault(facts.predicate, atom)
    arities: dict[str, list[int]] = defaultdict(list)
    for name, arity in program.relations:
        arities[name].append(arity)

    for predicate, atom in definitions.items():
        if predicate == ("between", 3):
            raise InputError("between is built in; give this predicate another name", atom.location)
        if predicate in declared or predicate in used or predicate in wrappers:
            continue
        name = atom.name
        if meant := [n for n in arities[name] if (name, n) in used or (name, n) in declared]:
            raise create_arity_error(atom, meant)
        if name in ("query", "evidence") and atom.arguments:
            goal = atom.arguments[0]
            if (goal[0] if isinstance(goal, tuple) else goal) in (*arities, "not"):
                raise InputError(
                    f"this would be a fact about `{name}`; write `{name} {format_term(goal)}`"
                    + (", with `not` before a false atom" if name == "evidence" else ""),
                    atom.location,
                )


def _fold_identifier(name: str) -> str:
    return name.replace("_", "").casefold()
