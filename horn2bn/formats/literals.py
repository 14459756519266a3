"""Evidence as callers give it, whether the model is a program or a network."""

import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any, NamedTuple
from unicodedata import normalize

from horn2bn.language.constants import QUOTED, fold_name, parse_number_readings
from horn2bn.language.terms import format_answer_name
from horn2bn.runtime.errors import InputError, suggest_name
from horn2bn.runtime.limits import NESTING
lazy from horn2bn.formats.writing.bif import format_state_name

type Atoms = str | Iterable[str] | None
type Evidence = Mapping[str, Any] | Iterable[str] | None
type States = Sequence[str] | None  # None for false and true

_NEGATION = re.compile(r"(?:not\s+|not(?=\()|\\\+\s*)")
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)


class Observed(NamedTuple):
    atom: str
    value: Any  # a value, a collection of values, or a likelihood for each value
    holds: bool = True


def parse_evidence(evidence: Evidence, names: Container[str] = ()) -> list[Observed]:
    """From a mapping of atoms to values, or from literals. A value of None or NaN is unknown."""
    if evidence is None:
        return []
    if hasattr(evidence, "items"):
        return [
            Observed(_require_string(atom), value)
            for atom, value in evidence.items()
            if value is not None and not (isinstance(value, float) and value != value)
        ]
    return [read_literal(text, names) for text in list_texts(evidence)]


def list_texts(given: Atoms) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [] if given is None else [_require_string(given)]
    return [_require_string(text) for text in given]


def _require_string(given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"expected an atom as a string, such as 'alarm(Holmes)', not {given!r}")
    return given


def read_literal(text: str, names: Container[str] = ()) -> Observed:
    """`a`, `not a`, `a=v`, `a!=v`, `a={u,v}` or `a={u:0.9,v:0.1}`.

    `names` are a network's variables, which are recognised whatever they hold: `not ok`, `x>=5`.
    """
    text, negations = text.strip(), 0
    while not (pieces := _split_after_name(text, names)) and (negation := _NEGATION.match(text)):
        text = text[negation.end() :]
        text = (text[1:-1] if text[:1] + text[-1:] == "()" else text).strip()
        negations += 1
        if negations > NESTING.value:
            raise NESTING.create_error("this literal is nested too deeply")
    holds = negations % 2 == 0
    atom, *rest = pieces or split_outside_brackets(text, "=")
    if not rest:
        return Observed(atom, True, holds)
    spelt = "=".join(rest).strip()
    value: Any = spelt
    if spelt[:1] + spelt[-1:] == "{}":
        value = [item.strip() for item in split_outside_brackets(spelt[1:-1], ",")]
        pairs = [split_outside_brackets(item, ":") for item in value]
        if all(len(pair) == 2 for pair in pairs):
            try:
                value = {state.strip(): float(weight) for state, weight in pairs}
            except ValueError:
                raise InputError(f"in {text}, each likelihood must be a number") from None
    if atom.endswith("!") and atom not in names:
        atom, holds = atom[:-1], not holds
    return Observed(atom.strip(), value, holds)


def _split_after_name(text: str, names: Container[str]) -> list[str]:
    """The longest of `names` that begins `text`, with any `!`; then the value, if there is one."""
    if not names or text in names:
        return [text] if names else []
    for sign in reversed(list(re.finditer("=", text))):
        atom = text[: sign.start()].rstrip()
        if atom in names or atom.removesuffix("!").rstrip() in names:
            return [atom, text[sign.end() :]]
    return []


def split_outside_brackets(text: str, separator: str) -> list[str]:
    if separator not in text:
        return [text]
    pieces, start, depth = [], 0, 0
    for match in re.finditer(rf"{QUOTED}|[][(){{}}{separator}]", text):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if match[0] == separator and depth == 0:
            pieces.append(text[start : match.start()])
            start = match.end()
    return [*pieces, text[start:]]


def canonicalize_atom(atom: str) -> str:
    """An atom as answers spell it: with no spaces, and no quotes around a word."""
    return re.sub(
        rf"{QUOTED}|\s+",
        lambda m: "" if m[0].isspace() else format_answer_name(unquote_name(m[0])),
        normalize("NFC", atom),
    )


def match_labels(pattern: str, labels: Collection[str]) -> list[str]:
    """The answers that a query stands for, where there is no program to say what is a constant."""
    pattern = pattern if pattern in labels else canonicalize_atom(pattern)
    if pattern in labels:
        return [pattern]
    found = [label for label in labels if label.startswith(f"{pattern}=")]
    if not found and "(" in pattern:
        known = {word for label in labels for word in re.findall(r"\w+", label)}
        name, *arguments = _split_atom(pattern)
        free = [re.fullmatch(r"_\w*|[A-Z]\d*", a) and a not in known for a in arguments]
        for label in labels:
            other, *values = _split_atom(label)
            if (other, len(values)) == (name, len(arguments)):
                bound: dict[str, str] = {}
                pairs = zip(arguments, values, free, strict=True)
                if all(a == "_" or v == (bound.setdefault(a, v) if f else a) for a, v, f in pairs):
                    found.append(label)
    if not found:
        raise InputError(
            f"{pattern} is not among the queries that this model was compiled for."
            f"{suggest_name(pattern, labels)}"
        )
    return found


def _split_atom(label: str) -> list[str]:
    name, _, arguments = split_outside_brackets(label, "=")[0].partition("(")
    return [name, *split_outside_brackets(arguments[:-1], ",")]


def unquote_name(text: str) -> str:
    if re.fullmatch(QUOTED, text):
        return re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], text[1:-1])
    return text


def find_value_index(atom: str, states: States, value: object) -> int:
    """Which state a value names: as spelt; else but for quotes or case; else by its meaning."""
    text = str(value).strip()
    if states is None:
        if text.lower() not in TRUTHS:
            raise InputError(f"{atom} is true or false, not {text}")
        return int(TRUTHS[text.lower()])
    if text in states:
        return states.index(text)
    for matches in _match_states(text, [unquote_name(state) for state in states]):
        if sum(matches) == 1:
            return matches.index(True)
    raise InputError(
        f"{atom} has no value {text}; its values are {', '.join(states[:20])}"
        f"{', ...' * (len(states) > 20)}.{suggest_name(text, states)}"
    )


def _match_states(text: str, states: Sequence[str]) -> Iterator[list[bool]]:
    """Whether `text` names each of `states`, by ever looser comparisons."""
    yield [state == text for state in states]
    text = unquote_name(text)
    yield [state == text for state in states]
    yield [fold_name(state) == fold_name(text) for state in states]
    # A data frame turns a column of integers with gaps into floats.
    numbers = parse_number_readings(text)
    yield [not numbers.isdisjoint(_parse_state_number(state)) for state in states]
    # A digit could be a truth value or an index, so it counts only where the two agree.
    truths = [_parse_truth_word(state) for state in states]
    truth = TRUTHS.get(text.lower()) if truths == [False, True] else _parse_truth_word(text)
    yield [truth is not None and other == truth for other in truths]
    yield [format_state_name(state) == text for state in states]


def _parse_state_number(state: str) -> set[float]:
    """In a model, the point of `1.200` is a decimal point."""
    readings = parse_number_readings(state)
    return {min(readings, key=abs)} if "." in state and readings else readings


def _parse_truth_word(text: str) -> bool | None:
    # A lone letter or digit among many values is too likely to mean something else.
    return TRUTHS.get(text.lower()) if text.isalpha() and len(text) > 1 else None


def strip_value(key: str) -> str:
    """The atom in a key of the evidence, which may name a value too: `{"fever=high": True}`."""
    return split_outside_brackets(key, "=")[0].removesuffix("!").strip()


def compute_likelihoods(observed: Observed, atom: str, states: States) -> tuple[float, ...]:
    key, value, holds = observed
    if key.strip() != atom.strip():
        truth, literal = compute_likelihoods(observed, key, None), read_literal(key)
        if literal.atom != atom.strip():
            raise InputError(f"expected an atom, `atom=value` or `atom!=value`, not {key}")
        return tuple(truth[bool(w)] for w in compute_likelihoods(literal, atom, states))
    weights = [0.0] * (2 if states is None else len(states))
    if isinstance(value, Mapping):
        for state, weight in value.items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < inf:
                raise InputError(f"a likelihood of {atom} is a number from 0 up, not {weight!r}")
            weights[find_value_index(atom, states, state)] = float(weight)
        if len(value) < len(weights) or not holds:
            raise InputError(f"give {atom} a likelihood for each of its values, without `not`")
        return tuple(weights)
    several = isinstance(value, Collection) and not isinstance(value, str)
    for state in value if several else [value]:
        weights[find_value_index(atom, states, state)] = 1.0
    return tuple(weights if holds else [1 - weight for weight in weights])


def format_evidence(name: str, states: Sequence[str] | None, weights: Sequence[float]) -> str:
    """A literal that `read_literal` reads back."""
    spelt = states or ("false", "true")
    values = [spelt[value] for value, weight in enumerate(weights) if weight]
    if not set(weights) <= {0, 1}:
        values = [f"{state}:{weight:g}" for state, weight in zip(spelt, weights, strict=True)]
    elif len(values) == 1:
        return f"{name}={values[0]}" if states else name if weights[1] else f"not {name}"
    return f"{name}={{{','.join(values)}}}"
