"""A Hypothesis strategy for small relational programs that the enumerator can solve quickly.

Predicates are defined one after another, each from those before it, so every program is legal.
"""

from fractions import Fraction
from itertools import count, product

from hypothesis import note
from hypothesis import strategies as st

from tests.support.enumerator import (
    COMPARISONS,
    Atom,
    Between,
    Clause,
    Compare,
    Head,
    Minus,
    Not,
    Or,
    Program,
    Relation,
    Value,
    Var,
    list_instances,
    list_variables,
)

MAX_WORLDS = 3000
CHANCES = [Fraction(text) for text in ["1/2", "3/10", "4/5", "1/3", "1/10", "3/4", "3/5", "6/7"]]
LEVELS = ("low", "mid", "high", "top")  # not in alphabetical order, unlike the declared one


@st.composite
def generate_programs(draw, cyclic=False):
    """Programs with no cycle of ground atoms or, if `cyclic`, with positive recursion."""
    # Hypothesis's own draws favour simple values, which make most bodies trivially true or false.
    program = _Author(draw(st.randoms(use_true_random=True))).program(cyclic)
    note(str(program))
    return program


class _Author:
    def __init__(self, random):
        self.random = random
        self.things = random.choice([(0, 1), (1, 2), (0, 1, 2), ("ann", "Bob"), ("a", "b", "c")])
        self.numeric = isinstance(self.things[0], int)
        self.domains = {"thing": self.things, "few": self.things[:-1]}
        self.relations = {}
        self.arities = {}  # of the predicates that bodies may use
        self.uncertain = []
        self.clauses = []
        self.room = MAX_WORLDS
        self.serial = count(1)
        self.x, self.y, self.z = (Var(name, self.things) for name in "XYZ")

    def program(self, cyclic):
        self.add_certain_facts()
        self.room //= 64 if cyclic else 1
        self.add_uncertain_facts()
        steps = [self.add_rules] * 4 + [self.add_exclusive_heads, self.add_uncertain_facts]
        steps += [self.add_table, self.add_noisy_max] * 2 + [self.add_sequence] * self.numeric
        for _ in range(self.random.randint(1, 4)):
            if self.room >= 16:
                self.random.choice(steps)()
        if cyclic:
            self.add_cycle()
        self.add_rules()
        self.random.shuffle(self.clauses)
        asked = [self.uncertain[-1], *self.random.sample(self.uncertain[:-1], 1)]
        asked += self.random.sample(self.uncertain, 2)
        queries = tuple(self.query(name) for name in dict.fromkeys(asked))
        evidence = tuple(self.observation() for _ in range(self.random.choice([0, 1, 1, 1, 2, 2])))
        return Program(self.domains, self.relations, tuple(self.clauses), queries, evidence)

    # Small choices.

    def sometimes(self, chance):
        return self.random.random() < chance

    def chance(self):
        return (
            Fraction(self.sometimes(0.7)) if self.sometimes(0.15) else self.random.choice(CHANCES)
        )

    def distribution(self, size):
        weights = [self.random.choice([0, 1, 1, 2, 3, 5]) for _ in range(size)]
        weights[self.random.randrange(size)] += 1
        return [Fraction(weight, sum(weights)) for weight in weights]

    def fresh(self, prefix, constants=None):
        return Var(f"{prefix}{next(self.serial)}", constants or self.things)

    def atom(self, name, terms):
        terms = [*terms, *terms, *terms, *self.things]
        return Atom(name, tuple(self.random.choice(terms) for _ in range(self.arities[name])))

    def ground_atom(self, name):
        return self.random.choice(list(list_instances(self.pattern(name))))

    def pattern(self, name):
        domains = self.relations[name].domains or ["thing"] * self.arities[name]
        return Atom(
            name, tuple(Var(v, self.domains[d]) for v, d in zip("XY", domains, strict=False))
        )

    def query(self, name):
        return self.pattern(name) if self.sometimes(0.7) else self.ground_atom(name)

    def observation(self):
        atom = self.ground_atom(self.random.choice(self.uncertain))
        if values := self.relations[atom.name].values:
            return Value(atom, self.random.choice(["=", "=", "!="]), self.random.choice(values))
        return atom if self.sometimes(0.6) else Not((atom,))

    def arity(self, outcomes=2):
        """One whose atoms, each with so many outcomes, keep the number of worlds small."""
        sizes = {arity: outcomes ** len(self.things) ** arity for arity in (0, 1, 2)}
        arity = self.random.choice(
            [a for a in (1, 1, 1, 1, 2, 2) if 4 * sizes[a] <= self.room] + [0]
        )
        self.room //= sizes[arity]
        return arity

    def new_name(self, prefix):
        return f"{prefix}{len(self.relations)}"

    def publish(self, name, arity, rule="noisy-or"):
        """Makes a two-valued predicate available to later bodies, queries and evidence."""
        domains = ("thing",) * arity if arity and self.sometimes(0.3) else None
        self.relations[name] = Relation(domains, rule=rule)
        self.arities[name] = arity
        self.uncertain.append(name)

    def add(self, heads, body=()):
        body = list(body)
        self.random.shuffle(body)
        self.clauses += [Clause(tuple(heads), tuple(body))]

    # Bodies.

    def condition(self, terms):
        """An atom or a value test, over these terms and constants."""
        atom = self.atom(self.random.choice([*self.uncertain * 3, "link"]), terms)
        values = self.relations[atom.name].values
        if values is None:
            return atom
        comparison = self.random.choice(list(COMPARISONS))
        choices = {"<": values[1:], ">=": values[1:], ">": values[:-1], "<=": values[:-1]}
        test = Value(atom, comparison, self.random.choice(choices.get(comparison, values)))
        # Only a variable may stray outside the relation's domain; a constant there is a mistake.
        outside = self.things[-1] in atom.arguments and "few" in self.relations[atom.name].domains
        return Value(Atom(atom.name, self.things[:1]), comparison, test.value) if outside else test

    def existential(self, bound, prefix):
        """An atom with a variable of its own, or else some other condition."""
        names = [n for n, arity in self.arities.items() if arity and not self.relations[n].values]
        name = self.random.choice(names)
        arguments = list(self.atom(name, bound).arguments)
        arguments[self.random.randrange(len(arguments))] = self.fresh(prefix)
        return Atom(name, tuple(arguments))

    def extra_literal(self, bound):
        def some():
            return self.condition(bound)

        def comparison():
            left, right = self.random.sample([*bound, self.random.choice(self.things)], 2)
            return Compare(
                left, self.random.choice(list(COMPARISONS)[: 6 if self.numeric else 2]), right
            )

        choices = [
            lambda: Not((some(),)),
            lambda: Not((some(), some())),
            lambda: Not((self.existential(bound, "_"),)),
            lambda: Or(((some(),), (some(),))),
            lambda: Or(((some(), Not((some(),))), (self.existential(bound, "E"),))),
            lambda: self.existential(bound, "_"),
        ]
        return self.random.choice(choices + [comparison] * bool(bound))()

    def body(self, head_variables):
        """A body that binds the head's variables, and perhaps one more."""
        terms = [*head_variables, *[self.z] * self.sometimes(0.5)]
        body = [self.condition(terms) for _ in range(self.random.choice([0, 1, 1, 1, 1, 2]))]
        bound = list_variables(tuple(literal for literal in body if isinstance(literal, Atom)))
        for variable in list_variables((*head_variables, *body)):
            if variable not in bound:
                bound.append(variable)
                body.append(self.generator(variable))
        return body + [
            self.extra_literal(bound) for _ in range(self.random.choice([0, 0, 1, 1, 2]))
        ]

    def generator(self, variable):
        if self.numeric and self.sometimes(0.3):
            return Between(self.things[0], self.things[-1], variable)
        return Atom("thing", (variable,))

    def head_arguments(self, arity):
        general = (self.x, self.y)[:arity]
        return tuple(v if self.sometimes(0.9) else self.random.choice(self.things) for v in general)

    # Predicates.

    def add_certain_facts(self):
        pairs = list(product(self.things, repeat=2))
        self.relations |= {"link": Relation(), "weight": Relation()}
        self.arities["link"] = 2
        for pair in self.random.sample(pairs, len(pairs) * 3 // 4):
            self.add([Head(Atom("link", pair))])
        self.weights = tuple(self.random.sample([0.25, 0.5, 0.125, 0.75, 1], len(self.things)))
        for pair in zip(self.things, self.weights, strict=True):
            self.add([Head(Atom("weight", pair))])

    def add_uncertain_facts(self):
        name, arity = self.new_name("f"), self.arity()
        self.publish(name, arity)
        pattern = self.pattern(name)
        if self.relations[name].domains:
            self.add([Head(pattern, self.random.choice(CHANCES))])
            return
        for atom in list_instances(pattern):
            for _ in range(self.random.choice([1, 1, 1, 1, 2])):
                self.add([Head(atom, self.chance())])

    def add_rules(self):
        name, arity = self.new_name("p"), self.arity()
        for _ in range(self.random.choice([1, 2, 2, 3])):
            arguments = self.head_arguments(arity)
            body, chance = self.body(list_variables(arguments)), self.chance()
            if self.sometimes(0.2):
                weight = Var("P", self.weights)
                body.append(Atom("weight", (self.random.choice([*arguments, self.z]), weight)))
                chance = self.random.choice([weight, Minus(1, weight)])
            for _ in range(1 + self.sometimes(0.1)):
                self.add([Head(Atom(name, arguments), chance)], body)
        self.publish(
            name, arity, self.random.choice(["noisy-or", "noisy-or", "noisy-and", "max", "mean"])
        )

    def exclusive(self, atoms):
        chances = self.distribution(len(atoms) + self.sometimes(0.6))
        return [Head(atom, chance) for atom, chance in zip(atoms, chances, strict=False)]

    def add_exclusive_heads(self):
        names, arity = (self.new_name("g"), self.new_name("h")), self.arity(4)
        for _ in range(self.random.randint(1, 2)):
            atoms = [Atom(name, self.head_arguments(arity)) for name in names]
            self.add(self.exclusive(atoms), self.body(list_variables(tuple(atoms))))
        for name in names:
            self.publish(name, arity)

    def many_valued(self, rule, arity=None):
        """Declares a relation that bodies cannot use yet, and gives its most general atom."""
        size = self.random.choice([2, 3, 3, 4])
        arity = min(self.arity(size), 1) if arity is None else arity
        domain = "few" if rule == "table" and self.sometimes(0.3) else "thing"
        name = self.new_name("m")
        self.relations[name] = Relation((domain,) * arity, LEVELS[:size], rule)
        return Atom(name, (Var("X", self.domains[domain]),) * arity), LEVELS[:size]

    def publish_many_valued(self, atom):
        self.arities[atom.name] = len(atom.arguments)
        self.uncertain.append(atom.name)

    def row(self, atom, values):
        chances = self.distribution(len(values))
        return [Head(atom, chance, value) for value, chance in zip(values, chances, strict=True)]

    def cases(self, name, terms):
        """Conditions on one atom that exclude each other and cover every case."""
        atom, values = self.atom(name, terms), self.relations[name].values
        if values is None:
            return [atom, Not((atom,))]
        if "few" in self.relations[name].domains:
            atom = self.ground_atom(name)
        if self.sometimes(0.4):
            return [Value(atom, "=", value) for value in values]
        pair = self.random.choice([("=", "!="), ("<", ">="), ("<=", ">")])
        value = self.random.choice(values)
        return [Value(atom, comparison, value) for comparison in pair]

    def add_table(self):
        atom, values = self.many_valued("table")
        parents = self.random.sample(
            self.uncertain, min(self.random.randint(0, 2), len(self.uncertain))
        )
        for body in product(*(self.cases(parent, atom.arguments) for parent in parents)):
            heads = self.row(atom, values)
            for group in [[head] for head in heads] if self.sometimes(0.2) else [heads]:
                self.add(group, body)
        self.publish_many_valued(atom)

    def add_noisy_max(self):
        atom, values = self.many_valued("noisy-max")
        for _ in range(self.random.randint(1, 3)):
            heads = self.row(atom, values)
            heads = self.random.sample(heads, self.random.randint(1, len(heads)))
            self.add(heads, self.body(atom.arguments))
        for other in self.uncertain:
            if self.relations[other].values == values:
                value = Var("V", values)
                copied = Value(self.ground_atom(other), "=", value)
                self.add([Head(atom, self.chance(), value)], [copied])
        self.publish_many_valued(atom)

    def add_sequence(self):
        """A Markov chain: the predicate is recursive, but no ground atom is."""
        atom, values = self.many_valued("table", arity=1)
        self.room //= len(values) ** len(self.things)
        turns = self.new_name("turns")
        self.relations[turns] = Relation()
        for before in values:
            chances = self.random.sample(
                [0.5, 0.25, 0.125, 0.125][: len(values) - 1], len(values) - 1
            )
            for after, chance in zip(values, [*chances, 1 - sum(chances)], strict=True):
                self.add([Head(Atom(turns, (before, after, chance)))])
        self.add(self.row(Atom(atom.name, self.things[:1]), values))
        before, after, chance = Var("V", values), Var("W", values), Var("P", (0.5, 0.25, 0.125))
        body = [
            Compare(self.y, "is", Minus(atom.arguments[0], 1)),
            Value(Atom(atom.name, (self.y,)), "=", before),
            Atom(turns, (before, after, chance)),
        ]
        self.add([Head(atom, chance, after)], body)
        self.publish_many_valued(atom)

    def add_cycle(self):
        arity = 2 if len(self.things) == 2 and self.sometimes(0.3) else 1
        names = [self.new_name("r"), self.new_name("s")][
            : 1 if arity == 2 else self.random.randint(1, 2)
        ]
        x, y, z = self.x, self.y, self.z
        target, sources = ((x, y), [(x, z), (z, y)]) if arity == 2 else ((x,), [(y,), (z,)])
        for name in names:
            self.add([Head(Atom(name, target), self.random.choice(CHANCES))], self.body(target))
        for name in names * self.random.randint(1, 2):
            used = self.random.sample(
                sources, 1 + (len(names) * len(self.things) < 6 and self.sometimes(0.4))
            )
            body = [Atom(self.random.choice(names), arguments) for arguments in used]
            bound = list_variables((*target, *body))
            body += [self.generator(variable) for variable in target]
            if self.sometimes(0.6):
                body.append(self.random.choice([self.condition, self.extra_literal])(bound))
            heads = [Head(Atom(name, target), self.chance())]
            if self.sometimes(0.3):
                heads = self.exclusive(
                    [Atom(name, target), Atom(self.random.choice(names), used[0])]
                )
            self.add(heads, body)
        for name in names:
            self.publish(name, arity)
        self.room = 16
