"""Writing a ground network as a ProbLog program. A many-valued atom's value is one more argument.

ProbLog takes a probability within about 1e-9 of 0 or 1 to be 0 or 1, so a row that holds one is
written as several coins, each far from both.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, pairwise

from horn2bn.formats.writing.clauses import (
    QUOTED,
    Clause,
    GroundProgram,
    Node,
    format_atom,
    join_program_sections,
)
from horn2bn.formats.writing.numbers import format_row
from horn2bn.formats.writing.output import Output, abridge_items, get_observed_value
from horn2bn.language.terms import quote_name
from horn2bn.network.network import Problem

_SMALLEST = 1e-8  # the least probability that is written as one number
_FACTOR = 1e-7  # above that, so that what is left of a rarer one stays far from 1
_BARE = re.compile(r"(?!(?:as|div|is|mod|not|rdiv|rem|xor)\Z)[a-z][A-Za-z0-9_]*|\[\]")
# The predicates that ProbLog keeps for itself, by their numbers of arguments.
_RESERVED = {
    (0,): "dbg_printdb fail false nl notrace print_state reset_state trace true",
    (1,): "atom atomic callable check_state cmd_args compound condition consult dbreference float "
    "ground integer is_list nonvar not number once possible primitive probabilityX rational seq "
    "set_state simple unknown var",
    (2,): "_consult atom_number create_scope find_scope forall is length module nocache sort "
    "subsumes_chk subsumes_term succ varnumbers",
    (3,): "all all_or_none arg between compare findall functor plus sample_uniform1",
    (1, 2): "evidence query use_module",
    (2, 3): "_use_module clause numbervars",
    range(1, 11): "call call_in_scope call_nc debugprint error subquery subquery_in_scope "
    "try_call write writeln writenl",
}
_RESERVED_SIGNATURES = {
    (name, arity)
    for arities, names in _RESERVED.items()
    for name in names.split()
    for arity in arities
}


def write_problog(problem: Problem) -> Output:
    program = GroundProgram(problem, _format_name)
    atoms = _Atoms(program.nodes)
    writer = _Writer(problem, program, atoms.of_node)
    warnings = program.list_warnings()
    notes = [f"% {note}" for note in [*warnings, *atoms.changes]]
    if atoms.changes:
        warnings.append(f"ProbLog cannot use some names: {abridge_items(list(atoms.changes))}")
    text = join_program_sections(
        notes, writer.format_clauses(), writer.format_evidence(), writer.format_queries()
    )
    return Output(text, warnings)


def _format_name(name: str) -> str:
    return name if _BARE.fullmatch(name) else quote_name(name)


class _Atoms:
    """The literal that says that a node has a value, under names that ProbLog accepts."""

    def __init__(self, nodes: dict[int, Node]) -> None:
        self.changes: dict[str, None] = {}
        # Two-valued relations come first, and so keep their names in a clash.
        relations = sorted(
            {(n.values is not None, n.predicate, len(n.arguments)) for n in nodes.values()}
        )
        in_use = {predicate for _, predicate, _ in relations}
        taken = set(_RESERVED_SIGNATURES)
        self._predicates = {}
        for has_values, predicate, arity in relations:
            name = predicate
            is_symbol = not re.search(r"\w", name)  # It may be an operator.
            if is_symbol or (name.strip("'"), arity + has_values) in taken:
                while name in in_use:
                    name = f"{name[:-1]}_'" if name.endswith("'") else _format_name(f"{name}_")
                in_use.add(name)
                self.changes[f"{predicate}/{arity} is written {name}"] = None
            taken.add((name.strip("'"), arity + has_values))
            self._predicates[has_values, predicate, arity] = name
        self.of_node = {node: self._format_literals(spelling) for node, spelling in nodes.items()}

    def _format_literals(self, node: Node) -> list[str]:
        name = self._predicates[node.values is not None, node.predicate, len(node.arguments)]
        if node.values is None:
            atom = self._format_value_atom(name, node.arguments)
            return [_negate_literal(atom), atom]
        return [self._format_value_atom(name, [*node.arguments, value]) for value in node.values]

    def _format_value_atom(self, name: str, arguments: Sequence[str]) -> str:
        atom = format_atom(name, arguments)
        return QUOTED.sub(self._is_closable, atom) if "\\" in atom else atom

    def _is_closable(self, quoted: re.Match[str]) -> str:
        """ProbLog misses a closing quote that follows a backslash. This change is one to one."""
        if not quoted[0][:-1].rstrip("_").endswith("\\"):
            return quoted[0]
        name = f"{quoted[0][:-1]}_'"
        self.changes[f"{quoted[0]} is written {name}"] = None
        return name


class _Writer:
    def __init__(
        self, problem: Problem, program: GroundProgram, literals: dict[int, list[str]]
    ) -> None:
        self._problem = problem
        self._program = program
        self._literals = literals
        self._coins = (f"{program.prefix}coin{number}" for number in count(1))
        self._spell_row = cache(format_row)

    def format_clauses(self) -> Iterator[str]:
        network = self._problem.network
        for node, literals in self._literals.items():
            clauses = list(self._program.format_clauses(node))
            if self._program.nodes[node].values is None:
                yield from list(self._fire(clauses, literals, 1)) or [f"0::{literals[1]}."]
            elif network.table_row[node] >= 0:
                yield from self._fire(clauses, literals, 0)
            elif len(clauses) < 2 or len(literals) < 3:
                yield from self._fire(clauses, literals, 1)
                yield _format_rule(literals[0], [_negate_literal(atom) for atom in literals[1:]])
            else:
                yield from self._highest(node, clauses)

    def _highest(self, node: int, clauses: list[Clause]) -> Iterator[str]:
        """Causes fire helpers that say "at least this value"; the node has the highest."""
        literals = self._literals[node]
        reaches = [f"{self._program.prefix}reaches{node}({v})" for v in range(len(literals))]
        yield from self._fire(clauses, reaches, 1)
        yield _format_rule(literals[0], [_negate_literal(reaches[1])])
        for value, (this, higher) in enumerate(pairwise(reaches[1:]), start=1):
            yield _format_rule(this, [higher])
            yield _format_rule(literals[value], [this, _negate_literal(higher)])
        yield _format_rule(literals[-1], reaches[-1:])

    def _fire(self, clauses: list[Clause], heads: list[str], first: int) -> Iterator[str]:
        """Each clause makes one head true; or none, if it draws a value below `first`."""
        for row, tests, learned in clauses:
            body = [self._format_test(*test) for test in tests]
            if learned:
                numbers = {
                    v: f"t({p!r})" if v in learned else repr(p) for v, p in enumerate(row) if v
                }
            elif any(0 < probability < _SMALLEST for probability in row):
                yield from self._fire_by_coins(row, heads, first, body)
                continue
            else:
                numbers = self._spell_row(row, first)
            if numbers:
                choice = "; ".join(
                    f"{_format_probability_label(p)}{heads[value]}" for value, p in numbers.items()
                )
                if len(set(learned) - {0}) > 1:  # ProbLog would leave nothing for no head.
                    choice += f"; t({row[0]!r})::{next(self._coins)}"
                yield _format_rule(choice, body)

    def _fire_by_coins(
        self, row: Sequence[float], heads: list[str], first: int, body: list[str]
    ) -> Iterator[str]:
        """Each value is drawn if no rarer one was. Rarest first, no coin is likelier than 1/2."""
        *rarer, likeliest = sorted((v for v, p in enumerate(row) if p), key=row.__getitem__)
        left = 1.0
        missed: list[str] = []
        for value in rarer:
            coin = next(self._coins)
            yield from self._format_rare_fact(coin, row[value] / left)
            if value >= first:
                yield _format_rule(heads[value], [*body, *missed, coin])
            left -= row[value]
            missed.append(_negate_literal(coin))
        if likeliest >= first:
            yield _format_rule(heads[likeliest], [*body, *missed])

    def _format_rare_fact(self, atom: str, probability: float) -> Iterator[str]:
        factors = []
        while probability < _SMALLEST:
            factors.append(next(self._coins))
            yield f"{_FACTOR!r}::{factors[-1]}."
            probability /= _FACTOR
        yield _format_rule(f"{probability!r}::{atom}", factors)

    def _format_test(self, node: int, low: int, high: int, inside: int) -> str:
        literals = self._literals[node][low : high + 1]
        if not inside:
            return ", ".join(map(_negate_literal, literals))
        return literals[0] if low == high else f"({'; '.join(literals)})"

    def format_evidence(self) -> Iterator[str]:
        for index, finding in enumerate(self._problem.evidence):
            node = finding.node
            if (value := get_observed_value(finding)) is not None:
                literal = self._literals[node][value]
                atom = literal.removeprefix("\\+")
                yield f"evidence({atom}, {'true' if atom == literal else 'false'})."
            else:
                child, probabilities = self._program.witness(index)
                clauses = [
                    Clause((1 - probability, probability), [(node, value, value, 1)], ())
                    for value, probability in enumerate(probabilities)
                ]
                yield from list(self._fire(clauses, ["", child], 1)) or [f"0::{child}."]
                yield f"evidence({child}, true)."

    def format_queries(self) -> Iterator[str]:
        return (f"query({self._literals[node][value]})." for node, value in self._problem.queries)


def _negate_literal(literal: str) -> str:
    return literal[2:] if literal.startswith("\\+") else f"\\+{literal}"


def _format_probability_label(probability: str) -> str:
    if probability == "1":
        return ""
    return f"({probability})::" if " " in probability else f"{probability}::"


def _format_rule(head: str, body: Sequence[str]) -> str:
    return f"{head} :- {', '.join(body)}." if body else f"{head}."
