"""What a query returns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
lazy from html import escape

from horn2bn.formats.literals import canonicalize_atom, split_outside_brackets
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import Error, suggest_name

_HTML_ROWS = 100


class UnknownAnswerError(Error, KeyError):
    """An atom that was not asked about."""

    __str__ = Exception.__str__


class Answers(Mapping[str, float]):
    """The posterior probability of each query, such as `burglary(Holmes)` or `fever(ann)=high`."""

    __slots__ = (
        "_effective",
        "_index",
        "_log_evidence",
        "_probabilities",
        "_reason",
        "_stderr",
        "_warnings",
    )

    def __init__(
        self,
        index: Mapping[str, int],
        probabilities: Floats,
        log_evidence: float | None,
        reason: str,
        warnings: Sequence[str] = (),
        stderr: Mapping[str, float | None] | None = None,
        effective_samples: float | None = None,
    ) -> None:
        self._index = index
        self._probabilities = probabilities
        self._log_evidence = log_evidence
        self._reason = reason
        self._warnings = warnings
        self._stderr = stderr
        self._effective = effective_samples

    @property
    def method(self) -> str:
        """`exact` if every answer is, else `sample`."""
        return "exact" if self._stderr is None else "sample"

    @property
    def reason(self) -> str:
        """Why that method answered."""
        return self._reason

    @property
    def log_evidence(self) -> float | None:
        """The natural logarithm of the evidence's probability, if the method can estimate it."""
        return self._log_evidence

    @property
    def stderr(self) -> Mapping[str, float | None] | None:
        """Each answer's standard error, None for an exact one; or None if all are exact."""
        return self._stderr

    @property
    def effective_samples(self) -> float | None:
        """How many independent samples the estimates are worth, in the worst part."""
        return self._effective

    @property
    def warnings(self) -> Sequence[str]:
        return self._warnings

    @property
    def array(self) -> Floats:
        """A copy of the probabilities, in the order of the keys."""
        return self._probabilities.flatten()

    def __getitem__(self, atom: str) -> float:
        position = self._index.get(atom)
        if position is None and isinstance(atom, str):
            position = self._find(atom)
        if position is None:
            raise UnknownAnswerError(f"{atom} was not asked.{suggest_name(str(atom), self._index)}")
        return self._probabilities.item(position)

    def __contains__(self, atom: object) -> bool:
        return isinstance(atom, str) and (atom in self._index or self._find(atom) is not None)

    def _find(self, atom: str) -> int | None:
        """However it is spaced and quoted. Only a conjunction has spaces of its own."""
        wanted = canonicalize_atom(atom)
        if wanted in self._index or not (
            atom.startswith("not") or len(split_outside_brackets(atom, ",")) > 1
        ):
            return self._index.get(wanted)
        return next(
            (index for key, index in self._index.items() if canonicalize_atom(key) == wanted), None
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)

    def __repr__(self) -> str:
        return f"Answers({dict(self)}, method={self.method!r})"

    def _repr_html_(self) -> str:
        rows = []
        for atom, probability in islice(self.items(), _HTML_ROWS):
            stderr = (self.stderr or {}).get(atom)
            bar = f"background:#2f6fd0;height:.8em;width:{100 * probability:.1f}%"
            rows.append(
                f'<tr><td style="text-align:left"><code>{escape(atom)}</code></td>'
                f"<td>{probability:.6g}{f' ± {stderr:.2g}' if stderr else ''}</td>"
                f'<td><div style="width:10em;background:#8883"><div style="{bar}"></div></div>'
                "</td></tr>"
            )
        shown = f"; the first {_HTML_ROWS} of {len(self):,}" if len(self) > _HTML_ROWS else ""
        caption = f'<caption style="caption-side:bottom">{self.method}{shown}</caption>'
        return f"<table>{caption}{''.join(rows)}</table>"
