"""Working out the queries and evidence that a ProbLog program gives by rules."""

from horn2bn.grounding.grounder import Goals, ground_program
from horn2bn.language.problog.goals import translate_atom, translate_observations
from horn2bn.language.problog.loading import EVIDENCE, QUERY
from horn2bn.language.program import HIDDEN, Atom, Clause, Program, Query, Relation
from horn2bn.language.rewriting import list_body_variables, substitute_terms
from horn2bn.language.terms import Term, Variable, fold_term, list_variables
from horn2bn.runtime.errors import InputError

_OPEN = f"{HIDDEN}open"  # the functor of a term that stands in for a variable of a query


def add_derived_goals(program: Program) -> Program:
    """As in ProbLog, a rule gives each instance whose body holds in some world."""
    rules = [c for c in program.clauses if c.heads[0].atom.predicate in (QUERY, EVIDENCE)]
    if not rules:
        return program
    others = [c for c in program.clauses if c.heads[0].atom.predicate not in (QUERY, EVIDENCE)]
    # Each rule's head gets its number, and then the truth value if it is evidence.
    asking = program._replace(
        clauses=(*others, *(_number_rule(rule, number) for number, rule in enumerate(rules))),
        relations={**program.relations, ("query", 2): Relation(), ("evidence", 3): Relation()},
    )
    anything = tuple(map(Variable, ("_1", "_2", "_3")))
    location = rules[0].location
    patterns = [
        Query(Atom("query", anything[:2], location)),
        Query(Atom("evidence", anything, location)),
    ]
    problem = ground_program(asking, Goals(patterns)).problem
    queries, evidence = list(program.queries), list(program.evidence)
    for node, _ in problem.queries:
        _, number, goal, *truth = problem.terms[node]
        atom = translate_atom(
            fold_term(goal, lambda leaf: leaf, _restore_variables), rules[number].location
        )
        if not truth:
            queries.append(Query(atom))
        elif list_variables(*atom.arguments):
            raise InputError("a rule for evidence must bind all its variables", atom.location)
        else:
            evidence += translate_observations(atom, truth[0])
    return program._replace(clauses=tuple(others), queries=tuple(queries), evidence=tuple(evidence))


def _number_rule(rule: Clause, number: int) -> Clause:
    head = rule.heads[0]
    unbound = set(list_variables(*head.atom.arguments)).difference(list_body_variables(rule.body))
    arguments = substitute_terms(head.atom.arguments, {v: (_OPEN, v.name) for v in unbound})
    atom = head.atom._replace(arguments=(number, *arguments))
    return rule._replace(heads=(head._replace(atom=atom),))


def _restore_variables(functor: str, parts: list[Term]) -> Term:
    return Variable(str(parts[0])) if functor == _OPEN else (functor, *parts)
