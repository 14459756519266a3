"""The public face of a compiled circuit."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

from horn2bn.formats.literals import Atoms, Evidence, list_texts
from horn2bn.runtime.files import PathLike
from horn2bn.runtime.output import protect_inputs
from horn2bn.tasks.answers import Answers
from horn2bn.tasks.compiled import Compiled
from horn2bn.tasks.settings import Options, parse_options
lazy from horn2bn.formats.h2b import read_h2b, write_h2b
lazy from horn2bn.formats.tables.opening import open_cases
lazy from horn2bn.tasks.gradient import Differentiator, Gradient
lazy from horn2bn.tasks.scoring import Scoring


def load_compiled(path: PathLike) -> CompiledModel:
    """What `CompiledModel.save` wrote. The file is checked, and holds no code."""
    return CompiledModel(Compiled(*read_h2b(path)))


class CompiledModel:
    """A circuit for fixed queries and evidence that varies. Threads may share it."""

    def __init__(self, compiled: Compiled, input_paths: Sequence[str] = ()) -> None:
        self._compiled = compiled
        self._input_paths = input_paths

    @property
    def queries(self) -> Sequence[str]:
        return tuple(self._compiled.signature.queries)

    @property
    def observable(self) -> Sequence[str]:
        return tuple(self._compiled.signature.observable)

    def query(self, evidence: Evidence = None, *, query: Atoms = None) -> Answers:
        """The posterior of every query, or of those that match `query`, by one pass each way."""
        if query is None:
            return self._compiled.query(evidence)
        return self._compiled.select_queries(list_texts(query)).query(evidence)

    def score(
        self, rows: Any, query: Atoms = None, *, keep: Atoms = None, **options: Unpack[Options]
    ) -> Any:
        """The `keep` columns, a column for each query, and `log_evidence`, for each row.

        `rows` is a data frame, a dict of columns or a list of dicts, and the result is of the same
        kind; or a CSV or Parquet path, for a Polars frame. Blank, `?`, None and NaN are unknown.
        An impossible row has NaN for each query, and a log evidence of minus infinity.
        """
        return self._create_scoring(rows, query, keep, options).build_table()

    def score_batches(
        self, rows: Any, query: Atoms = None, *, keep: Atoms = None, **options: Unpack[Options]
    ) -> Iterator[dict[str, Any]]:
        """As `score`, but a dict of columns at a time, so that a file of any size fits memory."""
        return self._create_scoring(rows, query, keep, options).iterate_batches()

    @property
    def parameters(self) -> Mapping[str, float]:
        """The `?`s, or the nonzero numbers of a network's tables, in the order of `gradient`."""
        return frozendict(self._differentiator.parameters)

    def gradient(
        self, rows: Any = None, parameters: Any = None, **options: Unpack[Options]
    ) -> Gradient:
        """The log-likelihood of rows such as `score` reads, and its gradient, at `parameters`.

        Those are numbers in order, or some by name. Where they must sum to 1, as in a row of a
        table, they are divided by their sum.
        """
        return self._differentiator.gradient(rows, parameters, parse_options(options))

    @cached_property
    def _differentiator(self) -> Differentiator:
        return Differentiator(self._compiled)

    def save(self, path: PathLike) -> None:
        protect_inputs(path, self._input_paths)
        write_h2b(self._compiled.signature, self._compiled.evaluator, path)

    def _create_scoring(self, rows: Any, query: Atoms, keep: Atoms, options: Options) -> Scoring:
        compiled = self._compiled.select_queries(list_texts(query))
        return Scoring(compiled, rows, open_cases(rows), list_texts(keep), parse_options(options))
