"""Finding the nodes that a question of independence names."""

from collections.abc import Sequence

from horn2bn.language.program import Program, Query
from horn2bn.network.network import Problem
from horn2bn.network.separation import Independence, check_d_separation, find_markov_blanket
from horn2bn.runtime.errors import InputError
from horn2bn.tasks.request import InferenceRequest
from horn2bn.tasks.resolution import GroundingMode, build_problem


def check_independence(
    subject: Program | Problem,
    request: InferenceRequest,
    a: Sequence[Query],
    b: Sequence[Query],
    given: Sequence[Query],
) -> Independence:
    if not a or not b:
        raise InputError("independence is between two atoms; name both")
    problem = _build_for(subject, request.replace_queries([*a, *b, *given]))
    nodes = {problem.network.names[node]: node for node, _ in problem.queries}

    def find_nodes(group: Sequence[Query]) -> dict[int, None]:
        names = _list_queried_names(_build_for(subject, request.replace_queries(group)))
        return dict.fromkeys(nodes[name] for name in names)

    return check_d_separation(
        problem, find_nodes(a), find_nodes(b), find_nodes(given) if given else {}
    )


def find_blanket(subject: Program | Problem, request: InferenceRequest, atom: Query) -> list[str]:
    """Among all that can be derived; but for an atom that only a caller can bind, among the
    request's queries, the evidence and their ancestors."""
    ancestors = _build_for(subject, request.replace_queries([atom]))
    names = _list_queried_names(ancestors)
    if len(names) != 1:
        raise InputError(
            f"a Markov blanket is of one ground atom, but the query matches {len(names)}"
        )
    scopes = [(subject, request)]
    if isinstance(subject, Program):
        scopes.insert(0, (subject._replace(evidence=()), request.replace_queries(())))
    for scope in scopes:
        network = _build_for(*scope).network
        if (node := network.index_names().get(names[0])) is not None:
            return find_markov_blanket(network, node)
    return find_markov_blanket(ancestors.network, ancestors.queries[0][0])


def _build_for(subject: Program | Problem, request: InferenceRequest) -> Problem:
    return build_problem(subject, request, GroundingMode.DISPLAY)


def _list_queried_names(problem: Problem) -> list[str]:
    return list(dict.fromkeys(problem.network.names[node] for node, _ in problem.queries))
