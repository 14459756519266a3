"""InferenceRequest to Problem: finding the nodes, and adding what the request needs to them."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import partial

from horn2bn.formats.literals import format_evidence
from horn2bn.grounding.grounder import Goals, ground_program
from horn2bn.language.program import Atom, Program, Query, Relation
from horn2bn.network.counterfactuals import build_twin_network
from horn2bn.network.editor import NetworkEditor, create_finding_tests, replace_distributions
from horn2bn.network.network import EvidenceFactor, Network, Problem
from horn2bn.runtime.errors import InputError
from horn2bn.tasks.request import InferenceRequest, WeightedAtom

type Resolved = tuple[Problem, Callable[[Atom], int]]  # and the node of each literal's atom


class GroundingMode(Enum):
    """Only in ANSWER does a conjunction get a node, and a counterfactual copy keep its atom's name.
    DISPLAY derives a closure as it was written. EXPORT_ALL adds every uncertain atom."""

    ANSWER, DISPLAY, EXPORT, EXPORT_ALL = range(4)


def build_problem(
    subject: Program | Problem, request: InferenceRequest, mode: GroundingMode
) -> Problem:
    if mode is not GroundingMode.ANSWER:
        conjuncts = (Query(atom) for literals in request.conjunctions for atom, _ in literals)
        request = request.replace_queries([*request.queries, *conjuncts])
    if isinstance(subject, Program):
        problem, get_node = _ground_request(subject, request, mode)
    else:
        problem, get_node = _select_nodes(subject, request)

    def resolve_literals(literals: Iterable[WeightedAtom]) -> list[EvidenceFactor]:
        return [EvidenceFactor(get_node(atom), weights) for atom, weights in literals]

    problem = problem._replace(evidence=[*problem.evidence, *resolve_literals(request.evidence)])
    if request.conjunctions:
        problem = _add_conjunctions(problem, map(resolve_literals, request.conjunctions))
    if do := _collect_assignments(problem.network, resolve_literals(request.do), "do"):
        problem = replace_distributions(problem, do)
        findings = [*problem.evidence, *map(EvidenceFactor._make, do.items())]
        problem = problem._replace(evidence=findings, intervened=set(do))
    if had := _collect_assignments(problem.network, resolve_literals(request.had), "had"):
        values = {node: weights.index(1) for node, weights in had.items()}
        get_rule = partial(_get_combination_rule, subject, problem)
        problem = build_twin_network(
            problem, values, get_rule, renamed=mode is not GroundingMode.ANSWER
        )
    return problem


def warn_of_unlearned_parameter(subject: Program | Problem, problem: Problem) -> Problem:
    """Warns of a `?` that answers with a start value which nobody chose."""
    for number in problem.network.unknowns[:, 1].tolist():
        if isinstance(subject, Program) and subject.unknowns[number].start is None:
            warning = (
                f"{problem.unknown_names[number]}: this `?` is not learned yet, so it is a guess"
            )
            return problem._replace(warnings=(*problem.warnings, warning))
    return problem


def create_goals(program: Program, request: InferenceRequest, mode: GroundingMode) -> Goals:
    literals = [*request.evidence, *(item for items in request.conjunctions for item in items)]
    return Goals(
        request.queries,
        program.evidence,
        request.observe,
        referenced=[atom for atom, _ in literals],
        opened=[atom for atom, _ in (*request.do, *request.had)],
        keeps_everything=mode is GroundingMode.EXPORT_ALL,
    )


def _ground_request(program: Program, request: InferenceRequest, mode: GroundingMode) -> Resolved:
    goals = create_goals(program, request, mode)
    problem, nodes = ground_program(program, goals, as_written=mode is GroundingMode.DISPLAY)
    unknown_names = [repr(unknown.location) for unknown in program.unknowns]
    return problem._replace(unknown_names=unknown_names), lambda atom: nodes[atom[:2]]


def _select_nodes(problem: Problem, request: InferenceRequest) -> Resolved:
    sizes, nodes = problem.network.sizes.tolist(), problem.network.index_names()
    queried: Iterable[tuple[int, object]] = (
        ((nodes[query.atom.name], query.value) for query in request.queries)
        if request.has_queries
        else ((node, None) for node in nodes.values())
    )
    events = (
        (node, value)
        for node, state in queried
        for value in ([state] if isinstance(state, int) else range(sizes[node]))
    )
    observable = dict.fromkeys(nodes[query.atom.name] for query in request.observe)
    problem = problem._replace(queries=list(dict.fromkeys(events)), observable=list(observable))
    return problem, lambda atom: nodes[atom.name]


def _get_combination_rule(subject: Program | Problem, problem: Problem, node: int) -> str:
    if not isinstance(subject, Program) or not (term := problem.terms[node]):
        return ""
    return subject.relations.get((term[0], len(term) - 1), Relation()).rule


def _collect_assignments(
    network: Network, findings: Sequence[EvidenceFactor], option: str
) -> dict[int, tuple[float, ...]]:
    assignments: dict[int, tuple[float, ...]] = {}
    for node, weights in findings:
        is_one_value = weights.count(1) == 1 == sum(weights)
        if not is_one_value or assignments.setdefault(node, weights) != weights:
            raise InputError(f"`{option}` must give {network.names[node]} exactly one value")
    return assignments


def _add_conjunctions(
    problem: Problem, conjunctions: Iterable[Sequence[EvidenceFactor]]
) -> Problem:
    network, editor = problem.network, NetworkEditor(problem)
    queries = {}
    for findings in conjunctions:
        name = ", ".join(
            format_evidence(network.names[n], network.states[n], w) for n, w in findings
        )
        tests = [test for finding in findings for test in create_finding_tests(finding)]
        queries[name] = editor.add_node([(editor.add_certain_row(1, 2), tests)], name=name), 1
    editor.problem = problem._replace(queries=[*problem.queries, *queries.values()])
    return editor.build_problem()
