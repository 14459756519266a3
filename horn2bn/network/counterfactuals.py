"""Twin networks (Balke and Pearl 1994): the actual world, and one in which something had held."""

from collections.abc import Callable, Mapping, Sequence

from horn2bn.network.builder import Cause
from horn2bn.network.editor import NetworkEditor, get_causes
from horn2bn.network.network import Problem
from horn2bn.network.structure import find_reachable, list_children, list_parents
from horn2bn.runtime.errors import InputError


def build_twin_network(
    problem: Problem, had: Mapping[int, int], rule_of: Callable[[int], str], renamed: bool
) -> Problem:
    """The evidence stays with the actual nodes, and the queries move to the world in which the
    nodes of `had` have those values. A copy's name is `had(atom)` if it is to be `renamed`.

    Only descendants of the change are copied, and each cause's draw is shared by both worlds.
    """
    network = problem.network
    parents = list_parents(network)
    actual = set(
        find_reachable(parents, [*(node for node, _ in problem.evidence), *problem.observable])
    )
    for node in had:
        parents[node] = []
    needed = set(find_reachable(parents, [node for node, _ in problem.queries]))
    copied = [node for node in find_reachable(list_children(parents), had) if node in needed]
    for node in copied:
        rule = "table" if network.table_row[node] >= 0 else rule_of(node)
        if node not in had and rule in ("table", "max", "mean"):
            raise InputError(
                f"{network.names[node]} is a `{rule}` node downstream of the change, and its "
                "probabilities do not determine a counterfactual. Write it with causes (noisy-or "
                "or noisy-max), or ask about an intervention with --do"
            )

    editor = NetworkEditor(problem)
    copied.sort(key=lambda node: node not in had)
    shared = {
        node: _share_draws(editor, node) if node in actual else get_causes(network, node)
        for node in copied
        if node not in had
    }
    copies: dict[int, int] = {}
    for node in copied:
        name, term = network.names[node], problem.terms[node] if problem.terms else None
        if renamed and name:
            name, term = f"had({name})", term and ("had", term if len(term) > 1 else term[0])
        copies[node] = editor.add_node(
            (),
            int(network.sizes[node]),
            name,
            network.states[node],
            term,
            bool(network.is_combiner[node]),
        )
    for node, copy in copies.items():
        if node in had:
            causes: Sequence[Cause] = [
                (editor.add_certain_row(had[node], int(network.sizes[node])), ())
            ]
        else:
            causes = [
                (row, [(copies.get(p, p), low, high, inside) for p, low, high, inside in tests])
                for row, tests in shared[node]
            ]
        editor.set_causes(copy, causes)
    for first, end in network.cycles.tolist():
        members = [copies[node] for node in range(first, end) if node in shared]
        if len(members) > 1:
            editor.cycles.append((members[0], members[-1] + 1))
    queries = [(copies.get(node, node), value) for node, value in problem.queries]
    editor.problem = problem._replace(queries=queries)
    return editor.build_problem()


def _share_draws(editor: NetworkEditor, node: int) -> list[Cause]:
    """Gives the node certain causes, each of which tests a coin that a copy can test too."""
    network = editor.problem.network
    size, causes = int(network.sizes[node]), []
    for row, tests in get_causes(network, node):
        values = network.get_row(row).nonzero()[0].tolist()
        if len(values) == 1:
            causes.append((row, tests))
            continue
        coin = editor.add_coin(row, size)
        causes += [
            (editor.add_certain_row(value, size, row), [*tests, (coin, value, value, 1)])
            for value in values
            if value
        ]
    editor.set_causes(node, causes)
    return causes
