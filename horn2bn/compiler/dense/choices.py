"""A choice among many values, as a tree of choices among few.

Each test of a variable costs a table over all its values, so N exclusive heads would cost N². Here
a selector picks a block of values, with weight 1, and the block's variable picks the value, with
its own parameter. The weight of each world, and so each derivative, is unchanged.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from horn2bn.compiler.evidence_layout import EvidenceLayout
from horn2bn.compiler.unfolding import Gates
from horn2bn.network.gates import ONE, Gate, Outcomes, Test, conjoin_tests

_BLOCK_SIZE = 16
_MIN_SPLIT_SIZE = _BLOCK_SIZE**2  # values, and tests of them

# Values or variables, each with the index of its weight among the circuit's values.
type _Block = list[tuple[int, int]]


class SplitChoices(NamedTuple):
    gates: Gates
    variables: dict[int, bool]  # each new one, and whether the maximised variables determine it
    unsplit_work: int  # a lower bound on the products without the split


def split_wide_choices(
    nodes: Gates, evidence_layout: EvidenceLayout, fresh: Iterator[int]
) -> SplitChoices | None:
    """`nodes` are acyclic, parents first. None if no choice is both wide and often tested."""
    gates = {node: gate for node, gate in nodes.items() if isinstance(gate, Gate)}
    wide = {
        node: gate
        for node, gate in gates.items()
        if gate.size > _MIN_SPLIT_SIZE and node not in evidence_layout.touched
        if len(gate.causes) == 1 and len(gate.causes[0][2]) > _MIN_SPLIT_SIZE
    }
    if not wide or len(gates) < len(nodes):  # A table is indexed by its parents' own values.
        return None
    tests = [test for gate in gates.values() for cause in gate.causes for test in cause[0]]
    test_counts = Counter(node for node, _ in tests if node in wide)
    wide = {node: gate for node, gate in wide.items() if test_counts[node] > _MIN_SPLIT_SIZE}
    trees = {node: _build_tree(gate, fresh) for node, gate in wide.items()}
    for node, mask in tests:
        if node in trees and trees[node].translate_test(mask) is None:
            del trees[node]
    if not trees:
        return None

    def translate_gate(gate: Gate) -> Gate:
        causes = [
            (
                conjoin_tests(
                    [(n in trees and trees[n].translate_test(m)) or (n, m) for n, m in tests]
                ),
                base,
                outcomes,
            )
            for tests, base, outcomes in gate.causes
        ]
        return Gate(gate.size, causes)

    result: Gates = {}
    for node, gate in gates.items():
        own = trees[node].gates if node in trees else {node: gate}
        result |= {variable: translate_gate(g) for variable, g in own.items()}
    head_counts = _count_maximised_heads(gates, evidence_layout)
    variables = {
        variable: head_counts[node] == wide[node].size - 1
        for node, tree in trees.items()
        for variable in tree.gates
    }
    return SplitChoices(result, variables, sum(wide[n].size * test_counts[n] for n in trees))


def _count_maximised_heads(gates: dict[int, Gate], evidence_layout: EvidenceLayout) -> Counter[int]:
    """For each variable, how many of its values a maximised gate is equivalent to."""
    tests = [
        gate.causes[0][0][0]
        for node, gate in gates.items()
        if node in evidence_layout.maximised and len(gate.causes) == 1
        if len(gate.causes[0][0]) == 1 and gate.causes[0][2] == ((1, ONE),)
    ]
    values = {
        (node, mask.bit_length()) for node, mask in tests if mask > 1 and mask.bit_count() == 1
    }
    return Counter(node for node, _ in values)


class _ChoiceTree(NamedTuple):
    gates: dict[int, Gate]  # the root first
    value_tests: dict[int, Test]  # for each possible value above 0
    size: int

    def translate_test(self, mask: int) -> Test | None:
        """None unless it tests for one value, or against it."""
        values, root = (~mask if mask & 1 else mask) & (1 << self.size) - 2, next(iter(self.gates))
        if values.bit_count() == self.size - 1:
            variable, values = root, ~1
        elif values.bit_count() == 1:
            variable, values = self.value_tests.get(values.bit_length() - 1, (root, 0))
        else:
            return None
        return variable, ~values if mask & 1 else values


def _build_tree(gate: Gate, fresh: Iterator[int]) -> _ChoiceTree:
    ((tests, base, outcomes),) = gate.causes
    items = [(value, base + offset) for value, offset in outcomes if value]
    levels: list[dict[int, _Block]] = []
    while len(items) > _BLOCK_SIZE:
        # Blocks are of equal size, since a lone outcome would be taken as certain.
        count = -(-len(items) // _BLOCK_SIZE)
        bounds = [len(items) * block // count for block in range(count + 1)]
        levels.append({next(fresh): items[start:end] for start, end in pairwise(bounds)})
        items = [(variable, ONE) for variable in levels[-1]]
    root = next(fresh)
    remainder = tuple((0, base + offset) for value, offset in outcomes if not value)
    gates = {root: Gate(len(items) + 1, [(tests, 0, remainder + _list_outcomes(items))])}
    parents = {root: items}
    for level in reversed(levels):
        for variable, test in _list_child_tests(parents).items():
            block = level[variable]
            gates[variable] = Gate(len(block) + 1, [((test,), 0, _list_outcomes(block))])
        parents = level
    return _ChoiceTree(gates, _list_child_tests(parents), gate.size)


def _list_outcomes(items: _Block) -> Outcomes:
    return tuple((value, weight) for value, (_, weight) in enumerate(items, 1))


def _list_child_tests(blocks: dict[int, _Block]) -> dict[int, Test]:
    """For each item of the `blocks`, the test that its block's variable selects it."""
    return {
        item: (variable, 1 << value)
        for variable, items in blocks.items()
        for value, (item, _) in enumerate(items, 1)
    }
