"""Clauses to rules. Disjunctions, negated conjunctions and exclusive heads become helpers."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, islice

from horn2bn.grounding.rows import Outcome, ProbabilityRowCache, Rows
from horn2bn.grounding.rules import (
    MAX_UNINDEXED_RULE_COUNT,
    NO_CAUSE,
    Call,
    Comparison,
    Gather,
    Goal,
    Member,
    Procedure,
    Rule,
    get_output_arguments,
    stratify_procedures,
)
from horn2bn.grounding.values import Compounds, Domain, GroundingError, Values
from horn2bn.language.program import (
    HIDDEN,
    Atom,
    Body,
    Builtin,
    Clause,
    FindAll,
    Head,
    Not,
    Or,
    Predicate,
    Program,
    Unknown,
    ValueTest,
)
from horn2bn.language.rewriting import list_body_variables
from horn2bn.language.terms import Term, Variable, list_variables
from horn2bn.runtime.errors import SourceLocation


def translate_program(
    program: Program, opened: Sequence[Atom], rows: Rows, compounds: Compounds
) -> dict[Predicate, Procedure]:
    """The procedure of each predicate. Helpers are reached through their rules."""
    translator = _Translator(program, rows, compounds)
    for atom in opened:
        procedure = translator.named[atom.predicate]
        procedure.rules.append(Rule(atom.arguments, (), NO_CAUSE, atom.location))
        procedure.certain = False
    for clause in program.clauses:
        try:
            translator.add_clause(clause)
        except GroundingError as fault:
            raise fault.attach_location(clause.location) from None
    translator.finish()
    return translator.named


class _Translator:
    def __init__(self, program: Program, rows: Rows, compounds: Compounds) -> None:
        self._is_problog = program.is_problog
        self._rows = rows
        self._compounds = compounds
        self._domains = {name: self._get_domain(terms) for name, terms in program.domains.items()}
        self._helpers: list[Procedure] = []
        self._ground_helpers: dict[Hashable, Procedure] = {}
        self._serial = count()
        self._ordered = False  # of the clause being added
        self.named: dict[Predicate, Procedure] = {}
        for (name, arity), relation in program.relations.items():
            shown = "" if name.startswith(HIDDEN) else name
            procedure = self.named[name, arity] = Procedure(shown, arity, relation.rule)
            procedure.certain = relation.rule == "noisy-or"
            if relation.domains is not None:
                procedure.domains = [self._domains[domain] for domain in relation.domains]
            if relation.values is not None:
                procedure.values = self._get_domain(relation.values)
                procedure.size = len(relation.values)
        for name, domain in self._domains.items():
            anything = (Variable(name),)
            location = SourceLocation(program.sources[0], 1)
            self.named.setdefault((name, 1), Procedure(name, 1)).rules.append(
                Rule(anything, (Member(domain, anything),), rows.get_certain_row(), location)
            )
        for facts in program.facts:
            procedure = self.named[facts.predicate]
            procedure.facts.append(facts)
            try:
                procedure.tuples += compounds.intern_rows(facts.rows)
            except GroundingError as fault:
                raise fault.attach_location(SourceLocation(facts.source, facts.lines[0])) from None
            procedure.certain &= facts.probabilities is None

    def _get_domain(self, terms: Sequence[Term]) -> Domain:
        return Domain(
            terms if isinstance(terms, range) else self._compounds.intern_terms(tuple(terms))
        )

    def add_clause(self, clause: Clause) -> None:
        heads, location = clause.heads, clause.location
        self._ordered = clause.ordered
        owner = self.named[heads[0].atom.predicate]
        in_heads = list_variables(*(term for head in heads for term in _list_head_terms(head)))
        body = self._translate_body(clause.body, set(in_heads), owner)
        bindable = list_variables(*(term for goal in body for term in get_output_arguments(goal)))
        for head in heads:
            values = self.named[head.atom.predicate].values
            if values and type(head.value) is Variable and head.value not in bindable:
                body.append(Member(values, (head.value,)))
        if len(heads) == 1 or (owner.values and len({head.atom[:2] for head in heads}) == 1):
            self._add_rule(heads, body, location)
            return
        body += [
            member
            for head in heads
            for member in self._add_domain_tests(head.atom)
            if not set(list_variables(*member.arguments)) <= set(bindable)
        ]
        instance = list_variables(*in_heads, *(term for goal in body for term in goal.arguments))
        choice, arguments = self._add_helper(instance, owner, "choice", len(heads) + 1)
        outcomes = [Outcome(value, head.probability) for value, head in enumerate(heads, 1)]
        row = self._create_row_source(choice, outcomes, location)
        choice.rules.append(Rule(arguments, tuple(body), row, location, self._ordered))
        choice.certain = False
        for value, head in enumerate(heads, 1):
            self._add_rule(
                [head._replace(probability=1)], [Call(choice, arguments, value)], location
            )

    def _add_rule(self, heads: Sequence[Head], body: list[Goal], location: SourceLocation) -> None:
        """A rule for heads that are all on one atom."""
        atom = heads[0].atom
        procedure = self.named[atom.predicate]
        outcomes = [Outcome(1 if h.value is None else h.value, h.probability) for h in heads]
        row = self._create_row_source(procedure, outcomes, location)
        procedure.certain &= isinstance(row, int) and self._rows.support[row] == 0b10
        procedure.rules.append(
            Rule(
                atom.arguments, (*body, *self._add_domain_tests(atom)), row, location, self._ordered
            )
        )

    def _create_row_source(
        self, procedure: Procedure, outcomes: list[Outcome], location: SourceLocation
    ) -> int | ProbabilityRowCache:
        weigher = ProbabilityRowCache(
            self._rows,
            self._compounds,
            outcomes,
            procedure.size,
            procedure.values,
            procedure.combination == "table",
            location,
            self._is_problog,
        )
        return weigher if weigher.variables else weigher.compute_row(())

    def _add_domain_tests(self, atom: Atom) -> list[Member]:
        domains = self.named[atom.predicate].domains or ()
        return [Member(d, (term,)) for d, term in zip(domains, atom.arguments, strict=False)]

    def _translate_body(self, body: Body, outside: set[Variable], owner: Procedure) -> list[Goal]:
        """The goals of a conjunction, whose variables in `outside` are also used beyond it."""
        goals: list[Goal] = []
        for position, literal in enumerate(body):
            if isinstance(literal, Builtin):
                goals.append(literal)
            elif isinstance(literal, ValueTest):
                goals += self._translate_value_test(literal)
            elif isinstance(literal, Atom):
                goals.append(self._translate_atom(literal))
            elif isinstance(literal, Not) and (atom := _get_single_atom(literal)):
                goals.append(Call(self.named[atom.predicate], atom.arguments, 0))
            else:
                others = list_body_variables(body[:position] + body[position + 1 :])
                if isinstance(literal, FindAll):
                    goals.append(self._translate_findall(literal, outside.union(others)))
                else:
                    goals.append(self._translate_nested(literal, outside.union(others), owner))
        return goals

    def _translate_atom(self, atom: Atom) -> Goal:
        procedure = self.named[atom.predicate]
        if procedure.arity == 1 and atom.name in self._domains and procedure.certain:
            return Member(self._domains[atom.name], (atom.arguments[0],))
        return Call(procedure, atom.arguments)

    def _translate_value_test(self, test: ValueTest) -> Iterator[Goal]:
        procedure = self.named[test.atom.predicate]
        yield from self._add_domain_tests(test.atom)
        if test.operator == "=" and procedure.values:
            yield Member(procedure.values, (test.value,))
        yield Comparison(procedure, (*test.atom.arguments, test.value), test.operator)

    def _translate_nested(
        self, literal: Not | Or, outside: set[Variable], owner: Procedure
    ) -> Call:
        """A call of a helper, whose other variables mean "there is some"."""
        if isinstance(literal, Not):
            branches: Sequence[Body] = [literal.body]
            shared = {v for v in list_body_variables(literal.body) if not _is_anonymous(v)}
        else:
            branches = literal.branches
            shared = set.intersection(*(set(list_body_variables(branch)) for branch in branches))
        parameters = [v for v in list_body_variables((literal,)) if v in shared or v in outside]
        helper, arguments = self._add_helper(parameters, owner, "noisy-or", 2)
        row = self._rows.add_row((0.0, 1.0), literal.location)
        for branch in branches:
            body = self._translate_body(branch, set(parameters), owner)
            helper.rules.append(Rule(arguments, tuple(body), row, literal.location, self._ordered))
        return Call(helper, arguments, int(isinstance(literal, Or)))

    def _translate_findall(self, literal: FindAll, outside: set[Variable]) -> Gather:
        """The items come from a helper, called with the variables that are bound outside."""
        inside = list_variables(literal.template, *list_body_variables(literal.body))
        parameters = [v for v in inside if v in outside or v in list_variables(literal.result)]
        arguments = (*parameters, literal.template, literal.proof)
        helper = Procedure("", len(arguments))
        self._helpers.append(helper)
        body = self._translate_body(literal.body, set(list_variables(*arguments)), helper)
        helper.rules.append(
            Rule(arguments, tuple(body), self._rows.get_certain_row(), literal.location, True)
        )
        return Gather(helper, (*parameters, literal.result), literal.distinct)

    def _add_helper(
        self, parameters: Sequence[Variable], owner: Procedure, combination: str, size: int
    ) -> tuple[Procedure, tuple[Term, ...]]:
        """A new helper atom. Ground choices share a procedure, so that they can share an index."""
        if parameters or combination != "choice":
            self._helpers.append(Procedure("", len(parameters), combination, size))
            return self._helpers[-1], tuple(parameters)
        if (owner, size) not in self._ground_helpers:
            self._helpers.append(Procedure("", 1, combination, size))
            self._ground_helpers[owner, size] = self._helpers[-1]
        return self._ground_helpers[owner, size], (next(self._serial),)

    def finish(self) -> None:
        for procedure in [*self.named.values(), *self._helpers]:
            self._index_ground_rules(procedure)
            if procedure.facts and (procedure.rules or procedure.combination != "noisy-or"):
                self._move_facts_to_rule(procedure)
        stratify_procedures([*self.named.values(), *self._helpers])

    def _move_facts_to_rule(self, procedure: Procedure) -> None:
        rows = [row for facts in procedure.facts for row in self._rows.add_facts(facts)]
        tuples = [(*values, row) for values, row in zip(procedure.tuples, rows, strict=True)]
        location = SourceLocation(
            procedure.facts[0].source, next(iter(procedure.facts[0].lines), 1)
        )
        procedure.rules.insert(0, self._create_rule_over(tuples, procedure.arity, (), location))
        procedure.facts, procedure.tuples = [], []

    def _index_ground_rules(self, procedure: Procedure) -> None:
        """Replace ground rules that differ only in constants by one rule over a table of those.

        A ground program has a great many of them, and planning and compiling each is slow.
        """
        if len(procedure.rules) <= MAX_UNINDEXED_RULE_COUNT:
            return
        alike: dict[Hashable, list[Rule]] = defaultdict(list)
        for number, rule in enumerate(procedure.rules):
            ground = isinstance(rule.row, int) and not list_variables(*_list_rule_terms(rule))
            if ground and not any(isinstance(goal, Builtin | Gather) for goal in rule.body):
                alike[tuple((goal[0], *goal[2:]) for goal in rule.body)].append(rule)
            else:
                alike[number].append(rule)
        procedure.rules = []
        for rules in alike.values():
            if len(rules) > MAX_UNINDEXED_RULE_COUNT:
                tuples = [
                    (*self._compounds.intern_terms(_list_rule_terms(r)), r.row) for r in rules
                ]
                rules = [
                    self._create_rule_over(
                        tuples, procedure.arity, rules[0].body, rules[0].location
                    )
                ]
            procedure.rules += rules

    def _create_rule_over(
        self, tuples: list[Values], arity: int, body: Sequence[Goal], location: SourceLocation
    ) -> Rule:
        """A rule whose instances are the tuples: head arguments, body arguments, then the row."""
        width = arity + sum(len(goal.arguments) for goal in body) + 1
        columns = tuple(Variable(f"_{column}") for column in range(width))
        table = Procedure("", width, tuples=tuples)
        self._helpers.append(table)
        unused = iter(columns[arity:])
        goals = [
            goal._replace(arguments=tuple(islice(unused, len(goal.arguments))))  # type: ignore[arg-type]
            for goal in body
        ]
        return Rule(columns[:arity], (Call(table, columns), *goals), columns[-1], location)


def _list_rule_terms(rule: Rule) -> tuple[Term, ...]:
    return (*rule.arguments, *(term for goal in rule.body for term in goal.arguments))


def _list_head_terms(head: Head) -> list[Term]:
    terms = [*head.atom.arguments, head.value, head.probability]
    return [term for term in terms if term is not None and not isinstance(term, Unknown)]


def _is_anonymous(variable: Variable) -> bool:
    return variable.name.startswith("_")


def _get_single_atom(negation: Not) -> Atom | None:
    """The atom under `not`, if that is all there is and it has no `_`."""
    atom, *rest = negation.body
    if (
        rest
        or not isinstance(atom, Atom)
        or any(map(_is_anonymous, list_variables(*atom.arguments)))
    ):
        return None
    return atom
