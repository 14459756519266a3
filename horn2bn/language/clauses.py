"""Turns the tree of a .phc clause, query or observation into its form in the Program."""

import itertools
import re
from collections.abc import Container, Mapping
from difflib import get_close_matches

from lark import Token

from horn2bn.language.constants import is_capitalised, name_of, parse_number_token
from horn2bn.language.functions import FUNCTIONS
from horn2bn.language.probabilities import check_probabilities
from horn2bn.language.program import (
    Atom,
    Body,
    Builtin,
    Clause,
    Head,
    Not,
    Observation,
    Or,
    Predicate,
    Query,
    Relation,
    Unknown,
    ValueTest,
)
from horn2bn.language.syntax import Branch, Node, get_children, get_node_kind, get_start_location
from horn2bn.language.terms import (
    NIL,
    Term,
    Variable,
    create_float_term,
    format_source_name,
    list_term,
)
from horn2bn.runtime.errors import InputError, Source, SourceLocation

_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Translator:
    """Translates one statement, and remembers where each of its variables stands.

    `constants` are the capitalised names that are not variables here. Translators that share
    `lists` make equal lists one object, since Python would compare two by recursion.
    """

    def __init__(
        self,
        source: Source,
        constants: Container[str],
        relations: Mapping[Predicate, Relation],
        lists: dict[tuple[Term, ...], Term] | None = None,
    ) -> None:
        self.variables: dict[str, list[SourceLocation]] = {}
        self._source = source
        self._constants = constants
        self._relations = relations
        self._lists = {} if lists is None else lists
        self._anonymous = 0

    def translate_clause(self, tree: Branch, unknowns: list[Unknown]) -> Clause:
        """The clause. Its probabilities to be learned are added to `unknowns`."""
        heads, body, written = tree.children
        outcomes = [
            outcome for head in heads.children for outcome in self._translate_outcomes(head)
        ]
        literals = () if body is None else self._translate_body(body)
        probabilities: list[Term | Unknown] = [1]
        if written is not None:
            self._check_count(written, len(outcomes))
            probabilities = [
                self._translate_probability(node, unknowns) for node in written.children
            ]
            check_probabilities(
                probabilities, [self._get_location(node) for node in written.children]
            )
        elif len(outcomes) > 1:
            raise self._create_error(
                f"these {len(outcomes)} alternatives need a probability each, after a colon", tree
            )
        pairs = zip(outcomes, probabilities, strict=True)
        return Clause(
            tuple(Head(*outcome, p) for outcome, p in pairs), literals, self._get_location(tree)
        )

    def translate_query(self, node: Node) -> Query:
        atom, value, _ = self._translate_goal(node, ("=",))
        return Query(atom, None if isinstance(value, Variable) else value)

    def translate_observation(self, node: Node) -> Observation:
        holds = True
        while get_node_kind(node) in ("negation", "group"):
            holds ^= get_node_kind(node) == "negation"
            node = get_children(node)[1]
        atom, value, operator = self._translate_goal(node, ("=", "!="))
        return Observation(atom, value, holds == (operator == "="))

    def translate_term(self, node: Node) -> Term:
        if isinstance(node, Token):
            return (
                self._translate_number(node, node)
                if node.type == "NUMBER"
                else self._translate_name(node)
            )
        parts = get_children(node)
        if node.data == "compound":
            return name_of(parts[0]), *map(self.translate_term, parts[1].children)
        if node.data == "list":
            items = [] if parts[1] is None else list(map(self.translate_term, parts[1].children))
            tail = self.translate_term(parts[3]) if len(parts) > 3 else NIL
            return self._lists.setdefault((*items, tail), list_term(items, tail))
        if node.data == "minus" and get_node_kind(parts[1]) == "NUMBER":
            return self._translate_expression(node)
        if node.data == "group":
            return self.translate_term(parts[1])
        if node.data in ("operation", "minus"):
            raise self._create_error(
                "arithmetic is not worked out here: compute it first, as in `S is T - 1`, "
                "or put quotes around a name such as 'new-york'",
                node,
            )
        if node.data == "set":
            raise self._create_error(
                "{...} lists values only in a head or a declaration; "
                "in a body write `(sky(T) = sun ; sky(T) = rain)`",
                node,
            )
        raise self._create_error("expected a name, a number, a variable or a list", node)

    def _translate_goal(
        self, node: Node, operators: tuple[str, ...]
    ) -> tuple[Atom, Term | None, str]:
        if get_node_kind(node) != "comparison":
            return self._translate_atom(node), None, "="
        left, operator, right = get_children(node)
        if operator not in operators:
            raise self._create_error(f"only {' or '.join(operators)} can stand here", operator)
        return self._translate_atom(left), self.translate_term(right), operator.value

    def _translate_outcomes(self, node: Node) -> list[tuple[Atom, Term | None]]:
        if get_node_kind(node) != "comparison":
            return [(self._translate_atom(node), None)]
        left, operator, right = get_children(node)
        if operator != "=":
            raise self._create_error("a head gives a value with =; the arrow is spelt <-", operator)
        atom = self._translate_atom(left)
        if get_node_kind(right) != "set":
            return [(atom, self.translate_term(right))]
        if (values := right.children[1]) is None:
            raise self._create_error("a head needs at least one value", right)
        return [(atom, self.translate_term(value)) for value in values.children]

    def _translate_atom(self, node: Node) -> Atom:
        if get_node_kind(node) == "compound":
            name, arguments = get_children(node)
            return Atom(
                name_of(name),
                tuple(map(self.translate_term, arguments.children)),
                self._get_location(node),
            )
        if not isinstance(node, Token) or node.type != "NAME":
            raise self._create_error(
                "expected an atom, such as `rain` or `alarm(X)`; "
                "a name with a hyphen or another sign in it needs quotes",
                node,
            )
        name = name_of(node)
        if is_capitalised(node) and (name, 0) not in self._relations:
            raise self._create_error(
                f"{name} is spelt like a variable, but an atom must stand here: "
                f"begin it with a small letter, or write {format_source_name(name)}",
                node,
            )
        return Atom(name, (), self._get_location(node))

    def _translate_body(self, node: Node) -> Body:
        kind, parts = get_node_kind(node), get_children(node)
        if kind == "group":
            return self._translate_body(parts[1])
        if kind == "conjunction":
            return tuple(literal for body in map(self._translate_body, parts) for literal in body)
        if kind == "disjunction":
            return (Or(tuple(map(self._translate_body, parts)), self._get_location(node)),)
        if kind == "negation":
            return (Not(self._translate_body(parts[1]), self._get_location(node)),)
        if kind == "comparison":
            return (self._translate_comparison(*parts),)
        if _get_predicate(node) == ("between", 3):
            low, high, number = parts[1].children
            arguments = (
                self._translate_expression(low),
                self._translate_expression(high),
                self.translate_term(number),
            )
            return (Builtin("between", arguments, self._get_location(node)),)
        return (self._translate_atom(node),)

    def _translate_comparison(self, left: Node, sign: Token, right: Node) -> ValueTest | Builtin:
        operator, location = sign.value, self._get_location(left)
        if operator == "is":
            if get_node_kind(left) == "compound" or self._is_many_valued(left):
                raise self._create_error("`is` computes a number; test a value with =", sign)
            return Builtin(
                "is", (self.translate_term(left), self._translate_expression(right)), location
            )
        if self._is_many_valued(left) and self._is_many_valued(right) and get_children(right):
            raise self._create_error(
                "compare two atoms through a variable, as in `sky(S) = V, sky(T) = V`", right
            )
        if self._is_many_valued(left):
            return ValueTest(self._translate_atom(left), operator, self.translate_term(right))
        if self._is_many_valued(right) and get_node_kind(left) != "compound":
            return ValueTest(
                self._translate_atom(right), _MIRRORED[operator], self.translate_term(left)
            )
        if self._is_value_test(left, operator, right):  # the checks will refuse it
            return ValueTest(self._translate_atom(left), operator, self.translate_term(right))
        if operator in ("=", "!="):
            return Builtin(
                operator, (self.translate_term(left), self.translate_term(right)), location
            )
        return Builtin(
            operator,
            (self._translate_expression(left), self._translate_expression(right)),
            location,
        )

    def _is_value_test(self, left: Node, operator: str, right: Node) -> bool:
        if (predicate := _get_predicate(left)) is None or self._is_variable(left):
            return False
        name, arity = predicate
        if operator not in ("=", "!="):
            return name not in FUNCTIONS
        if arity or not self._is_variable(right):
            return True
        many_valued = [p[0] for p, relation in self._relations.items() if relation.values]
        return bool(get_close_matches(name, many_valued, cutoff=0.75))

    def _is_many_valued(self, node: Node) -> bool:
        predicate = _get_predicate(node)
        relation = self._relations.get(predicate) if predicate else None
        return relation is not None and relation.values is not None

    def _is_variable(self, node: Node) -> bool:
        if not isinstance(node, Token) or not is_capitalised(node):
            return False
        return node[0] == "_" or name_of(node) not in self._constants

    def _translate_expression(self, node: Node) -> Term:
        kind, parts = get_node_kind(node), get_children(node)
        if kind == "group":
            return self._translate_expression(parts[1])
        if kind == "operation":
            return (
                parts[1].value,
                self._translate_expression(parts[0]),
                self._translate_expression(parts[2]),
            )
        if kind == "minus":
            operand = self._translate_expression(parts[1])
            if isinstance(operand, float):
                return create_float_term(-operand)
            return -operand if isinstance(operand, int) else ("-", operand)
        if kind == "compound":
            if self._is_many_valued(node):
                raise self._create_error(
                    "name the value in the body first, as in `level(X) = L`, and compute with that",
                    node,
                )
            if (name := name_of(parts[0])) not in FUNCTIONS:
                known = ", ".join(sorted(FUNCTIONS))
                raise self._create_error(
                    f"{name} is not a function; the functions are {known}", node
                )
            if len(parts[1].children) != (count := FUNCTIONS[name]):
                raise self._create_error(f"{name} takes {count} argument{'s' * (count > 1)}", node)
            return name, *map(self._translate_expression, parts[1].children)
        term = self.translate_term(node)
        if kind == "list" or isinstance(term, str):
            reason = " (digits with a leading zero are a name)" if kind == "NUMBER" else ""
            raise self._create_error(f"expected a number or a variable{reason}", node)
        return term

    def _translate_probability(self, node: Node, unknowns: list[Unknown]) -> Term | Unknown:
        if not isinstance(node, Token) or node.type != "UNKNOWN":
            return self._translate_expression(node)
        start = self._translate_number(node[1:], node) if node[1:] else None
        if start is not None and not (isinstance(start, int | float) and start <= 1):
            raise self._create_error("the starting value must be a number between 0 and 1", node)
        start = None if start is None else float(start)
        unknowns.append(Unknown(len(unknowns), start, self._get_location(node), len(node)))
        return unknowns[-1]

    def _check_count(self, written: Branch, heads: int) -> None:
        nodes = get_children(written)
        for whole, fraction in itertools.pairwise(nodes):
            if get_node_kind(whole) == get_node_kind(fraction) == "NUMBER" and whole.isdigit():
                touching = fraction.column == whole.column + len(whole) + 1
                legal = len(nodes) == heads and not re.fullmatch(r"0\d+|[2-9]|[1-9]\d+", fraction)
                if touching and not legal and "." not in fraction:
                    raise self._create_error(
                        f"a comma separates probabilities: write {whole}.{fraction} with a "
                        f"decimal point, not {whole},{fraction} with a decimal comma",
                        whole,
                    )
        if len(nodes) != heads:
            raise self._create_error(
                f"each head needs one probability, but this clause has "
                f"{heads} head{'s' * (heads > 1)} and {len(nodes)} after the colon",
                written,
            )

    def _translate_name(self, token: Token) -> Term:
        name = name_of(token)
        if not self._is_variable(token):
            return name
        if name == "_":
            self._anonymous += 1
            name = f"_#{self._anonymous}"  # no written name holds a #
        self.variables.setdefault(name, []).append(self._get_location(token))
        return Variable(name)

    def _translate_number(self, spelling: str, node: Node) -> Term:
        try:
            return parse_number_token(str(spelling))
        except ValueError as error:
            raise self._create_error(str(error), node) from None

    def _get_location(self, node: Node) -> SourceLocation:
        return get_start_location(node, self._source)

    def _create_error(self, message: str, node: Node) -> InputError:
        return InputError(message, self._get_location(node))


def _get_predicate(node: Node) -> Predicate | None:
    """The predicate that a node would have as an atom."""
    if isinstance(node, Token):
        return (name_of(node), 0) if node.type == "NAME" else None
    if node.data != "compound":
        return None
    name, arguments = get_children(node)
    return name_of(name), len(arguments.children)
