"""The `domain`, `relation` and `comb` statements, which decide how all others are read."""

from collections.abc import Iterable, Sequence

from lark import Token

from horn2bn.language.clauses import Translator
from horn2bn.language.constants import is_capitalised, name_of
from horn2bn.language.program import Predicate, Relation
from horn2bn.language.syntax import Branch, Node, get_children, get_node_kind, get_start_location
from horn2bn.language.terms import Term, format_term, iterate_subterms
from horn2bn.language.vocabulary import Members
from horn2bn.runtime.errors import InputError, Source, SourceLocation, suggest_name
from horn2bn.runtime.limits import TABLE_ROWS

_TWO_VALUED_RULES = ("noisy-or", "noisy-and", "max", "mean")
_MANY_VALUED_RULES = ("table", "noisy-max")


class Declarations:
    """What all the sources of a program declare, whatever their order."""

    def __init__(self, statements: Iterable[tuple[Source, Branch]]) -> None:
        self.domains: dict[str, Sequence[Term]] = {}
        self.relations: dict[Predicate, Relation] = {}
        self.constants: set[str] = set()  # the capitalised names that are listed
        self._rules: dict[str, tuple[str, SourceLocation]] = {}
        self._places: dict[Predicate, SourceLocation] = {}
        readers = {
            "domain": self._declare_domain,
            "relation": self._declare_relation,
            "comb": self._declare_combination,
        }
        declarations = [(source, tree) for source, tree in statements if tree.data in readers]
        for kind, read in readers.items():
            for source, tree in declarations:
                if tree.data == kind:
                    read(tree, source)

    def build_relations(self, defined: Iterable[Predicate]) -> dict[Predicate, Relation]:
        """Every predicate's relation, with its combination rule."""
        relations = dict.fromkeys(defined, Relation()) | self.relations
        names = {name for name, _ in relations}
        for name, (_, location) in self._rules.items():
            if name not in names:
                raise InputError(
                    f"{name} has no clause, fact or declaration.{suggest_name(name, names)}",
                    location,
                )
        for (name, arity), relation in relations.items():
            if name in self._rules:
                rule = _require_compatible_rule(name, relation, *self._rules[name])
                relations[name, arity] = relation._replace(rule=rule)
        return relations

    def _declare_domain(self, tree: Branch, source: Source) -> None:
        token, sign, listed = get_children(tree)
        if sign != "=":
            raise InputError("expected = after the domain's name", get_start_location(sign, source))
        if get_node_kind(listed) == "NAME":
            raise InputError(
                "list the members in {...}, or give a range", get_start_location(listed, source)
            )
        name, members = name_of(token), self._parse_members(listed, source)
        if not isinstance(members, range):
            members = Members(dict.fromkeys(members))
        if self.domains.setdefault(name, members) != members:
            raise self._create_duplicate_error((name, 1), get_start_location(tree, source))
        self._declare((name, 1), Relation(domains=(name,)), get_start_location(tree, source))

    def _declare_relation(self, tree: Branch, source: Source) -> None:
        token, arguments, listed = get_children(tree)
        names = [] if arguments is None else arguments.children
        domains = tuple(self._resolve_domain_name(name, source) for name in names)
        relation = Relation(domains)
        if listed is not None:
            relation = Relation(domains, self._parse_values(listed, source), "table")
        self._declare((name_of(token), len(domains)), relation, get_start_location(tree, source))

    def _declare_combination(self, tree: Branch, source: Source) -> None:
        token, *words = get_children(tree)
        name, location = name_of(token), get_start_location(words[0], source)
        rule = "-".join(word for word in words if word)
        if rule not in (rules := _TWO_VALUED_RULES + _MANY_VALUED_RULES):
            raise InputError(
                f"{rule} is not one of the rules {', '.join(rules)}.{suggest_name(rule, rules)}",
                location,
            )
        earlier, where = self._rules.setdefault(name, (rule, get_start_location(tree, source)))
        if earlier != rule:
            raise InputError(f"{name} already has the rule {earlier}, at {where!r}", location)

    def _declare(self, predicate: Predicate, relation: Relation, location: SourceLocation) -> None:
        self._places.setdefault(predicate, location)
        if self.relations.setdefault(predicate, relation) != relation:
            raise self._create_duplicate_error(predicate, location)

    def _create_duplicate_error(self, predicate: Predicate, location: SourceLocation) -> InputError:
        earlier = self._places[predicate]
        return InputError(f"{predicate[0]} is declared differently at {earlier!r}", location)

    def _resolve_domain_name(self, token: Token, source: Source) -> str:
        if (name := name_of(token)) not in self.domains:
            advice = suggest_name(name, self.domains) or f" Declare `domain {name} = {{...}}`."
            raise InputError(
                f"there is no domain {name}.{advice}", get_start_location(token, source)
            )
        return name

    def _parse_values(self, node: Node, source: Source) -> Members:
        location = get_start_location(node, source)
        values = self._parse_members(node, source)
        if values[TABLE_ROWS.value :]:
            raise TABLE_ROWS.create_error("this relation has too many values", location)
        if not values:
            raise InputError("a relation needs at least one value", location)
        seen: set[Term] = set()
        for value in values:
            if value in seen:
                raise InputError(f"the value {format_term(value)} is listed twice", location)
            seen.add(value)
        return Members(values)

    def _parse_members(self, node: Node, source: Source) -> Sequence[Term]:
        if isinstance(node, Token):
            return self.domains[self._resolve_domain_name(node, source)]
        translator = Translator(source, _LongerNames(), {})
        if node.data == "range":
            low, high = map(translator.translate_term, node.children)
            if type(low) is not int or type(high) is not int or not 0 <= high - low < 2**62:
                raise InputError(
                    "a range runs from a whole number up to another, as in 1..30",
                    get_start_location(node, source),
                )
            return range(low, high + 1)
        listed = node.children[1]
        members = (
            [] if listed is None else list(map(translator.translate_term, get_children(listed)))
        )
        for name, locations in translator.variables.items():
            name = name.partition("#")[0]
            raise InputError(
                f"{name} would be a variable everywhere else; as a constant, write '{name}'",
                locations[0],
            )
        # One-letter constants stay quoted wherever they are used.
        names = (term for term in iterate_subterms(*members) if isinstance(term, str))
        self.constants.update(name for name in names if len(name) > 1 and is_capitalised(name))
        return members


class _LongerNames:
    """Inside a declaration every name is a constant, unless it has a single letter."""

    def __contains__(self, name: object) -> bool:
        return len(str(name)) > 1


def _require_compatible_rule(
    name: str, relation: Relation, rule: str, location: SourceLocation
) -> str:
    if relation.values is not None and rule not in _MANY_VALUED_RULES:
        raise InputError(f"{name} is many-valued, so its rule is table or noisy-max", location)
    if relation.values is None and rule == "table":
        raise InputError(
            f"the rule table is for many-valued relations; declare `relation {name}... in {{...}}`",
            location,
        )
    return "noisy-or" if relation.values is None and rule == "noisy-max" else rule
