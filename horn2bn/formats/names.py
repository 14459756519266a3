"""Finding an atom or a column by a name that may be spelt otherwise."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from horn2bn.formats.literals import canonicalize_atom, unquote_name
from horn2bn.language.constants import fold_name
from horn2bn.runtime.errors import InputError, suggest_name
lazy from horn2bn.formats.writing.bif import format_variable_name

type _Normalizer = Callable[[str], str]


def _normalize_atom(name: str) -> str:
    return canonicalize_atom(unquote_name(name.strip()))


def _fold_atom(name: str) -> str:
    return fold_name(_normalize_atom(name))


def _restore_problog_name(name: str) -> str:
    return re.sub(r"^(\w+)_(?=\(|$)", r"\1", _normalize_atom(name))


def _format_for_bif(name: str) -> str:
    return format_variable_name(name)


class NameIndex:
    """Matches a name as it is spelt; else but for quotes; else but for spaces too; else,
    unless `is_case_sensitive`, but for case too; else as `convert` changes it for BIF or ProbLog.
    """

    def __init__(self, names: Sequence[str], is_case_sensitive: bool = False) -> None:
        self._names = names
        # Each pair normalizes the known names and the requested one.
        self._normalizers: list[tuple[_Normalizer, _Normalizer]] = [
            (str, str),
            (unquote_name, str.strip),
            (_normalize_atom, _normalize_atom),
            *([] if is_case_sensitive else [(_fold_atom, _fold_atom)]),
            (_format_for_bif, str.strip),
            (_restore_problog_name, _normalize_atom),
        ]
        self._indices: dict[_Normalizer, dict[str, list[int]]] = {}

    def find_index(self, name: str) -> int | None:
        for normalize_known, normalize_requested in self._normalizers:
            if normalize_known not in self._indices:
                indices = defaultdict(list)
                for index, known in enumerate(self._names):
                    if known:
                        indices[normalize_known(known)].append(index)
                self._indices[normalize_known] = indices
            matches = self._indices[normalize_known].get(normalize_requested(name), ())
            if len(matches) == 1:
                return matches[0]
        return None

    def require_index(self, name: str, message_prefix: str) -> int:
        index = self.find_index(name)
        if index is None:
            raise InputError(f"{message_prefix} {name}.{suggest_name(name, self._names)}")
        return index
