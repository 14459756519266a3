"""Gives the whole numbers of tables the type that the program joins them with.

`12` and `12.0` are different terms, but tables do not keep them apart: pandas turns a column of
integers with a gap into floats, and a spreadsheet saves `1.0` as `1`. Arguments that share a
variable form one class, and its whole numbers become all integers or all floats.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from enum import Flag, auto
from operator import itemgetter

from horn2bn.language.program import Atom, Builtin, Clause, Facts, Program, Unknown, ValueTest
from horn2bn.language.tables import TableFacts
from horn2bn.language.terms import Term, Variable, WholeFloat, iterate_subterms, list_variables
from horn2bn.language.vocabulary import iterate_leaves

_INTEGER_FUNCTIONS = ("round", "floor", "ceil", "ceiling")
_FLOAT_FUNCTIONS = frozenset({"sqrt", "exp", "log", "sin", "cos", "tan"})
_VALUE = -1  # in place of an argument index: the value of a many-valued atom


class _Usage(Flag):
    INTEGER = auto()
    WHOLE_FLOAT = auto()
    FRACTION = auto()
    ARITHMETIC = auto()


_NO_USAGE = _Usage(0)
_TYPE_USAGES = {int: _Usage.INTEGER, WholeFloat: _Usage.WHOLE_FLOAT, float: _Usage.FRACTION}


def unify_column_types(program: Program, tables: Sequence[TableFacts]) -> list[Facts]:
    """The facts of `tables`, with their whole numbers converted. `program` does not hold them."""
    columns = {
        (number, index): usage
        for number, (facts, _) in enumerate(tables)
        for index in range(facts.predicate[1])
        if (usage := _find_usage(map(itemgetter(index), facts.rows)))
    }
    results = [table.facts for table in tables]
    if not columns:
        return results
    classes = _ArgumentClasses()
    classes.add_program(program)
    roots = {(n, i): classes.find_root((results[n].predicate, i)) for n, i in columns}
    stored: dict[Hashable, _Usage] = defaultdict(lambda: _NO_USAGE)
    for column, usage in columns.items():
        stored[roots[column]] |= usage
    for (number, index), usage in columns.items():
        root = roots[number, index]
        written = classes.usages[root]
        if _Usage.ARITHMETIC not in written and index in tables[number].ambiguities:
            raise tables[number].ambiguities[index]
        target = _select_whole_type(written, stored[root])
        source = WholeFloat if target is int else int
        if target and _TYPE_USAGES[source] in usage:
            results[number] = _convert_argument(results[number], index, source, target)
    return results


def _select_whole_type(written: _Usage, stored: _Usage) -> type | None:
    """By what the program writes, else by what the tables store. None leaves each as it is."""
    if _Usage.WHOLE_FLOAT in written:
        return None if _Usage.INTEGER in written else WholeFloat
    usage = written | stored
    return int if _Usage.INTEGER in usage or _Usage.FRACTION not in usage else None


def _convert_argument(facts: Facts, index: int, source: type, target: type) -> Facts:
    # Past 2**53 a float is not exactly the integer that was stored in it.
    def convert(term: Term) -> Term:
        is_exact = isinstance(term, int | float) and type(term) is source and abs(term) <= 2**53
        return target(term) if is_exact else term

    columns = list(zip(*facts.rows, strict=True))
    columns[index] = tuple(map(convert, columns[index]))
    return facts._replace(rows=list(zip(*columns, strict=True)))


def _find_usage(terms: Iterable[Term]) -> _Usage:
    return _Usage(sum(_TYPE_USAGES.get(kind, _NO_USAGE).value for kind in set(map(type, terms))))


class _ArgumentClasses:
    """A union-find over (predicate, argument index) and (clause number, variable)."""

    def __init__(self) -> None:
        self.usages: dict[Hashable, _Usage] = defaultdict(lambda: _NO_USAGE)  # by root
        self._parents: dict[Hashable, Hashable] = {}

    def find_root(self, node: Hashable) -> Hashable:
        while (parent := self._parents.get(node, node)) != node:
            self._parents[node] = self._parents.get(parent, parent)
            node = parent
        return node

    def add_program(self, program: Program) -> None:
        for name, domain in program.domains.items():
            sample = domain[:1] if isinstance(domain, range) else domain
            self._add_usage(((name, 1), 0), _find_usage(sample))
        for predicate, relation in program.relations.items():
            self._add_usage((predicate, _VALUE), _find_usage(relation.values or ()))
            for index, name in enumerate(relation.domains or ()):
                self._merge((predicate, index), ((name, 1), 0))
        for facts in program.facts:
            for index in range(facts.predicate[1]):
                column = list(map(itemgetter(index), facts.rows))
                self._add_usage((facts.predicate, index), _find_usage(column))
                for term in column if tuple in map(type, column) else ():
                    self._add_term(0, (facts.predicate, index), term)
        for number, clause in enumerate(program.clauses):
            self._add_clause(number, clause)
        for number, query in enumerate(program.queries, len(program.clauses)):
            self._add_atom(number, query.atom, query.value)

    def _add_clause(self, number: int, clause: Clause) -> None:
        for atom, value, probability in clause.heads:
            self._add_atom(number, atom, value)
            if not isinstance(probability, Unknown):
                self._add_arithmetic(number, probability)
        for literal in iterate_leaves(clause.body):
            match literal:
                case Atom():
                    self._add_atom(number, literal, None)
                case ValueTest():
                    self._add_atom(number, literal.atom, literal.value)
                case Builtin("=" | "!=", (left, right)):
                    for variable, other in ((left, right), (right, left)):
                        if isinstance(variable, Variable):
                            self._add_term(number, (number, variable), other)
                case Builtin("is", (result, expression)):
                    self._add_arithmetic(number, result, expression)
                    if isinstance(result, Variable):
                        self._add_result(number, result, expression)
                case Builtin(name, arguments):
                    self._add_arithmetic(number, *arguments)
                    for variable in list_variables(*arguments) if name == "between" else ():
                        self._add_usage((number, variable), _Usage.INTEGER)

    def _add_result(self, number: int, result: Variable, expression: Term) -> None:
        """The result is a float if the expression makes one, and else of its operands' type."""
        terms = list(iterate_subterms(expression))
        functions = {term[0] for term in terms if isinstance(term, tuple)}
        if isinstance(expression, tuple) and expression[0] in _INTEGER_FUNCTIONS:
            self._add_usage((number, result), _Usage.INTEGER)
        elif functions & _FLOAT_FUNCTIONS or any(isinstance(term, float) for term in terms):
            self._add_usage((number, result), _Usage.WHOLE_FLOAT)
        else:
            for variable in list_variables(expression):
                self._merge((number, result), (number, variable))

    def _add_atom(self, number: int, atom: Atom, value: Term | None) -> None:
        for index, term in enumerate(atom.arguments):
            self._add_term(number, (atom.predicate, index), term)
        if value is not None:
            self._add_term(number, (atom.predicate, _VALUE), value)

    def _add_term(self, number: int, node: Hashable, term: Term) -> None:
        pending = [(node, term)]
        while pending:
            node, term = pending.pop()
            if isinstance(term, Variable):
                self._merge(node, (number, term))
            elif isinstance(term, tuple):  # Its arguments are classed like those of a predicate.
                pending += ((((term[0], len(term) - 1), i), a) for i, a in enumerate(term[1:]))
            elif usage := _TYPE_USAGES.get(type(term)):
                self._add_usage(node, usage)

    def _add_arithmetic(self, number: int, *expressions: Term) -> None:
        for variable in list_variables(*expressions):
            self._add_usage((number, variable), _Usage.ARITHMETIC)

    def _add_usage(self, node: Hashable, usage: _Usage) -> None:
        self.usages[self.find_root(node)] |= usage

    def _merge(self, first: Hashable, second: Hashable) -> None:
        first, second = self.find_root(first), self.find_root(second)
        if first != second:
            self._parents[second] = first
            self.usages[first] |= self.usages.pop(second, _NO_USAGE)
