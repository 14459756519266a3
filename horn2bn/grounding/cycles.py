"""The order of ground atoms, and what may and may not lie on a cycle of them."""

from itertools import chain, pairwise

import numpy as np

from horn2bn.grounding.causes import ATOMS, IS_FALSE, Cause, Causes, create_flags
from horn2bn.grounding.context import GroundingContext
from horn2bn.grounding.graph import Graph
from horn2bn.grounding.simplification import simplify_causes
from horn2bn.runtime.arrays import Flags, Ints
from horn2bn.runtime.errors import InputError

_STEPS_SHOWN = 40


def compute_scc_indices(causes: Causes, context: GroundingContext) -> Ints:
    """A number for each atom: equal within a strongly connected set, and else above its parents'.

    Strata order most atoms already, so only the tests within a stratum are searched.
    """
    count = context.count
    strata = context.map_procedures(lambda procedure: procedure.stratum)
    children, parents = causes.head[causes.test_cause], causes.tested
    within = strata[children] == strata[parents]
    rank = np.arange(count)
    if within.any():
        graph = Graph(count, children[within], parents[within])
        found = list(
            graph.compute_scc_indices(
                np.flatnonzero(create_flags(children[within], count)).tolist()
            )
        )
        sizes = list(map(len, found))
        rank[list(chain.from_iterable(found))] = count + np.repeat(np.arange(len(found)), sizes)
    return strata * 2 * count + rank


def find_cyclic_tests(causes: Causes, component: Ints) -> Flags:
    on_cycle: Flags = component[causes.head[causes.test_cause]] == component[causes.tested]
    return on_cycle


def simplify_to_fixpoint(
    causes: Causes, context: GroundingContext
) -> tuple[Causes, list[int], Ints]:
    """Simplify until no cycle holds a choice or lacks support from outside.

    Returns the causes, each atom's possible values, and each atom's component.
    """
    while True:
        causes, possible = simplify_causes(causes, context)
        component = compute_scc_indices(causes, context)
        cyclic = find_cyclic_tests(causes, component)
        on_cycle = create_flags(causes.tested[cyclic], context.count)
        choices = on_cycle & context.select_by_combination("choice")
        if choices.any():
            causes = _detach_choices(causes, choices)
        elif (
            unfounded := _find_unfounded_atoms(causes, cyclic, on_cycle, context)[causes.head]
        ).any():
            causes = causes.select_causes(~unfounded)
        else:
            return causes, possible, component


def _detach_choices(causes: Causes, choices: Flags) -> Causes:
    """Draw these choices whatever their bodies, and have their heads test the bodies instead."""
    of_choice = choices[causes.head]
    of_head = create_flags(causes.test_cause[choices[causes.tested]], len(causes.head))
    chosen = causes.select_causes(of_choice).to_list()
    bodies = {choice: tests for choice, _, tests in chosen}
    moved: list[Cause] = [(choice, row, ()) for choice, row, _ in chosen]
    moved += [
        (head, row, [*bodies[test % ATOMS], test])
        for head, row, (test,) in causes.select_causes(of_head).to_list()
    ]
    return Causes.concatenate_parts(
        causes.select_causes(~of_choice & ~of_head), Causes.from_list(moved)
    )


def _find_unfounded_atoms(
    causes: Causes, cyclic: Flags, on_cycle: Flags, context: GroundingContext
) -> Flags:
    """The atoms on cycles that only each other could make true."""
    suspect = on_cycle & context.select_by_combination("noisy-or")
    suspect[list(context.opened)] = False
    if not suspect.any():
        return suspect
    supporting = cyclic & (causes.tests == causes.tested) & suspect[causes.tested]
    needing = causes.test_cause[supporting]
    users = Graph(context.count, causes.tested[supporting], needing)
    counts = np.bincount(needing, minlength=len(causes.head))
    pending = causes.head[(counts == 0) & suspect[causes.head]].tolist()
    heads, missing = causes.head.tolist(), counts.tolist()
    founded: set[int] = set()
    while pending:
        atom = pending.pop()
        if atom not in founded:
            founded.add(atom)
            for cause in users[atom]:
                missing[cause] -= 1
                if not missing[cause]:
                    pending.append(heads[cause])
    return suspect & ~create_flags(list(founded), context.count)


def check_cycles(causes: Causes, component: Ints, context: GroundingContext) -> None:
    """Refuse a cycle through negation, or through an atom that is not a noisy-or."""
    cyclic = np.flatnonzero(find_cyclic_tests(causes, component))
    cause = causes.test_cause[cyclic]
    children, parents = causes.head[cause], causes.tested[cyclic]
    negative = causes.tests[cyclic] - parents == IS_FALSE
    other_rule = ~context.select_by_combination("noisy-or")[children]
    if other_rule.any():
        culprit = int(other_rule.argmax())
        problem = (
            f"only noisy-or atoms may lie on a cycle, but {context.format_name(children[culprit])} "
            f"is combined by {context.get_procedure(children[culprit]).combination}"
        )
    elif negative.any():
        culprit = int(negative.argmax())
        problem = "a cycle through `not` has no meaning"
    else:
        return
    path = Graph(context.count, children, parents).find_path(parents[culprit], children[culprit])
    edge_between = {pair: i for i, pair in enumerate(zip(children, parents, strict=True))}
    edges = [culprit, *(edge_between[pair] for pair in pairwise(path))]
    first = next(i for i, edge in enumerate(edges) if context.format_name(children[edge]))
    edges = edges[first:] + edges[:first]
    steps = []
    for edge in edges:
        # A helper stands for a part of its child's clause, so it continues that step.
        if child := context.format_name(children[edge]):
            location = context.rows.get_location(causes.row[cause[edge]])
            where = f"{location.source.name}:{location.line}: " if location else ""
            steps.append(f"{where}{child} depends on ")
        if negative[edge] and context.get_procedure(parents[edge]).values is None:
            steps[-1] += "not "
        steps[-1] += context.format_name(parents[edge])
    if len(steps) > _STEPS_SHOWN:
        steps[_STEPS_SHOWN - 1 : -1] = [f"... {len(steps) - _STEPS_SHOWN} more steps ..."]
    raise InputError(
        f"{problem}:\n    " + "\n    ".join(steps),
        context.rows.get_location(causes.row[cause[edges[0]]]),
    )
