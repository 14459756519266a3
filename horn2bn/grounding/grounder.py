"""The grounder's entry point, which calls its passes in order."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from horn2bn.grounding.assembly import assemble_network
from horn2bn.grounding.causes import Causes
from horn2bn.grounding.combination import lower_combinations
from horn2bn.grounding.context import FALSE, GroundingContext
from horn2bn.grounding.cycles import check_cycles, compute_scc_indices, simplify_to_fixpoint
from horn2bn.grounding.engine import Engine
from horn2bn.grounding.rows import Rows, find_value_position
from horn2bn.grounding.rules import NO_CAUSE, Procedure
from horn2bn.grounding.tables import check_tables, merge_rows
from horn2bn.grounding.targets import Targets, is_ground
from horn2bn.grounding.translation import translate_program
from horn2bn.grounding.values import Compounds, GroundingError
from horn2bn.language.goals import describe_unknown_constant, has_number
from horn2bn.language.program import HIDDEN, Atom, Observation, Program, Query
from horn2bn.language.terms import Term, Variable, format_term, iterate_subterms
from horn2bn.network.network import EvidenceFactor, Problem
from horn2bn.rewriting.closure import respell_closures
from horn2bn.runtime import progress
from horn2bn.runtime.arrays import Flags, Ints
from horn2bn.runtime.errors import InputError, SourceLocation
lazy from horn2bn.rewriting.problog.modes import read_left_to_right


class Goals(NamedTuple):
    """What gets a node, with its ancestors. With no goal, everything derivable is asked."""

    queries: Sequence[Query] = ()
    evidence: Sequence[Observation] = ()
    observe: Sequence[Query] = ()  # patterns of the atoms whose evidence comes later
    referenced: Sequence[Atom] = ()  # ground atoms whose nodes the caller needs
    opened: Sequence[Atom] = ()  # likewise, and free to take any value, for an intervention
    keeps_everything: bool = False  # adds all uncertain atoms to `observe`


class Grounding(NamedTuple):
    problem: Problem
    nodes: dict[tuple[str, tuple[Term, ...]], int]  # of referenced and opened (name, arguments)


def rewrite_program(program: Program, goals: Goals, as_written: bool) -> tuple[Program, Program]:
    """The program with ProbLog's modes made explicit; and that with its closures respelt."""
    queries, evidence, observe, referenced, opened, keeps_everything = goals
    atoms = [goal.atom for group in (queries, evidence, observe) for goal in group]
    atoms += referenced
    if program.is_problog:
        program = read_left_to_right(
            program, [*atoms, *opened] if atoms and not keeps_everything else (), opened
        )
    if as_written or keeps_everything:
        return program, program
    return program, respell_closures(program, atoms, opened)


def ground_program(program: Program, goals: Goals, as_written: bool = False) -> Grounding:
    """Unless it must be `as_written`, a transitive closure may be derived in another way."""
    program, respelt = rewrite_program(program, goals, as_written)
    if respelt is not program:
        # The other direction may leave a variable unbound, and errors should show the user's text.
        with suppress(InputError):
            return _ground_rewritten(respelt, goals)
    return _ground_rewritten(program, goals)


def _check_intervention_constants(
    program: Program, underivable: Sequence[Atom], goals: Sequence[Atom]
) -> None:
    """An opened atom always exists, so a misspelt one would go unnoticed, and change nothing."""
    named = {term for goal in goals for term in iterate_subterms(*goal.arguments)}
    for atom in underivable:
        unused = tuple(
            t for t in iterate_subterms(*atom.arguments) if type(t) is not tuple and t not in named
        )
        sentence = describe_unknown_constant(atom._replace(arguments=unused), program)
        for term in unused if not program.relations[atom.predicate].domains else ():
            if isinstance(term, int | float) and not has_number(program, term):
                sentence = sentence or f"The model has no constant {term!r}."
        if sentence:
            spelt = format_term((atom.name, *atom.arguments))
            raise InputError(f"cannot intervene on {spelt}. {sentence}", atom.location)


def _ground_rewritten(program: Program, goals: Goals) -> Grounding:
    queries, evidence, observe, referenced, opened, keeps_everything = goals
    literals = [*(observation.atom for observation in evidence), *referenced]
    rows, compounds = Rows(program.sources), Compounds()
    engine = Engine(rows, compounds)
    procedures = translate_program(program, opened, rows, compounds)
    targets = Targets(engine, procedures)
    everything = not (queries or literals) and (keeps_everything or not observe)
    if everything:
        queries = _list_all_queries(program, targets)
    elif keeps_everything:
        patterns = _list_all_queries(program, targets)
        observe = [*observe, *(q for q in patterns if not procedures[q.atom.predicate].certain)]
    asked, observed, watched, freed = targets.resolve_goals(
        [(query.atom, False) for query in queries],
        [(atom, False) for atom in literals],
        [(query.atom, True) for query in observe],
        [(atom, False) for atom in opened],
    )

    context = GroundingContext(engine.atoms, rows, engine.conditions, set(chain(*freed)))
    found = Causes.concatenate_parts(engine.collect_causes(), targets.list_certain_causes())
    if opened:
        heads = set(found.head[found.row != NO_CAUSE].tolist())
        underivable = [a for a, atoms in zip(opened, freed, strict=True) if heads.isdisjoint(atoms)]
        queried = [goal.atom for goal in chain(program.queries, queries, observe)]
        _check_intervention_constants(program, underivable, queried)
    causes, possible, component = simplify_to_fixpoint(found, context)
    selection = _Selection(program, context, possible)
    if everything:
        asked = [selection.select_derivable(atoms) for atoms in asked]
    else:
        asked = [
            selection.select_instances(q.atom, atoms)
            for q, atoms in zip(queries, asked, strict=True)
        ]
    observed = list(map(selection.select_instances, literals, observed, strict=True))
    watched = [
        selection.select_instances(query.atom, atoms, whole_domains=True)
        for query, atoms in zip(observe, watched, strict=True)
    ]

    roots = list(chain.from_iterable([*asked, *observed, *watched, *freed]))
    causes, needed, component = _lower_causes(found, causes, roots, possible, component, context)
    network, terms, node_of = assemble_network(
        causes, needed, component, context, bool(compounds.known)
    )
    nodes = node_of.tolist()
    events = [
        (nodes[atom], value)
        for query, atoms in zip(queries, asked, strict=True)
        if atoms
        for values in [
            _list_named_values(query.atom, query.value, context.get_procedure(atoms[0]), compounds)
        ]
        for atom in atoms
        for value in values
    ]
    findings = [
        EvidenceFactor(
            nodes[atom], _compute_likelihoods(observation, context.get_procedure(atom), compounds)
        )
        for observation, (atom,) in zip(evidence, observed[: len(evidence)], strict=True)
    ]
    observable = tuple(dict.fromkeys(nodes[atom] for atoms in watched for atom in atoms))
    problem = Problem(
        network, list(dict.fromkeys(events)), findings, observable, terms, tuple(selection.warnings)
    )
    requested = zip([*referenced, *opened], [*observed[len(evidence) :], *freed], strict=True)
    return Grounding(problem, {goal[:2]: nodes[atom] for goal, (atom,) in requested})


def _list_all_queries(program: Program, targets: Targets) -> list[Query]:
    locations = {facts.predicate: SourceLocation(facts.source, 1) for facts in program.facts}
    locations |= {
        h.atom.predicate: h.atom.location for clause in program.clauses for h in clause.heads
    }
    return [
        Query(Atom(name, tuple(Variable(f"_{i}") for i in range(arity)), locations[name, arity]))
        for name, arity in program.relations
        if (name, arity) in locations
        and not name.startswith(HIDDEN)
        and targets.is_callable_unbound((name, arity))
    ]


class _Selection:
    """Which instances of a goal get a node, now that it is known which can be true."""

    def __init__(
        self, program: Program, context: GroundingContext, possible: Sequence[int]
    ) -> None:
        self.warnings = list(program.warnings)
        self._program = program
        self._context = context
        self._possible = possible

    def select_derivable(self, atoms: Sequence[int]) -> Sequence[int]:
        """A many-valued atom always has some value."""
        possible, procedure = self._possible, self._context.get_procedure
        return [atom for atom in atoms if possible[atom] != FALSE or procedure(atom).values]

    def select_instances(
        self, goal: Atom, atoms: Sequence[int], whole_domains: bool = False
    ) -> Sequence[int]:
        derivable = self.select_derivable(atoms)
        if derivable and len(derivable) == len(atoms):
            return atoms
        if not derivable and (sentence := describe_unknown_constant(goal, self._program)):
            spelt = format_term((goal.name, *goal.arguments))
            if not self._program.is_problog:
                raise InputError(f"nothing derives {spelt}. {sentence}", goal.location)
            self.warnings.append(f"{goal.location!r}: nothing derives {spelt}. {sentence}")
        declared = whole_domains and self._program.relations[goal.predicate].domains
        return atoms if declared or is_ground(goal) else derivable


def _lower_causes(
    found: Causes,
    causes: Causes,
    roots: Sequence[int],
    possible: Sequence[int],
    component: Ints,
    context: GroundingContext,
) -> tuple[Causes, Flags, Ints]:
    """Check what the roots need, and leave only cause nodes.

    Returns the needed causes and atoms, and each atom's component.
    """
    progress.report_progress("Grounding")
    # Simplification took each table to be sound, so those that it evaluated away are checked too.
    is_table = context.select_by_combination("table")
    if is_table.any():
        is_table &= found.find_ancestors(roots, context.count)
    tables = np.flatnonzero(is_table).tolist()
    needed = causes.find_ancestors([*roots, *tables], context.count)
    causes = causes.select_causes(needed[causes.head])
    check_cycles(causes, component, context)
    lowered = merge_rows(lower_combinations(causes, context), context)
    if tables:
        check_tables(tables, lowered, possible, context)
    if lowered is causes:
        return causes, needed, component
    needed = lowered.find_ancestors(roots, context.count)
    if len(component) < context.count:
        component = compute_scc_indices(lowered, context)
    return lowered.select_causes(needed[lowered.head]), needed, component


def _list_named_values(
    atom: Atom, value: Term | None, procedure: Procedure, compounds: Compounds
) -> Sequence[int]:
    """The values of an atom that a query or an observation speaks of."""
    if procedure.values is None:
        return (1,)
    if value is None:
        return range(procedure.size)
    try:
        return (find_value_position(procedure.values, compounds.intern_term(value)),)
    except GroundingError as fault:
        raise fault.attach_location(atom.location) from None


def _compute_likelihoods(
    observation: Observation, procedure: Procedure, compounds: Compounds
) -> tuple[float, ...]:
    if procedure.values is None:
        return (0.0, 1.0) if observation.holds else (1.0, 0.0)
    named = _list_named_values(observation.atom, observation.value, procedure, compounds)
    return tuple(float((value in named) == observation.holds) for value in range(procedure.size))
