"""A rule, in one mode, as Python functions of nested loops over tables.

A function ends where the rule must wait for a call, and the next one goes on from there. The
source holds only names made here: everything from the program is passed in by reference.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import CodeType
from typing import Any, Protocol

from horn2bn.grounding import arithmetic
from horn2bn.grounding.causes import IS_FALSE, IS_TRUE, Conditions
from horn2bn.grounding.join_index import JoinIndex, find_join_condition
from horn2bn.grounding.planning import (
    Mode,
    get_full_mode,
    get_mode,
    is_bound,
    select_independent_goals,
)
from horn2bn.grounding.primitives import PRIMITIVES, gather_answers
from horn2bn.grounding.rows import ProbabilityRowCache, find_value_position
from horn2bn.grounding.rules import (
    NO_CAUSE,
    Call,
    Comparison,
    Gather,
    Goal,
    Member,
    Procedure,
    Rule,
)
from horn2bn.grounding.tabling import Agenda, AnswerTable, Atoms, Step, Task
from horn2bn.grounding.values import (
    Compounds,
    GroundingError,
    Value,
    Values,
    has_shape,
    require_enumerable,
)
from horn2bn.language.builtins import select_inputs
from horn2bn.language.functions import SETTLED
from horn2bn.language.program import Builtin
from horn2bn.language.terms import Term, Variable, fold_term, list_variables

_MAX_LOOPS = 14  # Python refuses more than 20 nested blocks.
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "=:=": "==", "=\\=": "!="}
_NEVER, _ALWAYS = IS_TRUE, IS_FALSE  # as tests of atom 0
_RUNTIME = {
    "apply": arithmetic.apply_function,
    "between": arithmetic.create_range,
    "number": arithmetic.convert_to_number,
    "prolog_number": arithmetic.convert_prolog_number,
    "round_expression": arithmetic.round_expression,
    "number_term": arithmetic.convert_to_term,
    "Fault": GroundingError,
    "bounded": require_enumerable,
    "has_shape": has_shape,
}


class Runtime(Protocol):
    """What the generated code needs of the engine that runs it."""

    compounds: Compounds
    conditions: Conditions
    agenda: Agenda
    atoms: Atoms
    records: dict[int, list[int]]

    def get_table(self, procedure: Procedure, mode: Mode) -> AnswerTable: ...
    def compile_source(self, source: str) -> CodeType: ...
    def defer_errors(self, rest: Rule) -> Callable[[Values, GroundingError], object]: ...


def compile_rule(
    engine: Runtime, table: AnswerTable, task: Task, rule: Rule, body: Sequence[Goal]
) -> None:
    """Make the rule answer those calls of the table that are sent to the task."""
    writer = _Writer(engine, table, task, rule)
    for position, goal in enumerate(body):
        writer.write_goal(goal, body[position + 1 :])
    writer.write_head()


def _format_tuple(items: Sequence[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


class _Writer:
    def __init__(self, engine: Runtime, table: AnswerTable, task: Task, rule: Rule) -> None:
        self._engine = engine
        self._table = table
        self._rule = rule
        self._references: dict[str, Any] = {"__name__": __name__, **_RUNTIME}
        self._locals = 0
        self._bound: dict[Variable, str] = {}
        self._tests: list[str] = []  # locals that hold the tests of the cause
        self._begin_function(task)
        given = [self._add_local() for _ in table.mode]
        self._open_loop(self._build_key(table, given), "batch")
        for position, name in zip(table.mode, given, strict=True):
            self._write_match(rule.arguments[position], name)

    # Source text.

    def _begin_function(self, task: Task) -> None:
        self._task = task
        self._lines = ["def run(batch, limit):", " produced = 0"]
        self._depth = 1

    def _end_function(self) -> None:
        exec(
            self._engine.compile_source("\n".join([*self._lines, " return produced"])),
            self._references,
        )
        step = Step(self._references.pop("run"), self._rule.location)
        self._task.steps.append(step)
        self._engine.agenda.steps.append(step)

    def _write_lines(self, *lines: str) -> None:
        self._lines += [" " * self._depth + line for line in lines]

    def _open_loop(self, target: str, items: str) -> None:
        self._write_lines(f"for {target} in {items}:")
        self._depth += 1

    def _write_guard(self, condition: str) -> None:
        self._write_lines(f"if not ({condition}): continue")

    def _write_counter(self) -> None:
        self._write_lines("produced += 1", "if produced > limit: return produced")

    def _add_reference(self, thing: object) -> str:
        name = f"r{len(self._references)}"
        self._references[name] = thing
        return name

    def _add_local(self, expression: str | None = None) -> str:
        self._locals += 1
        name = f"v{self._locals}"
        if expression is not None:
            self._write_lines(f"{name} = {expression}")
        return name

    # Terms.

    def _build_term(self, term: Term) -> str:
        """An expression for a term whose variables are bound."""
        compounds = self._engine.compounds
        if not list_variables(term):
            return self._add_reference(compounds.intern_term(term))
        return fold_term(
            term,
            lambda leaf: self._bound[leaf] if type(leaf) is Variable else self._add_reference(leaf),
            lambda functor, parts: self._add_local(
                ""
                f"{self._add_reference(compounds.intern_compound)}"
                f"({self._add_reference(functor)}, {_format_tuple(parts)})"
            ),
        )

    def _build_all(self, terms: Sequence[Term]) -> list[str]:
        return [self._build_term(term) for term in terms]

    def _write_match(self, term: Term, name: str) -> None:
        """Go on only if the local is an instance of the term, and bind the term's variables."""
        pending = [(term, name)]
        while pending:
            term, name = pending.pop()
            if type(term) is tuple and list_variables(term):
                parts = [self._add_local() for _ in term[1:]]
                self._write_guard(
                    f"has_shape({name}, {self._add_reference(term[0])}, {len(parts)})"
                )
                self._write_lines(f"{_format_tuple(parts)} = {name}.arguments")
                pending += zip(term[1:], parts, strict=True)
            elif type(term) is Variable and term not in self._bound:
                self._bound[term] = name
            else:
                self._write_guard(f"{name} == {self._build_term(term)}")

    def _build_expression(self, expression: Term) -> str:
        return fold_term(
            expression,
            self._build_operand,
            lambda name, operands: self._add_local(
                f"apply({self._add_reference(name)}, {_format_tuple(operands)})"
            ),
        )

    def _build_operand(self, leaf: Term) -> str:
        if type(leaf) is Variable:
            return f"{'prolog_' * self._rule.ordered}number({self._bound[leaf]})"
        return self._add_reference(arithmetic.convert_to_number(leaf))

    def _build_result(self, expression: Term) -> str:
        if type(expression) is not tuple or expression[0] != SETTLED:
            return self._add_local(f"number_term({self._build_expression(expression)})")
        result, names = self._build_expression(expression[1]), list_variables(expression[1])
        references = f"{self._add_reference(expression[1])}, {self._add_reference(names)}"
        operands = f"{references}, {_format_tuple(self._build_all(names))}"
        return self._add_local(f"number_term(round_expression({result}, {operands}))")

    def _is_bound(self, term: Term) -> bool:
        return is_bound(term, self._bound.keys())

    @staticmethod
    def _build_key(table: AnswerTable, parts: Sequence[str]) -> str:
        return parts[0] if len(parts) == 1 and not table.is_full else _format_tuple(parts)

    # Goals.

    def write_goal(self, goal: Goal, later: Sequence[Goal]) -> None:
        if self._depth > _MAX_LOOPS:
            self._write_suspension()
        if isinstance(goal, Gather):
            self._write_gather(goal)
        elif isinstance(goal, Builtin) and goal.name in PRIMITIVES:
            self._write_primitive(goal)
        elif isinstance(goal, Builtin):
            self._write_builtin(goal, later)
        elif isinstance(goal, Member):
            self._write_member(goal, later)
        elif isinstance(goal, Comparison):
            self._write_comparison(goal)
        elif goal.value:
            self._write_call(goal, later)
        else:
            self._write_negation(goal)

    def _write_builtin(self, goal: Builtin, later: Sequence[Goal]) -> None:
        left, right = goal.arguments[:2]
        if goal.name != "between":
            with self._defer_errors(goal, later):
                self._write_binary(goal.name, left, right)
            return
        with self._defer_errors(goal, later):
            span = self._add_local(
                f"between({self._build_result(left)}, {self._build_result(right)})"
            )
        item = goal.arguments[2]
        if self._is_bound(item):
            name = self._build_term(item)
            self._write_guard(f"type({name}) is int and {name} in {span}")
        else:
            self._write_iteration(goal, later, f"bounded({span})", partial(self._write_match, item))

    @contextmanager
    def _defer_errors(self, goal: Builtin, later: Sequence[Goal]) -> Iterator[None]:
        """Put off a fault in the lines written meanwhile, if a later goal may rule it out."""
        guards = select_independent_goals(goal, later, self._bound.keys())
        if not guards:
            yield
            return
        rule = Rule(tuple(self._bound), guards, NO_CAUSE, self._rule.location)
        record_error = self._add_reference(self._engine.defer_errors(rule))
        note = f"{record_error}({_format_tuple([*self._bound.values()])}, fault)"
        self._write_lines("try:")
        self._depth += 1
        yield
        self._depth -= 1
        self._write_lines("except Fault as fault:", f" {note}", " continue")

    def _write_binary(self, name: str, left: Term, right: Term) -> None:
        if name == "is":
            self._write_match(left, self._build_result(right))
        elif name in _COMPARISONS:
            self._write_guard(
                f"{self._build_expression(left)} {_COMPARISONS[name]} "
                f"{self._build_expression(right)}"
            )
        elif name == "!=":
            self._write_guard(f"{self._build_term(left)} != {self._build_term(right)}")
        elif self._is_bound(left):
            self._write_match(right, self._add_local(self._build_term(left)))
        else:
            self._write_match(left, self._add_local(self._build_term(right)))

    def _write_primitive(self, goal: Builtin) -> None:
        inputs = select_inputs(goal.name, get_mode(goal.arguments, self._bound.keys()))
        assert inputs is not None
        solve = self._add_reference(partial(PRIMITIVES[goal.name][inputs], self._engine.compounds))
        given = self._build_all([goal.arguments[position] for position in inputs])
        others = [term for position, term in enumerate(goal.arguments) if position not in inputs]
        names = [self._add_local() for _ in others]
        self._open_loop(_format_tuple(names), f"{solve}{_format_tuple(given)}")
        for term, name in zip(others, names, strict=True):
            self._write_match(term, name)

    def _write_gather(self, goal: Gather) -> None:
        if goal.procedure.stratum == self._table.procedure.stratum:
            raise GroundingError("a recursion through findall is not supported")
        if not goal.procedure.certain:
            raise GroundingError("findall over a probabilistic goal is not supported")
        *given, result = goal.arguments
        table = self._engine.get_table(goal.procedure, tuple(range(len(given))))
        key = self._add_local(self._build_key(table, self._build_all(given)))
        answers = self._build_complete_answers(table, key)
        collect = self._add_reference(
            partial(gather_answers, self._engine.compounds, goal.distinct)
        )
        self._write_match(result, self._add_local(f"{collect}({answers})"))

    def _write_iteration(
        self, goal: Goal, later: Sequence[Goal], items: str, bind: Callable[[str], None]
    ) -> str:
        """Opens a loop over the solutions of `goal`, and returns the local for each."""
        name = self._add_local()
        if condition := find_join_condition(goal, later, self._bound.keys()):
            items = self._index_items(goal, condition, self._add_local(items), bind)
        self._open_loop(name, items)
        bind(name)
        return name

    def _index_items(
        self, goal: Goal, condition: Builtin, items: str, bind: Callable[[str], None]
    ) -> str:
        """An expression for those of `items` that may satisfy `condition`."""
        result, expression = condition.arguments
        index, item = self._add_reference(JoinIndex()), self._add_local()
        bound, depth = self._bound.copy(), self._depth
        context = [bound[v] for v in list_variables(*goal.arguments, expression) if v in bound]
        self._write_lines(f"if {index}.enter_context({_format_tuple(context)}):")
        self._depth += 1
        self._open_loop(item, items)
        bind(item)
        self._write_lines("try:")
        self._depth += 1
        self._write_lines(f"{index}.add_item({self._build_result(expression)}, {item})")
        self._depth -= 1
        self._write_lines(f"except Fault: {index}.add_unkeyed({item})")
        self._bound, self._depth = bound, depth
        return f"{index}.select_items({self._build_term(result)}, {items})"

    def _write_member(self, goal: Member, later: Sequence[Goal]) -> None:
        (term,) = goal.arguments
        if self._is_bound(term):
            self._write_guard(f"{self._build_term(term)} in {self._add_reference(goal.domain)}")
        else:
            constants = f"bounded({self._add_reference(goal.domain.constants)})"
            self._write_iteration(goal, later, constants, partial(self._write_match, term))

    def _write_comparison(self, goal: Comparison) -> None:
        *arguments, value = self._build_all(goal.arguments)
        table = self._engine.get_table(goal.procedure, get_full_mode(goal.procedure))
        test = self._add_reference(
            partial(_create_value_test, table, self._engine.conditions, goal.operator)
        )
        self._tests.append(self._add_local(f"{test}({_format_tuple(arguments)}, {value})"))
        self._write_guard(f"{self._tests[-1]} != {_NEVER}")

    def _write_negation(self, goal: Call) -> None:
        procedure = goal.procedure
        table = self._engine.get_table(procedure, get_full_mode(procedure))
        key = self._add_local(_format_tuple(self._build_all(goal.arguments)))
        if procedure.certain:
            self._write_guard(f"not {self._build_complete_answers(table, key)}")
        else:
            self._tests.append(
                self._add_local(f"{self._add_reference(table.demand_atom)}({key}) + {IS_FALSE}")
            )

    def _write_call(self, goal: Call, later: Sequence[Goal]) -> None:
        procedure = goal.procedure
        mode = get_mode(goal.arguments, self._bound.keys())
        table = self._engine.get_table(procedure, mode)
        given = self._build_all([goal.arguments[position] for position in mode])
        key = self._add_local(self._build_key(table, given))
        bind = partial(self._bind_answer, goal, table)
        if procedure.stratum == self._table.procedure.stratum:
            answer, task, state = (
                self._add_local(),
                self._create_task(),
                _format_tuple(self._list_live_locals()),
            )
            self._write_counter()
            self._write_lines(
                f"{self._add_reference(table.add_consumer)}({key}, "
                f"{self._add_reference(task)}, {state})"
            )
            self._write_resumption(task, f"{answer}, {state}")
            bind(answer)
        else:
            answer = self._write_iteration(
                goal, later, self._build_complete_answers(table, key), bind
            )
        if not procedure.certain:
            condition = self._engine.conditions.encode_value(goal.value, procedure.size)
            # By reference, so that the heads of one choice share their compiled source.
            self._tests.append(
                self._add_local(f"{answer} + {self._add_reference(condition)}")
                if condition
                else answer
            )

    def _bind_answer(self, goal: Call, table: AnswerTable, answer: str) -> None:
        if table.is_full:
            return
        names = [self._add_local() for _ in goal.arguments]
        arguments = self._add_reference(self._engine.atoms.arguments)
        source = answer if goal.procedure.certain else f"{arguments}[{answer}]"
        self._write_lines(f"{_format_tuple(names)} = {source}")
        for position, name in enumerate(names):
            if position not in table.mode:
                self._write_match(goal.arguments[position], name)

    def _build_complete_answers(self, table: AnswerTable, key: str) -> str:
        """An expression for all the answers to a call of a lower stratum."""
        if not table.procedure.rules:
            return f"{self._add_reference(table.answers.get)}({key}, ())"
        self._write_lines(f"{self._add_reference(table.add_call)}({key})")
        self._write_suspension(key)
        return f"{self._add_reference(table.answers)}[{key}]"

    def _list_live_locals(self) -> list[str]:
        return list(dict.fromkeys([*self._bound.values(), *self._tests]))

    def _create_task(self) -> Task:
        return Task(self._engine.agenda, self._table.procedure.stratum)

    def _write_suspension(self, *kept: str) -> None:
        task, state = self._create_task(), _format_tuple([*kept, *self._list_live_locals()])
        self._write_counter()
        self._write_lines(f"{self._add_reference(task.send)}({state})")
        self._write_resumption(task, state)

    def _write_resumption(self, task: Task, item: str) -> None:
        self._end_function()
        self._begin_function(task)
        self._open_loop(item, "batch")

    # The head.

    def write_head(self) -> None:
        """Write the end of the rule: pass a new answer on, and record the cause."""
        table, atoms = self._table, self._engine.atoms
        procedure = table.procedure
        parts = self._build_all(self._rule.arguments)
        self._write_counter()
        self._write_lines(f"arguments = {_format_tuple(parts)}")
        answers, seen = self._add_reference(table.answers), self._add_reference(table.seen)
        if procedure.certain:
            self._write_lines("answer = arguments")
        else:
            owners, known = self._add_reference(atoms.owners), self._add_reference(procedure.atoms)
            owner = self._add_reference(table.owner)
            self._write_lines(
                f"fresh = len({owners})",
                f"answer = {known}.setdefault(arguments, fresh)",
                "if answer == fresh:",
                f" {owners}.append({owner})",
                f" {self._add_reference(atoms.arguments)}.append(arguments)",
                f"if {owners}[answer] == {owner}:",
                f" {self._build_record()}",
            )
        if table.is_full:
            key = "arguments"
            self._write_lines(f"if {answers}[{key}]: continue", f"{answers}[{key}] = (answer,)")
        else:
            key = self._build_key(table, [parts[position] for position in table.mode])
            if procedure.certain:
                self._write_lines(f"if answer in {seen}: continue", f"{seen}.add(answer)")
            else:
                self._write_lines(
                    " if answer != fresh: continue",
                    f"elif answer in {seen}: continue",
                    f"else: {seen}.add(answer)",
                )
            self._write_lines(f"{answers}[{key}].append(answer)")
        waiting = self._add_reference(table.waiting)
        self._write_lines(
            f"if {waiting}:",
            f" for task, state in {waiting}.get({key}, ()): task.send((answer, state))",
        )
        self._end_function()

    def _build_record(self) -> str:
        source = self._rule.row
        if isinstance(source, ProbabilityRowCache):
            values = _format_tuple(self._build_all(source.variables))
            known, weigh = (
                self._add_reference(source.known),
                self._add_reference(source.compute_row),
            )
            row = f"{known}[{values}] if {values} in {known} else {weigh}({values})"
        else:
            row = self._build_term(source)
        records = self._engine.records[len(self._tests)]
        return (
            f"{self._add_reference(records.extend)}({_format_tuple(['answer', row, *self._tests])})"
        )


def _create_value_test(
    table: AnswerTable, conditions: Conditions, operator: str, arguments: Values, value: Value
) -> int:
    values, size = table.procedure.values, table.procedure.size
    assert values is not None
    if operator == "!=" and value not in values:
        return _ALWAYS
    index = find_value_position(values, value)
    low = index + 1 if operator == ">" else 0 if operator in ("<", "<=") else index
    high = index - 1 if operator == "<" else size - 1 if operator in (">", ">=") else index
    inside = operator != "!="
    if low > high or high - low + 1 == size:
        return _ALWAYS if (low <= high) == inside else _NEVER
    return table.demand_atom(arguments) + conditions.encode_range(low, high, size, inside)
