"""The public face of the library. Each method builds one InferenceRequest, and calls one task."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypedDict, Unpack, cast

lazy import polars

from horn2bn.api.compiled_model import CompiledModel
from horn2bn.compiler.planner import REUSE_RUN_COUNT
from horn2bn.formats.facts import FactTables
from horn2bn.formats.literals import Atoms, Evidence, list_texts
from horn2bn.formats.reading import read_files, read_text
from horn2bn.language.program import Program
from horn2bn.language.terms import list_cells
from horn2bn.network.network import Problem
from horn2bn.runtime.errors import Error, InputError
from horn2bn.runtime.files import PathLike, format_suffix, make_source
from horn2bn.runtime.output import protect_inputs, write_atomically
from horn2bn.tasks.answers import Answers
from horn2bn.tasks.compiled import compile_problem
from horn2bn.tasks.conditionals import ConditionalTable, compute_conditional_table
from horn2bn.tasks.marginals import compute_marginals
from horn2bn.tasks.report import Report, make_report
from horn2bn.tasks.request import InferenceRequest, parse_patterns, parse_request
from horn2bn.tasks.resolution import GroundingMode, build_problem, warn_of_unlearned_parameter
from horn2bn.tasks.settings import Options, start_task, validate_integer, validate_positive_number
lazy from horn2bn.formats.columns import KEEP_ADVICE, find_column_atoms
lazy from horn2bn.formats.tables.opening import get_paths, open_cases
lazy from horn2bn.formats.tables.results import concatenate_batches
lazy from horn2bn.formats.writing import write_problem
lazy from horn2bn.formats.writing.phc import write_phc
lazy from horn2bn.grounding.derived_goals import add_derived_goals
lazy from horn2bn.learning.em import EMOptions
lazy from horn2bn.learning.parameters import Outcome, ground_learned_program, learn_parameters
lazy from horn2bn.learning.source_update import format_learned_program
lazy from horn2bn.learning.structure.learner import Structure, learn_network
lazy from horn2bn.learning.structure.search import TOLERANCE, NamedEdges, parse_search_options
lazy from horn2bn.network.separation import Independence
lazy from horn2bn.tasks.explanation import Explanation, explain_answer
lazy from horn2bn.tasks.failure import find_failures
lazy from horn2bn.tasks.independence import check_independence, find_blanket
lazy from horn2bn.tasks.picture import Picture, draw_network
lazy from horn2bn.tasks.scoring import Scoring, create_scorer
lazy from horn2bn.tasks.stages import describe_stage, draw_stage
lazy from horn2bn.tasks.worlds import MostProbable, draw_worlds, find_most_probable


def load(*paths: PathLike, facts: Mapping[str, object] | None = None) -> Model:
    """One program from one or more files, or one network file.

    `facts` maps a relation to a path, a data frame, a dict of columns or a list of rows.
    """
    tables = FactTables(facts or {}, read_files=True)
    return _create_model(read_files(paths, tables), [*paths, *tables.paths])


def parse(text: str, *, facts: Mapping[str, object] | None = None, syntax: str = "phc") -> Model:
    """A model from a string. It reads no file but those named in `facts`."""
    if not isinstance(text, str):
        raise InputError(f"parse takes a string, not {type(text).__name__}; `load` takes a path")
    tables = FactTables(facts or {}, read_files=False)
    return _create_model(read_text(make_source("<string>", text), syntax, tables), tables.paths)


def _create_model(subject: Program | Problem, input_paths: Iterable[PathLike]) -> Model:
    if isinstance(subject, Program) and subject.is_problog:
        subject = add_derived_goals(subject)
    return Model(subject, input_paths)


def learn_structure(
    data: Any,
    *,
    search: str = "tabu",
    score: str = "bic",
    max_parents: int | None = None,
    required: NamedEdges = None,
    forbidden: NamedEdges = None,
    restarts: int | None = None,
    equivalent_sample_size: float = 1,
    prior: float = 0,
    iterations: int = 300,
    ignore: Atoms = None,
    **options: Unpack[Options],
) -> LearnedNetwork:
    """A network with a variable for each column of `data`, its edges and tables both learned.

    `search` is tabu, greedy or tree. `score` is bic (or mdl), aic, or bdeu, which alone uses
    `equivalent_sample_size`. An edge is `"parent->child"` or a pair. `restarts` are of the search,
    and by default 10 for tabu. The rest is as for `Model.learn`.
    """
    em_options = _parse_em_options(
        prior, 0, iterations, {"tolerance": options.get("tolerance") or TOLERANCE}
    )
    searching = parse_search_options(
        search, score, max_parents, required, forbidden, restarts, equivalent_sample_size
    )
    with start_task(options) as settings:
        structure = learn_network(data, list_texts(ignore), searching, settings, em_options)
    return LearnedNetwork(structure, get_paths(data))


class EvidenceOptions(TypedDict, total=False):
    """Each is a mapping from atoms to values, or a list of literals such as `not quake(SF)`."""

    evidence: Evidence  # adds to the model's own
    do: Evidence  # cuts atoms from their causes, and sets them
    had: Evidence  # The evidence is of the actual world, the queries of one in which this held.


class InferenceOptions(EvidenceOptions, Options, total=False):
    pass


class Model:
    """A checked program or network. It never changes, so threads may share it.

    Queries that are passed in replace the model's own.
    """

    def __init__(self, subject: Program | Problem, input_paths: Iterable[PathLike] = ()) -> None:
        self._subject = subject
        self._input_paths = tuple(map(os.path.abspath, input_paths))

    def __getstate__(self) -> tuple[object, dict[str, Any]]:
        """Pickle recurses down a long list, unless it has already met the tail of each cell."""
        return list_cells(self._subject), vars(self)

    def __setstate__(self, state: tuple[object, dict[str, Any]]) -> None:
        vars(self).update(state[1])

    @property
    def warnings(self) -> Sequence[str]:
        return self._subject.warnings

    @property
    def input_paths(self) -> Sequence[str]:
        """The files that the model was read or learned from. No output replaces one."""
        return self._input_paths

    def query(
        self, *atoms: Atoms, query: Atoms = None, **options: Unpack[InferenceOptions]
    ) -> Answers:
        """The posterior of each query: exact within the budget, and sampled beyond it."""
        with start_task(_select_settings(options)) as settings:
            return compute_marginals(self._build_for_answer([*atoms, query], options), settings)

    def check(
        self, *atoms: Atoms, observe: Atoms = None, **options: Unpack[InferenceOptions]
    ) -> Report:
        """Sizes, price and method of `query`; or of `compile`, given `observe`. Nothing is run."""
        runs = 1 if observe is None else REUSE_RUN_COUNT
        with start_task(_select_settings(options)) as settings:
            return make_report(self._build_for_answer(atoms, options, observe), settings, runs)

    def compile(
        self, query: Atoms = None, observe: Atoms = None, **options: Unpack[InferenceOptions]
    ) -> CompiledModel:
        """One circuit for any evidence on the atoms that match `observe`."""
        with start_task(_select_settings(options)) as settings:
            compiled = compile_problem(self._build_for_answer([query], options, observe), settings)
        compiled.evaluator.prepare()
        return CompiledModel(compiled, self._input_paths)

    def score(
        self,
        rows: Any,
        query: Atoms = None,
        *,
        keep: Atoms = None,
        **options: Unpack[InferenceOptions],
    ) -> Any:
        """As `CompiledModel.score`, compiling for the columns that the rows have, or sampling."""
        return self._create_scoring(rows, query, keep, options).build_table()

    def score_batches(
        self,
        rows: Any,
        query: Atoms = None,
        *,
        keep: Atoms = None,
        **options: Unpack[InferenceOptions],
    ) -> Iterator[dict[str, Any]]:
        """As `score`, but a dict of columns at a time."""
        return self._create_scoring(rows, query, keep, options).iterate_batches()

    def sample(
        self, n: int, query: Atoms = None, **options: Unpack[InferenceOptions]
    ) -> polars.DataFrame:
        """`n` worlds from the posterior, a row each, with a `weight` unless they are exact."""
        return concatenate_batches(self.sample_batches(n, query, **options))

    def sample_batches(
        self, n: int, query: Atoms = None, **options: Unpack[InferenceOptions]
    ) -> Iterator[dict[str, Any]]:
        """As `sample`, but a dict of columns at a time."""
        with start_task(_select_settings(options)) as settings:
            return draw_worlds(
                self._build_for_display([query], options), validate_integer("n", n, 0), settings
            )

    def mpe(
        self, *atoms: Atoms, query: Atoms = None, **options: Unpack[InferenceOptions]
    ) -> MostProbable:
        """The most probable joint state of the unobserved atoms; or, given some, of those alone."""
        asked = _flatten_texts([*atoms, query])
        with start_task(_select_settings(options)) as settings:
            return find_most_probable(
                self._build_for_display(asked, options), settings, marginal=bool(asked)
            )

    def explain(
        self, atom: str, *, top: int = 10, **options: Unpack[InferenceOptions]
    ) -> Explanation:
        """Why one answer is what it is. Each of its lists has the `top` strongest items."""
        subject, request = self._subject, self._parse_request([atom], options)
        with start_task(_select_settings(options)) as settings:
            problem = self._build_answerable(request)
            if not isinstance(subject, Program):
                return explain_answer(problem, settings, (), validate_integer("top", top, 1))
            explanation = explain_answer(
                problem, settings, subject.sources, validate_integer("top", top, 1)
            )
            return explanation._replace(failures=find_failures(subject, request, problem))

    def independent(
        self, a: Atoms, b: Atoms, given: Atoms = None, **options: Unpack[EvidenceOptions]
    ) -> Independence:
        """Whether `given` and the evidence d-separate `a` and `b`; if not, an active path."""
        groups = [parse_patterns(self._subject, list_texts(atoms)) for atoms in (a, b, given)]
        return check_independence(
            self._subject, self._parse_request((), _require_evidence_options(options)), *groups
        )

    def markov_blanket(self, atom: str) -> list[str]:
        """The atoms given which this one is independent of all others that can be derived."""
        (pattern,) = parse_patterns(self._subject, list_texts([atom]))
        return find_blanket(self._subject, self._parse_request((), {}), pattern)

    def draw(self, *atoms: Atoms, nodes: int = 50, **options: Unpack[InferenceOptions]) -> Picture:
        """The ground network with its posteriors, or the `nodes` nearest to the queries."""
        request = self._parse_request(atoms, options)
        with start_task(_select_settings(options)) as settings:
            problem = build_problem(self._subject, request, GroundingMode.DISPLAY)
            return draw_network(
                problem, settings, validate_integer("nodes", nodes, 1), request.has_queries
            )

    def describe_stage(self, name: str, *atoms: Atoms, **options: Unpack[InferenceOptions]) -> str:
        """The `program` as rewritten, or the `network`, `order`, `tree` or `circuit` of a query."""
        request = self._parse_request(atoms, options)
        with start_task(_select_settings(options)) as settings:
            return describe_stage(self._subject, request, name, settings)

    def draw_stage(self, name: str, *atoms: Atoms, **options: Unpack[InferenceOptions]) -> Picture:
        """The junction `tree` or the `circuit` of a query."""
        request = self._parse_request(atoms, options)
        with start_task(_select_settings(options)) as settings:
            return draw_stage(self._subject, request, name, settings)

    def learn(
        self,
        data: Any = None,
        *,
        prior: float = 0,
        restarts: int = 0,
        iterations: int = 300,
        ignore: Atoms = None,
        **options: Unpack[InferenceOptions],
    ) -> Learned:
        """The model with each `?`, or each table of a network, fitted to rows as for `score`.

        With no `data`, the evidence is the one case. `prior` is a pseudo-count for each outcome,
        and `tolerance` the share of the log-likelihood that an iteration must gain.
        """
        em_options = _parse_em_options(prior, restarts, iterations, options)
        request = self._parse_request((), options)
        if request.had:
            raise InputError("data is of the actual world, so `had` has no meaning in learning")
        with start_task(_select_settings(options)) as settings:
            outcome = learn_parameters(
                self._subject, data, list_texts(ignore), request, settings, em_options
            )
        return Learned(outcome, [*self._input_paths, *get_paths(data)])

    def cpt(self, atom: str, **options: Unpack[InferenceOptions]) -> ConditionalTable:
        """The conditional probability table of one ground atom."""
        with start_task(_select_settings(options)) as settings:
            return compute_conditional_table(self._build_for_display([atom], options), settings)

    def ground(self, *atoms: Atoms, **options: Unpack[EvidenceOptions]) -> str:
        """The ground network, as a program that loads again."""
        return write_phc(self._build_for_export(atoms, options)).text

    def convert(
        self, path: PathLike, *atoms: Atoms, **options: Unpack[EvidenceOptions]
    ) -> list[str]:
        """Writes the ground network in the extension's format, and returns the warnings."""
        problem = self._build_for_export(atoms, options)
        return [*problem.warnings, *write_problem(problem, path, self._input_paths)]

    def _repr_svg_(self) -> str | None:
        """A notebook shows the picture, if there can be one soon."""
        try:
            return self.draw(time=3).svg
        except Error:
            return None

    def _parse_request(
        self, queries: Iterable[Atoms], options: EvidenceOptions, observe: Atoms = None
    ) -> InferenceRequest:
        evidence, do, had = options.get("evidence"), options.get("do"), options.get("had")
        return parse_request(
            self._subject, _flatten_texts(queries), evidence, list_texts(observe), do, had
        )

    def _build_for_answer(
        self, queries: Iterable[Atoms], options: EvidenceOptions, observe: Atoms = None
    ) -> Problem:
        return self._build_answerable(self._parse_request(queries, options, observe))

    def _build_answerable(self, request: InferenceRequest) -> Problem:
        problem = build_problem(self._subject, request, GroundingMode.ANSWER)
        return warn_of_unlearned_parameter(self._subject, problem)

    def _build_for_display(self, queries: Iterable[Atoms], options: EvidenceOptions) -> Problem:
        request = self._parse_request(queries, options)
        return build_problem(self._subject, request, GroundingMode.DISPLAY)

    def _build_for_export(self, queries: Iterable[Atoms], options: EvidenceOptions) -> Problem:
        request = self._parse_request(queries, _require_evidence_options(options))
        return build_problem(self._subject, request, GroundingMode.EXPORT)

    def _create_scoring(
        self, rows: Any, query: Atoms, keep: Atoms, options: InferenceOptions
    ) -> Scoring:
        with start_task(_select_settings(options)) as settings:
            cases = open_cases(rows)
            observe = find_column_atoms(self._subject, cases, list_texts(keep), KEEP_ADVICE)
            scorer = create_scorer(
                self._build_for_answer([query], options, observe), _select_settings(options)
            )
        return Scoring(scorer, rows, cases, list_texts(keep), settings)


class Learned(Model):
    """A model with its learned numbers, and how they came about."""

    def __init__(self, outcome: Outcome, input_paths: Iterable[PathLike]) -> None:
        super().__init__(outcome.subject, input_paths)
        self._outcome = outcome

    @property
    def log_likelihood(self) -> float:
        return self._outcome.history[-1]

    @property
    def history(self) -> Sequence[float]:
        """The log-likelihood at the start, and after each iteration."""
        return tuple(self._outcome.history)

    @property
    def parameters(self) -> Mapping[str, float]:
        """By `file:line:column` of each `?`, or by `P(a=x | b=y)` in a network."""
        return frozendict(self._outcome.parameters)

    @property
    def unexercised(self) -> Sequence[str]:
        """The parameters of which the data says nothing. They keep their start values."""
        return tuple(self._outcome.unexercised)

    @property
    def text(self) -> str:
        """The user's own program with the numbers filled in; for a network, a `.phc` program."""
        subject = self._subject
        return (
            format_learned_program(subject, self._outcome.numbers)
            if isinstance(subject, Program)
            else self.ground()
        )

    def save(self, path: PathLike) -> list[str]:
        """Writes `text` if the extension is of the program's language, else the whole network."""
        protect_inputs(path, self._input_paths)
        subject = self._subject
        if not isinstance(subject, Program):
            return self.convert(path)
        if format_suffix(path) not in ((".pl", ".plp") if subject.is_problog else (".phc",)):
            problem = ground_learned_program(subject, self._outcome.column_atoms)
            return [*problem.warnings, *write_problem(problem, path, self._input_paths)]
        with write_atomically(path) as stream:
            stream.write(format_learned_program(subject, self._outcome.numbers, path).encode())
        return list(self.warnings)


class LearnedNetwork(Learned):
    """A network whose edges were learned too."""

    def __init__(self, structure: Structure, input_paths: Iterable[PathLike]) -> None:
        super().__init__(structure.outcome, input_paths)
        self._structure = structure

    @property
    def edges(self) -> Sequence[tuple[str, str]]:
        """Each is a parent and its child."""
        return self._structure.edges

    @property
    def structure_score(self) -> float:
        """The graph's BIC, AIC or BDeu, on the scale of the log-likelihood. Higher is better."""
        return self._structure.score


def _parse_em_options(prior: float, restarts: int, iterations: int, options: Options) -> EMOptions:
    return EMOptions(
        validate_positive_number("prior", prior) if prior else 0.0,
        validate_integer("restarts", restarts, 0),
        validate_integer("iterations", iterations, 1),
        options.get("tolerance") or EMOptions().tolerance,
    )


def _select_settings(options: InferenceOptions) -> Options:
    return cast(
        Options, {k: v for k, v in options.items() if k not in EvidenceOptions.__annotations__}
    )


def _require_evidence_options(options: EvidenceOptions) -> EvidenceOptions:
    for name in options.keys() - EvidenceOptions.__annotations__.keys():
        raise InputError(f"there is no option {name} here; expected one of: evidence, do, had")
    return options


def _flatten_texts(groups: Iterable[Atoms]) -> list[str]:
    return [text for atoms in groups for text in list_texts(atoms)]
