"""Which arguments of Prolog's built-in relations must be bound. The grounder has their solvers."""

from collections.abc import Collection

_TYPE_TESTS = ("atom", "atomic", "number", "integer", "float", "compound", "callable", "is_list")

# For each relation, each set of argument indices that is enough to solve it.
BUILTIN_INPUTS: frozendict[str, tuple[tuple[int, ...], ...]] = frozendict(
    {
        **dict.fromkeys(
            (*_TYPE_TESTS, "length", "sort", "msort", "functor", "atom_number"), ((0,),)
        ),
        **dict.fromkeys(("@<", "@=<", "@>", "@>="), ((0, 1),)),
        **dict.fromkeys(("succ", "=.."), ((0,), (1,))),
        "compare": ((1, 2),),
        "plus": ((0, 1), (0, 2), (1, 2)),
        "arg": ((1,),),
    }
)


def select_inputs(name: str, bound_indices: Collection[int]) -> tuple[int, ...] | None:
    """Those of `bound_indices` from which the relation can be solved, if there are enough."""
    return next(
        (inputs for inputs in BUILTIN_INPUTS[name] if set(inputs) <= set(bound_indices)), None
    )
