"""Writing a ground network as a .phc program that gives the same answers under the same names."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

from horn2bn.formats.writing.clauses import GroundProgram, Node, join_program_sections
from horn2bn.formats.writing.numbers import format_row
from horn2bn.formats.writing.output import Output, get_observed_value
from horn2bn.language.terms import format_source_name
from horn2bn.network.network import Problem


def write_phc(problem: Problem) -> Output:
    """The declarations, a clause for each cause or table row, the evidence and the queries."""
    program = GroundProgram(problem, format_source_name)
    writer = _Writer(problem, program)
    warnings = program.list_warnings()
    notes = [f"# {warning}" for warning in warnings]
    sections = (
        writer.format_declarations(),
        writer.format_clauses(),
        writer.format_evidence(),
        writer.format_queries(),
    )
    return Output(join_program_sections(notes, *sections), warnings)


class _Writer:
    def __init__(self, problem: Problem, program: GroundProgram) -> None:
        self._problem = problem
        self._network = problem.network
        self._program = program
        self._nodes = program.nodes
        self._spell_row = cache(format_row)

    def format_declarations(self) -> Iterator[str]:
        """Each many-valued relation, over domains that hold just the arguments in use."""
        relations: dict[tuple[str, int], list[int]] = {}
        for node, (predicate, arguments, _, values) in self._nodes.items():
            if values is not None:
                relations.setdefault((predicate, len(arguments)), []).append(node)
        domains: dict[tuple[str, ...], str] = {}
        for (predicate, _), nodes in relations.items():
            names = []
            for column in zip(*(self._nodes[node].arguments for node in nodes), strict=True):
                constants = tuple(dict.fromkeys(column))
                if constants not in domains:
                    domains[constants] = f"{self._program.prefix}domain{len(domains) + 1}"
                    yield f"domain {domains[constants]} = {_format_set(constants)}"
                names.append(domains[constants])
            signature = f"{predicate}({', '.join(names)})" if names else predicate
            yield f"relation {signature} in {_format_set(self._nodes[nodes[0]].values or ())}"
            if not self._is_table(nodes[0]):
                yield f"comb({predicate}): noisy-max"

    def _is_table(self, node: int) -> bool:
        """Whether the node is written under the `table` rule, where a row lists its first value."""
        return self._network.table_row[node] >= 0 and not self._nodes[node].arguments

    def format_clauses(self) -> Iterator[str]:
        for node, spelling in self._nodes.items():
            first = int(spelling.values is None or not self._is_table(node))
            written = False
            for row, tests, learned in self._program.format_clauses(node):
                if learned:
                    heads = {v: "?" * (v in learned) + repr(row[v]) for v in range(1, len(row))}
                else:
                    heads = self._spell_row(row, first)
                if heads:
                    written = True
                    body = [_format_test(self._nodes[tested], *bounds) for tested, *bounds in tests]
                    yield _format_clause(spelling, heads, body)
            if not written and spelling.values is None:
                yield f"{spelling.atom} : 0"

    def format_evidence(self) -> Iterator[str]:
        for index, finding in enumerate(self._problem.evidence):
            node = self._nodes[finding.node]
            if (value := get_observed_value(finding)) is not None:
                yield f"evidence {_format_event(node, value)}"
            elif set(finding.weights) <= {0, 1}:
                excluded = [value for value, weight in enumerate(finding.weights) if not weight]
                yield from (
                    f"evidence {_format_event(node, value, holds=False)}" for value in excluded
                )
            else:
                child, probabilities = self._program.witness(index)
                for value, probability in enumerate(probabilities):
                    yield f"{child} <- {_format_event(node, value)} : {probability!r}"
                yield f"evidence {child}"

    def format_queries(self) -> Iterator[str]:
        for node, queries in groupby(self._problem.queries, key=lambda query: query[0]):
            spelling, values = self._nodes[node], [value for _, value in queries]
            if spelling.values is None or values == list(range(len(spelling.values))):
                yield f"query {spelling.atom}"
            else:
                yield from (f"query {_format_event(spelling, value)}" for value in values)


def _format_set(items: Iterable[str]) -> str:
    return f"{{{', '.join(items)}}}"


def _format_event(node: Node, value: int, holds: bool = True) -> str:
    if node.values is None:
        return node.atom if bool(value) == holds else f"not {node.atom}"
    return f"{node.atom} {'=' if holds else '!='} {node.values[value]}"


def _format_test(node: Node, low: int, high: int, inside: int) -> str:
    atom, values = node.atom, node.values
    if values is None or low == high:
        return _format_event(node, low, holds=bool(inside))
    if high == len(values) - 1:
        return f"{atom} {'>=' if inside else '<'} {values[low]}"
    if inside:
        return f"{atom} >= {values[low]}, {atom} <= {values[high]}"
    return f"({atom} < {values[low]} ; {atom} > {values[high]})"


def _format_clause(node: Node, heads: dict[int, str], body: Sequence[str]) -> str:
    if node.values is None or len(heads) == 1:
        text = _format_event(node, next(iter(heads)))
    else:
        text = f"{node.atom} = {_format_set(node.values[value] for value in heads)}"
    if body:
        text += f" <- {', '.join(body)}"
    numbers = ", ".join(heads.values())
    return text if numbers == "1" else f"{text} : {numbers}"
