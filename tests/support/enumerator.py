"""The oracle: what a program means, found by listing its possible worlds in exact arithmetic.

It shares nothing with the product. It has its own program structure, which prints as .phc text,
grounds by trying every constant for every variable, and follows the language reference literally.

A term is a constant (a string or a number) or a `Var`. A ground atom is an `Atom`, and a world maps
atoms to values: False or True, or one of a many-valued relation's values.
"""

import operator
from collections import defaultdict
from dataclasses import dataclass, field, fields, is_dataclass, replace
from fractions import Fraction
from functools import cache
from itertools import product
from math import prod

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def join_items(items, separator=", "):
    return separator.join(map(str, items))


@dataclass(frozen=True)
class Var:
    """A variable, with every constant that can satisfy its clause. `_1`, `_2`, ... print as `_`."""

    name: str
    constants: tuple = field(compare=False, repr=False)

    def __str__(self):
        return "_" if self.name.startswith("_") else self.name


@dataclass(frozen=True)
class Minus:
    left: object
    right: object

    def __str__(self):
        return f"{self.left} - {self.right}"


@dataclass(frozen=True)
class Atom:
    name: str
    arguments: tuple = ()

    def __str__(self):
        return f"{self.name}({join_items(self.arguments, ',')})" if self.arguments else self.name


@dataclass(frozen=True)
class Value:
    """A test on a many-valued atom."""

    atom: Atom
    comparison: str
    value: object

    def __str__(self):
        return f"{self.atom} {self.comparison} {self.value}"


@dataclass(frozen=True)
class Compare:
    left: object
    comparison: str  # or "is"
    right: object

    def __str__(self):
        return f"{self.left} {self.comparison} {self.right}"


@dataclass(frozen=True)
class Between:
    low: object
    high: object
    term: object

    def __str__(self):
        return f"between({self.low}, {self.high}, {self.term})"


@dataclass(frozen=True)
class Not:
    body: tuple

    def __str__(self):
        bare = len(self.body) == 1 and isinstance(self.body[0], Atom)
        return f"not {self.body[0]}" if bare else f"not ({join_items(self.body)})"


@dataclass(frozen=True)
class Or:
    branches: tuple

    def __str__(self):
        return f"({join_items(map(join_items, self.branches), ' ; ')})"


@dataclass(frozen=True)
class Head:
    atom: Atom
    probability: object = Fraction(1)  # a Fraction, a Var or a Minus
    value: object = True

    def __str__(self):
        return str(self.atom) if self.value is True else f"{self.atom} = {self.value}"


@dataclass(frozen=True)
class Clause:
    heads: tuple
    body: tuple = ()

    def __str__(self):
        first, *others = self.heads
        if others and all(head.atom == first.atom and head.value is not True for head in others):
            text = f"{first.atom} = {{{join_items(head.value for head in self.heads)}}}"
        else:
            text = join_items(self.heads, " ; ")
        if self.body:
            text += f" <- {join_items(self.body)}"
        numbers = join_items(_format_number(head.probability) for head in self.heads)
        return text if numbers == "1" else f"{text} : {numbers}"


def _format_number(term):
    is_decimal = isinstance(term, Fraction) and term.denominator > 1 and 100 % term.denominator == 0
    return float(term) if is_decimal else term


@dataclass(frozen=True)
class Relation:
    domains: tuple | None = None  # their names; None leaves the relation undeclared
    values: tuple | None = None  # None for false and true
    rule: str = "noisy-or"


@dataclass(frozen=True)
class Program:
    domains: dict  # name -> constants
    relations: dict  # name -> Relation, for every predicate but the domains
    clauses: tuple
    queries: tuple = ()  # atoms, which may hold variables
    evidence: tuple = ()  # ground literals

    def __str__(self):
        lines = [f"domain {name} = {{{join_items(items)}}}" for name, items in self.domains.items()]
        for name, relation in self.relations.items():
            if relation.domains is not None:
                values = f" in {{{join_items(relation.values)}}}" if relation.values else ""
                lines.append(f"relation {Atom(name, relation.domains)}{values}")
            if relation.rule not in ("noisy-or", "table"):
                lines.append(f"comb({name}): {relation.rule}")
        lines += self.clauses
        lines += [f"evidence {literal}" for literal in self.evidence]
        lines += [f"query {atom}" for atom in self.queries]
        return join_items(lines, "\n") + "\n"

    __repr__ = __str__


def list_parts(thing):
    """A piece of a program and everything inside it."""
    yield thing
    if isinstance(thing, tuple):
        for item in thing:
            yield from list_parts(item)
    elif is_dataclass(thing) and not isinstance(thing, Var):
        for member in fields(thing):
            yield from list_parts(getattr(thing, member.name))


def list_variables(thing):
    return list(dict.fromkeys(part for part in list_parts(thing) if isinstance(part, Var)))


def list_instances(thing, chosen=None):
    """A copy for each way to replace the chosen variables (by default, all) with constants."""
    chosen = list_variables(thing) if chosen is None else chosen
    for constants in product(*(variable.constants for variable in chosen)):
        yield _substitute_variables(thing, dict(zip(chosen, constants, strict=True)))


def _substitute_variables(thing, binding):
    if isinstance(thing, Var):
        return binding.get(thing, thing)
    if isinstance(thing, tuple):
        return tuple(_substitute_variables(item, binding) for item in thing)
    if is_dataclass(thing):
        members = (getattr(thing, member.name) for member in fields(thing))
        return type(thing)(*(_substitute_variables(member, binding) for member in members))
    return thing


def _evaluate_term(term):
    if isinstance(term, Minus):
        return _evaluate_term(term.left) - _evaluate_term(term.right)
    return Fraction(str(term)) if isinstance(term, float) else term


def list_causes(program):
    """Every ground instance of every clause whose built-ins do not rule it out."""
    for clause in program.clauses:
        for cause in list_instances(clause, _list_clause_variables(clause)):
            built_ins = [
                literal for literal in cause.body if isinstance(literal, Compare | Between)
            ]
            if is_satisfied(program, {}, tuple(built_ins)):
                yield replace(cause, body=tuple(map(_expand_body, cause.body)))


def _list_clause_variables(clause):
    """Those that tell causes apart: not `_` under `not`, nor one used in a single branch."""
    found = list_variables(clause.heads)
    in_branches = []
    for literal in clause.body:
        if isinstance(literal, Or):
            in_branches += [
                variable for branch in literal.branches for variable in list_variables(branch)
            ]
        elif not isinstance(literal, Not):
            found += list_variables(literal)
    found += [variable for variable in in_branches if in_branches.count(variable) > 1]
    return list(dict.fromkeys(found))


def _expand_body(literal):
    """The remaining variables mean "there is some", which is a disjunction of their instances."""
    if isinstance(literal, Not):
        return Not((Or(tuple(list_instances(literal.body))),))
    if isinstance(literal, Or):
        return Or(
            tuple(instance for branch in literal.branches for instance in list_instances(branch))
        )
    return literal


def is_satisfied(program, world, literal):
    """Whether a ground literal, or a tuple of them, is true in a world."""
    match literal:
        case tuple():
            return all(is_satisfied(program, world, item) for item in literal)
        case Atom(name, arguments) if name in program.domains:
            return arguments[0] in program.domains[name]
        case Atom():
            return world.get(literal, False)
        case Not(body):
            return not is_satisfied(program, world, body)
        case Or(branches):
            return any(is_satisfied(program, world, branch) for branch in branches)
        case Value(atom, comparison, value):
            order = program.relations[atom.name].values
            compare = COMPARISONS[comparison]
            return atom in world and compare(order.index(world[atom]), order.index(value))
        case Compare(left, comparison, right):
            return COMPARISONS.get(comparison, operator.eq)(left, _evaluate_term(right))
        case Between(low, high, term):
            return low <= term <= high
    raise TypeError(literal)


def _list_atoms(thing):
    return {part for part in list_parts(thing) if isinstance(part, Atom)}


def _list_strata(all_causes):
    """The causes in groups, each depending only on itself and on the groups before it."""
    below = defaultdict(set)
    for cause in all_causes:
        for head in cause.heads:
            below[head.atom] |= _list_atoms(cause)
    for middle, atom in product(list(below), repeat=2):
        if middle in below[atom]:
            below[atom] |= below[middle]
    layers = defaultdict(list)
    for cause in all_causes:
        layers[frozenset(below[cause.heads[0].atom])].append(cause)
    return [layers[ancestors] for ancestors in sorted(layers, key=len)]


def enumerate_worlds(program):
    """Each world of positive probability with that probability, before any evidence.

    A two-valued atom that a world leaves out is false.
    """
    start = {
        Atom(name, arguments): relation.values[0]
        for name, relation in program.relations.items()
        if relation.values
        for arguments in product(*(program.domains[domain] for domain in relation.domains))
    }
    weighted = [(start, Fraction(1))]
    for layer in _list_strata(list(list_causes(program))):
        heads = _list_atoms(tuple(cause.heads for cause in layer))
        negated = _list_atoms(
            tuple(part for part in list_parts(tuple(layer)) if isinstance(part, Not))
        )
        assert not heads & negated, "a cycle through negation has no meaning"
        # Worlds that agree on the atoms that the layer mentions have the same outcomes.
        mentioned, known = list(_list_atoms(tuple(layer))), {}
        extended = []
        for world, weight in weighted:
            key = tuple(map(world.get, mentioned))
            if key not in known:
                known[key] = _list_outcomes(program, world, layer)
            extended += [(world | dict(new), weight * p) for new, p in known[key].items() if p]
        weighted = extended
    return weighted


def _list_outcomes(program, world, layer):
    """The distribution of what a layer adds to a world, as sets of (atom, value)."""
    atom = layer[0].heads[0].atom
    rule = program.relations[atom.name].rule
    if rule in ("noisy-or", "noisy-max"):
        return _list_least_models(program, world, layer)
    heads = [
        head for cause in layer if is_satisfied(program, world, cause.body) for head in cause.heads
    ]
    chances = [_evaluate_term(head.probability) for head in heads]
    if rule == "table":
        assert sum(chances) == 1, f"the table of {atom} has a gap or an overlap"
        outcomes = defaultdict(Fraction)
        for head, chance in zip(heads, chances, strict=True):
            outcomes[frozenset({(atom, head.value)})] += chance
        return outcomes
    combine = {"noisy-and": prod, "max": max, "mean": lambda ps: Fraction(sum(ps), len(ps))}[rule]
    chance = combine(chances) if chances else 0
    return {frozenset({(atom, True)}): chance, frozenset(): 1 - chance}


def _list_least_models(program, world, layer):
    """Lets each cause draw once, as soon as it applies, until no further cause does."""

    @cache
    def applying(fired):
        current = world | dict(fired)
        return {
            index for index, cause in enumerate(layer) if is_satisfied(program, current, cause.body)
        }

    @cache
    def spent(fired):
        """The causes that can change nothing more. Forgetting them lets equal states merge."""
        return {
            index
            for index, cause in enumerate(layer)
            if all(_raised(program, fired, head) == fired for head in cause.heads)
        }

    outcomes = defaultdict(Fraction)
    pending = {(frozenset(), frozenset(range(len(layer)))): Fraction(1)}
    while pending:
        drawn = defaultdict(Fraction)
        for (fired, waiting), weight in pending.items():
            ready = min(waiting & applying(fired), default=None)
            if ready is None:
                outcomes[fired] += weight
                continue
            heads = layer[ready].heads
            draws = [
                (_raised(program, fired, head), _evaluate_term(head.probability)) for head in heads
            ]
            draws.append((fired, 1 - sum(chance for _, chance in draws)))
            for result, chance in draws:
                if chance:
                    drawn[result, waiting - {ready} - spent(result)] += weight * chance
        pending = drawn
    return outcomes


def _raised(program, fired, head):
    """What has fired once this head has too: an atom keeps its highest value."""
    order = program.relations[head.atom.name].values or (False, True)
    values = dict(fired)
    values[head.atom] = max(values.get(head.atom, order[0]), head.value, key=order.index)
    return frozenset(item for item in values.items() if item[1] != order[0])


def solve_by_enumeration(program):
    """The probability of the evidence, and each query's posterior under its name in the answers.

    Impossible evidence has no answers.
    """
    agreeing = [
        pair
        for pair in enumerate_worlds(program)
        if is_satisfied(program, pair[0], program.evidence)
    ]
    total = sum(weight for _, weight in agreeing)
    if not total:
        return total, {}
    answers = {}
    for atom in (atom for query in program.queries for atom in list_instances(query)):
        values = program.relations[atom.name].values
        for value in values or (True,):
            weight = sum(weight for world, weight in agreeing if world.get(atom) == value)
            answers[f"{atom}={value}" if values else str(atom)] = weight / total
    return total, answers


def compute_joint(program, atoms):
    """The probability, with the evidence, of each joint value of the atoms. All are as text."""
    table = {}
    for world, weight in enumerate_worlds(program):
        if is_satisfied(program, world, program.evidence):
            spelt = {str(atom): str(value) for atom, value in world.items()}
            key = tuple(spelt.get(atom, "False") for atom in atoms)
            table[key] = table.get(key, 0) + weight
    return table
