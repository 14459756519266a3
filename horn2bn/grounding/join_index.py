"""A hash index on a computed value, so that `n(X), Y is X + 1` is no scan when Y is bound."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Any

from horn2bn.grounding.rules import Goal
from horn2bn.grounding.values import Value, Values
from horn2bn.language.program import Builtin
from horn2bn.language.terms import Variable, list_variables


def find_join_condition(goal: Goal, later: Sequence[Goal], bound: Set[Variable]) -> Builtin | None:
    """Among the tests that follow `goal`, an `is` that equates a known value with a function of
    what `goal` binds."""
    new = set(list_variables(*goal.arguments)) - bound
    for test in later:
        if not set(list_variables(*test.arguments)) - bound <= new:
            break
        if isinstance(test, Builtin) and test.name == "is":
            result, expression = test.arguments
            if new.isdisjoint(list_variables(result)) and not new.isdisjoint(
                list_variables(expression)
            ):
                return test
    return None


class JoinIndex:
    """Narrows a loop's items; the rule still tests each. It holds the items of one context, which
    is the values that they and their keys depend on, and only once that context has recurred."""

    def __init__(self) -> None:
        self._context: Values | None = None
        self._items: dict[Value, list[Any]] | None = None
        self._unkeyed: list[Any] = []

    def enter_context(self, context: Values) -> bool:
        """Whether the caller must now add every item."""
        if context != self._context:
            self._context, self._items = context, None
        elif self._items is None:
            self._items, self._unkeyed = defaultdict(list), []
            return True
        return False

    def add_item(self, key: Value, item: Any) -> None:
        assert self._items is not None
        self._items[key].append(item)

    def add_unkeyed(self, item: Any) -> None:
        """Its key raises an error, which the rule must see."""
        self._unkeyed.append(item)

    def select_items(self, key: Value, all_items: Iterable[Any]) -> Iterable[Any]:
        return all_items if self._items is None else [*self._items.get(key, ()), *self._unkeyed]
