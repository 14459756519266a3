"""From the .phc sources of a program to the checked Program."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from horn2bn.language import lint as mistakes
from horn2bn.language.checks import check_observation, check_program, list_repeated_fact_warnings
from horn2bn.language.clauses import Translator
from horn2bn.language.constants import ParseCache, name_of
from horn2bn.language.declarations import Declarations
from horn2bn.language.goals import parse_plain_goal, translate_observation
from horn2bn.language.program import (
    Clause,
    Facts,
    FactsLine,
    Observation,
    Predicate,
    Program,
    Query,
    Unknown,
)
from horn2bn.language.scanning import Scan, parse_plain_constant
from horn2bn.language.syntax import (
    Branch,
    get_children,
    get_node_kind,
    get_start_location,
    limit_recursion,
)
from horn2bn.language.tables import TableFacts, Tables
from horn2bn.language.terms import Term, list_variables
from horn2bn.language.vocabulary import Names, iterate_body_atoms
from horn2bn.runtime.errors import InputError, Source, SourceLocation, suggest_name
from horn2bn.runtime.progress import report_progress
lazy from horn2bn.language.column_types import unify_column_types


def load_program(sources: Sequence[Source], tables: Tables) -> Program:
    report_progress("reading the program")
    with limit_recursion():
        scans = [Scan(source) for source in sources]
        declared = Declarations((scan.source, tree) for scan in scans for tree in scan.trees)
        draft = _Draft(declared)
        for scan in scans:
            draft.add_source(scan)
        stored = list(draft.read_tables(tables))
        facts = (*draft.facts, *(table.facts for table in stored))
        heads = [head.atom.predicate for clause in draft.clauses for head in clause.heads]
        program = Program(
            clauses=tuple(draft.clauses),
            facts=tuple(draft.facts),
            domains=declared.domains,
            relations=declared.build_relations([*heads, *(group.predicate for group in facts)]),
            queries=tuple(draft.queries),
            evidence=(),
            unknowns=tuple(draft.unknowns),
            sources=tuple(sources),
            warnings=(),
            facts_lines=tuple(draft.facts_lines),
        )
        table_facts = unify_column_types(program, stored) if stored else []
        program = program._replace(
            facts=(*draft.facts, *table_facts),
            supplied_facts=tuple(f for f in table_facts if f.predicate[0] in tables.supplied),
        )
        program = program._replace(names=Names(program))

        every_variable = draft.clause_variables + draft.query_variables
        mistakes.check_table_names(every_variable, table_facts)
        mistakes.check_singletons(draft.clause_variables, program)
        check_program(program)
        # Which names are constants in evidence depends on all the rest.
        evidence = [line for scan in scans for line in _read_evidence(scan, program)]
        interventions = [
            translate_observation(node, scan.source, program)
            for scan in scans
            for tree in scan.trees
            if tree.data == "do"
            for node in tree.children
        ]
        conjunctions = [
            tuple(translate_observation(node, source, program) for node in tree.children)
            for source, tree in draft.conjunctions
        ]
        program = program._replace(
            evidence=tuple(evidence),
            interventions=tuple(interventions),
            conjunctions=tuple(conjunctions),
        )
        mistakes.check_definitions(program, declared.relations)
        similar = [
            *mistakes.list_variable_warnings(every_variable, program),
            *mistakes.list_similar_cell_warnings(table_facts, program),
        ]
        return program._replace(
            warnings=(*draft.warnings, *list_repeated_fact_warnings(program), *similar)
        )


class _Draft:
    """The clauses, facts and queries of the sources added so far, not yet checked."""

    def __init__(self, declared: Declarations) -> None:
        self.clauses: list[Clause] = []
        self.facts: list[Facts] = []
        self.queries: list[Query] = []
        self.conjunctions: list[tuple[Source, Branch]] = []
        self.unknowns: list[Unknown] = []
        self.warnings: list[str] = []
        self.clause_variables: list[mistakes.Occurrences] = []
        self.query_variables: list[mistakes.Occurrences] = []
        self._declared = declared
        self._lists: dict[tuple[Term, ...], Term] = {}
        self.facts_lines: list[FactsLine] = []
        self._constants = ParseCache(lambda cell: parse_plain_constant(cell, declared.constants))

    def add_source(self, scan: Scan) -> None:
        source = scan.source
        facts = list(scan.list_facts(self._constants))
        queries = []
        for line, column, text in scan.goals["query"]:
            plain = parse_plain_goal(
                text, self._constants.__getitem__, SourceLocation(source, line, column)
            )
            if plain and plain.holds:
                queries.append(Query(plain.atom, plain.value))
            else:
                scan.trees += scan.parse_line(line)
        for tree in sorted(scan.trees, key=lambda tree: get_start_location(tree, source)[1:]):
            translator = Translator(
                source, self._declared.constants, self._declared.relations, self._lists
            )
            if tree.data == "clause":
                clause = translator.translate_clause(tree, self.unknowns)
                self.clause_variables.append(translator.variables)
                if fact := _as_fact(clause):
                    facts.append(fact)
                else:
                    self.clauses.append(clause)
            elif tree.data == "query" and _is_conjunction(tree):
                self.conjunctions.append((source, tree))
            elif tree.data == "query":
                queries.append(translator.translate_query(tree.children[0]))
                self.query_variables.append(translator.variables)
            elif tree.data == "facts":
                self.facts_lines.append(_parse_facts_line(tree, source))
        self.facts += _merge_facts(facts)
        self.queries += sorted(queries, key=lambda query: query.atom.location[1:])

    def read_tables(self, tables: Tables) -> Iterator[TableFacts]:
        replaced = set()
        for line in self.facts_lines:
            if line.name in tables.supplied:
                # One table takes the place of all the files, and must not count once for each.
                if (key := (line.name, line.columns, line.probability)) in replaced:
                    continue
                replaced.add(key)
            yield tables.read(line)
        announced = {line.name for line in self.facts_lines}
        for name in tables.supplied:
            if name not in announced:
                predicate = self._find_supplied_predicate(name)
                relation = self._declared.relations.get(predicate)
                facts, warnings = tables.read_unannounced(
                    predicate, relation.domains if relation else None
                )
                self.warnings += warnings
                yield facts

    def _find_supplied_predicate(self, name: str) -> Predicate:
        known = {*self._declared.relations, *(facts.predicate for facts in self.facts)}
        known.update((line.name, len(line.columns)) for line in self.facts_lines)
        known.update(query.atom.predicate for query in self.queries)
        for clause in self.clauses:
            known.update(head.atom.predicate for head in clause.heads)
            known.update(atom.predicate for atom in iterate_body_atoms(clause.body))
        matching = [predicate for predicate in known if predicate[0] == name]
        if not matching:
            nearest = suggest_name(str(name), sorted(predicate[0] for predicate in known))
            raise InputError(f"facts are given for {name}, which the program never uses.{nearest}")
        if len(matching) > 1:
            raise InputError(
                f"facts are given for {name}, which the program uses with different numbers of "
                f"arguments; correct that, or name the columns in a line `facts {name}(...)`"
            )
        return matching[0]


def _read_evidence(scan: Scan, program: Program) -> list[Observation]:
    source = scan.source
    constant = ParseCache(lambda cell: parse_plain_constant(cell, program.names)).__getitem__
    trees = [tree for tree in scan.trees if tree.data == "evidence"]
    evidence = []
    for line, column, text in scan.goals["evidence"]:
        if observation := parse_plain_goal(text, constant, SourceLocation(source, line, column)):
            check_observation(observation, program)
            evidence.append(observation)
        else:
            trees += scan.parse_line(line)
    if trees:
        nodes = (node for tree in trees for node in tree.children)
        evidence += [translate_observation(node, source, program) for node in nodes]
        evidence.sort(key=lambda observation: observation.atom.location[1:])
    return evidence


def _parse_facts_line(tree: Branch, source: Source) -> FactsLine:
    name, columns, probability, path = get_children(tree)
    last_token = path or probability or columns.children[-1]
    return FactsLine(
        name_of(name),
        tuple(map(name_of, columns.children)),
        None if probability is None else name_of(probability),
        # A backslash in a path is no escape.
        None if path is None else str(path) if path.isidentifier() else path[1:-1],
        get_start_location(tree, source),
        get_start_location(last_token, source),
        len(last_token),
    )


def _as_fact(clause: Clause) -> Facts | None:
    """The clause as a fact, unless it has variables or a float cannot stand for its probability."""
    atom, value, probability = clause.heads[0]
    if len(clause.heads) > 1 or clause.body or value is not None:
        return None
    if not isinstance(probability, int | float) or list_variables(*atom.arguments):
        return None
    probabilities = None if probability == 1 else [float(probability)]
    source, line, _ = clause.location
    return Facts(atom.predicate, [atom.arguments], probabilities, source, [line])


def _merge_facts(groups: Iterable[Facts]) -> Iterator[Facts]:
    """One source's facts as one group for each predicate and kind, in the order of their lines."""
    alike: dict[tuple[Predicate, bool], list[Facts]] = defaultdict(list)
    for facts in groups:
        alike[facts.predicate, facts.probabilities is None].append(facts)
    for (predicate, certain), parts in sorted(
        alike.items(), key=lambda item: (min(facts.lines[0] for facts in item[1]), item[0])
    ):
        if len(parts) == 1:
            yield parts[0]
            continue
        entries = [
            entry
            for facts in parts
            for entry in zip(
                facts.lines, facts.rows, facts.probabilities or [1.0] * len(facts.rows), strict=True
            )
        ]
        lines, rows, probabilities = map(
            list, zip(*sorted(entries, key=itemgetter(0)), strict=True)
        )
        yield Facts(predicate, rows, None if certain else probabilities, parts[0].source, lines)


def _is_conjunction(query: Branch) -> bool:
    """Whether a `query` statement asks for more than an atom or one of its values."""
    first, *others = query.children
    return bool(others) or get_node_kind(first) == "negation" or "!=" in get_children(first)
