"""The options of a search for a structure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from horn2bn.runtime.errors import InputError
from horn2bn.tasks.settings import validate_integer, validate_positive_number

type NamedEdges = str | Iterable[str | Sequence[str]] | None  # "a->b" or ("a", "b")

# For the fit of each graph. EM's slow last digits would be most of the work, and change no ranking.
TOLERANCE = 1e-6

_METHODS = ("tabu", "greedy", "tree")
_SCORES = ("bic", "mdl", "aic", "bdeu")
_TABU_RESTARTS = 10


class Search(NamedTuple):
    method: str
    score: str
    max_parents: int | None
    required: NamedEdges
    forbidden: NamedEdges
    restarts: int
    imagined_rows: float


def parse_search_options(
    method: str,
    score: str,
    max_parents: int | None,
    required: NamedEdges,
    forbidden: NamedEdges,
    restarts: int | None,
    equivalent_sample_size: float,
) -> Search:
    for name, value, known in ("search", method, _METHODS), ("score", score, _SCORES):
        if value not in known:
            raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}")
    if restarts is None:
        restarts = _TABU_RESTARTS if method == "tabu" else 0
    return Search(
        method,
        score,
        None if max_parents is None else validate_integer("max_parents", max_parents, 0),
        required,
        forbidden,
        validate_integer("restarts", restarts, 0),
        validate_positive_number("equivalent_sample_size", equivalent_sample_size),
    )
