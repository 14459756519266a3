"""Many-valued atoms under the `table` rule: adding causes into rows, and checking the rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from horn2bn.grounding.causes import ATOMS, Cause, Causes
from horn2bn.grounding.context import FALSE, GroundingContext
from horn2bn.grounding.values import GroundingError, convert_to_plain_term
from horn2bn.language.terms import format_term
from horn2bn.runtime.errors import InputError, SourceLocation

type Case = dict[int, int]  # a conjunction: the set of values allowed for each atom in it

_SEARCH_STEPS = 5_000
_ADVICE = "If the causes are independent, combine them with `comb({}): noisy-max`"


def merge_rows(causes: Causes, context: GroundingContext) -> Causes:
    """Give each table one cause for each set of conditions."""
    in_table = context.select_by_combination("table")[causes.head]
    if not in_table.any():
        return causes
    rows = context.rows
    parts: dict[tuple[int, tuple[int, ...]], list[int]] = {}
    for atom, row, tests in causes.select_causes(in_table).to_list():
        if rows.support[row]:
            parts.setdefault((atom, tuple(sorted(tests))), []).append(row)
    sums: dict[tuple[int, ...], int] = {}
    merged: list[Cause] = []
    for (atom, tests), addends in parts.items():
        key = tuple(sorted(addends))
        if key not in sums:
            procedure, location = context.get_procedure(atom), rows.get_location(key[0])
            weights = tuple(weight for row in key for weight in rows.parts[row])
            try:
                sums[key] = rows.add_weights(weights, procedure.size, location, whole=True)
            except GroundingError as fault:
                when = _describe_case(_create_case(tests, context), context)
                raise InputError(
                    f"in the table of {context.format_name(atom)}{when}, {fault.message}. "
                    + _ADVICE.format(procedure.name),
                    location,
                ) from None
            rows.derived += [(sums[key], row) for row in key]
        merged.append((atom, sums[key], tests))
    return Causes.concatenate_parts(causes.select_causes(~in_table), Causes.from_list(merged))


def check_tables(
    tables: Sequence[int], causes: Causes, possible: Sequence[int], context: GroundingContext
) -> None:
    """Refuse a table in which some case has no row, or two."""
    own = causes.select_causes(context.select_by_combination("table")[causes.head]).group_by_head()
    worlds = _Worlds(causes, context)
    sound_shapes = set()
    for atom in tables:
        rows = own.get(atom, [])
        parents: dict[int, int] = {}
        shape = (
            tuple(
                tuple((parents.setdefault(t % ATOMS, len(parents)), t // ATOMS) for t in tests)
                for _, _, tests in rows
            ),
            tuple(possible[parent] for parent in parents),
        )
        if shape in sound_shapes:
            continue
        flawless = True
        for case, matching in _find_gaps_and_overlaps(
            [_create_case(row[2], context) for row in rows], possible
        ):
            flawless = False
            if worlds.may_hold(case):
                raise _create_coverage_error(atom, case, [rows[i] for i in matching], rows, context)
        if flawless:
            sound_shapes.add(shape)


def _create_case(tests: Sequence[int], context: GroundingContext) -> Case:
    case: Case = {}
    for test in tests:
        atom = test % ATOMS
        allowed = case.get(atom, context.get_value_mask(atom))
        case[atom] = allowed & context.conditions.get_passing_values(test)
    return case


def _find_gaps_and_overlaps(
    rows: Sequence[Case], possible: Sequence[int]
) -> Iterator[tuple[Case, list[int]]]:
    """Cases with no row or two, and those rows, taking the parents to be unrelated."""
    pending: list[tuple[Case, Mapping[int, Case]]] = [({}, dict(enumerate(rows)))]
    while pending:
        case, candidates = pending.pop()  # what each row that may match still asks for
        matched = next((row for row, rest in candidates.items() if not rest), None)
        if not candidates:
            yield case, []
        elif matched is not None:
            for row, rest in candidates.items():
                if row != matched:
                    yield case | rest, [matched, row]
        else:
            uses = Counter(atom for rest in candidates.values() for atom in rest)
            atom = uses.most_common(1)[0][0]
            blocks = [possible[atom]]
            for allowed in {rest[atom] for rest in candidates.values() if atom in rest}:
                blocks = [part for b in blocks for part in (b & allowed, b & ~allowed) if part]
            for block in filter(None, blocks):
                agreeing = {
                    row: {other: values for other, values in rest.items() if other != atom}
                    for row, rest in candidates.items()
                    if rest.get(atom, block) & block
                }
                pending.append((case | {atom: block}, agreeing))


class _Worlds:
    """A short search, through the causes of a case's atoms, for a proof that it cannot arise."""

    def __init__(self, causes: Causes, context: GroundingContext) -> None:
        self._causes = causes
        self._context = context

    @cached_property
    def _causes_of(self) -> dict[int, list[Cause]]:
        return self._causes.group_by_head()

    def may_hold(self, case: Case) -> bool:
        """False only if the case is impossible. Nearer atoms are looked at first."""
        # A branch is what is assumed, and demands: lists of cases, of which one must hold.
        branches: list[tuple[Case, list[list[Case]]]] = [({}, [[case]])]
        for _ in range(_SEARCH_STEPS):
            if not branches:
                return False
            assumed, demands = branches.pop()
            if not demands:
                return True
            for option in demands[0]:
                narrowed = {
                    atom: values & assumed.get(atom, values) for atom, values in option.items()
                }
                if all(narrowed.values()):
                    implied = [
                        demand
                        for atom, values in narrowed.items()
                        if values != assumed.get(atom)
                        for demand in self._demands(atom, values)
                    ]
                    branches.append((assumed | narrowed, demands[1:] + implied))
        return True

    def _demands(self, atom: int, values: int) -> Iterator[list[Case]]:
        """What must hold of an atom's parents for it to take one of these values."""
        context = self._context
        if atom in context.opened:
            return
        combination = context.get_procedure(atom).combination
        reaching = []
        for _, row, tests in self._causes_of.get(atom, []):
            support, body = context.rows.support[row], _create_case(tests, context)
            if support & values:
                reaching.append(body)
            elif combination in ("table", "choice") or support & -support > values:
                yield [{p: context.get_value_mask(p) & ~allowed} for p, allowed in body.items()]
        if not values & FALSE:
            yield reaching


def _create_coverage_error(
    atom: int,
    case: Case,
    matching: Sequence[Cause],
    rows: Sequence[Cause],
    context: GroundingContext,
) -> InputError:
    name, procedure = context.format_name(atom), context.get_procedure(atom)
    locations: list[SourceLocation | None] = [
        context.rows.get_location(row) for _, row, _ in matching or rows
    ]
    locations += [rule.location for rule in procedure.rules if not locations]
    when = _describe_case(case, context)
    if matching:
        lines = " and ".join(
            f"{location.source.name}:{location.line}" for location in locations if location
        )
        problem = f"two rows of the table of {name} overlap: both apply{when} ({lines})"
    else:
        problem = f"the table of {name} has a gap: no row applies{when}"
    advice = _ADVICE.format(procedure.name)
    return InputError(
        f"{problem}. Rows must exclude each other and cover every case. {advice}",
        locations[0] if locations else None,
    )


def _describe_case(case: Case, context: GroundingContext) -> str:
    parts = []
    for atom, allowed in case.items():
        procedure, name = context.get_procedure(atom), context.format_name(atom)
        if procedure.values is not None:
            values = [v for i, v in enumerate(procedure.values.constants) if allowed >> i & 1]
            parts.append(
                f"{name} = " + " or ".join(format_term(convert_to_plain_term(v)) for v in values)
            )
            continue
        if not name:
            location = procedure.rules[0].location
            kind = "choice" if procedure.combination == "choice" else "condition"
            name = f"the {kind} at {location.source.name}:{location.line}"
        parts.append(f"not {name}" if allowed & FALSE else name)
    return f" when {', '.join(parts)}" if parts else ""
