"""What the spelling of a name or number means, in programs and in tables alike."""

import re
import sys
from collections.abc import Callable
from unicodedata import normalize
lazy from fractions import Fraction

from horn2bn.language.terms import Term, create_float_term

NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
QUOTES = {"'": "'", '"': '"', "\u2018": "\u2019", "\u201c": "\u201d"}
QUOTED = "|".join(rf"{start}(?:[^{end}\\\n]|\\.)*{end}" for start, end in QUOTES.items())

_ESCAPES = {"n": "\n", "\\": "\\", "'": "'", '"': '"'}
_MAX_NUMBER_LENGTH = 1000
# For each decimal mark: a number whose digits may be in groups of three.
_LOCALIZED_NUMBERS = {
    mark: re.compile(
        rf"(-?(?:[1-9][0-9]{{0,2}}([{other}' \xa0\u202f\u2019])[0-9]{{3}}(?:\2[0-9]{{3}})*|[0-9]+))"
        rf"(?:[{mark}]([0-9]+))?([eE][-+]?[0-9]+)?(%?)"
    )
    for mark, other in (".,", ",.")
}


class ParseCache[Meaning](dict[str, Meaning]):
    """Works each spelling out once, so that equal constants also share one object."""

    def __init__(self, work_out: Callable[[str], Meaning]) -> None:
        self._work_out = work_out

    def __missing__(self, spelling: str) -> Meaning:
        meaning = self[spelling] = self._work_out(spelling)
        return meaning


def is_small_integer(spelling: str) -> bool:
    """A quick test for the commonest spelling that `int` reads as `parse_number_token` would."""
    return spelling.isdigit() and spelling.isascii() and spelling[0] != "0" and len(spelling) < 20


def is_word(text: str) -> bool:
    """Whether the text is a name without quotes. `\\w` alone would miss combining marks."""
    return text.isidentifier() or re.fullmatch(r"[^\W\d]\w*", text) is not None


def is_capitalised(spelling: str) -> bool:
    """Whether a name is spelt like a variable."""
    return spelling[0] == "_" or spelling[0].istitle()


def name_of(spelling: str) -> str:
    """The name that a word or quoted text stands for, with its accents composed."""
    if closing := QUOTES.get(spelling[0]):
        spelling = spelling[1:-1]
        if "\\" in spelling or closing in spelling:
            spelling = re.sub(
                rf"\\(.)|{closing}({closing})",
                lambda escape: escape[2] or _ESCAPES.get(escape[1], escape[0]),
                spelling,
            )
    return normalize("NFC", str(spelling))


def fold_name(name: str) -> str:
    """What is left of a name without its case, its kind of spaces and its coding of accents."""
    return normalize("NFKC", name).casefold()


def delocalize_number(text: str, decimal_mark: str) -> str | None:
    """`text` with a decimal point and no thousands separators, or None if it is no number."""
    match = _LOCALIZED_NUMBERS[decimal_mark].fullmatch(text)
    if match is None:
        return None
    whole, separator, fraction, exponent, percent = match.groups("")
    return f"{whole.replace(separator, '')}{'.' * bool(fraction)}{fraction}{exponent}{percent}"


def parse_number_readings(text: str) -> set[float]:
    """The numbers that `text` may be: two for `1,200`, and none for a code such as `007`."""
    if re.match(r"-?0[0-9]", text) or text.endswith("%"):
        return set()
    return {float(plain) for mark in ".," if (plain := delocalize_number(text, mark))}


def parse_number_token(spelling: str) -> Term:
    """The term for `NUMBER`, with an optional minus sign and per cent sign.

    Digits with a leading zero are a name. A number that a float would spoil by moving it towards
    1 is an exact quotient. Raises ValueError, with the reason, for one out of a float's range.
    """
    if len(spelling) > _MAX_NUMBER_LENGTH:
        raise ValueError(f"this number has more than {_MAX_NUMBER_LENGTH} digits")
    digits = spelling.removeprefix("-")
    if digits.isdigit():
        return spelling if digits[0] == "0" and len(digits) > 1 else int(spelling)
    mantissa, _, exponent = spelling.removesuffix("%").lower().partition("e")
    if spelling[-1] == "%":
        spelling = f"{mantissa}e{int(exponent or 0) - 2}"
    number = float(spelling)
    if abs(number) > sys.float_info.max:
        raise ValueError(f"{spelling} is too large; numbers end near 1e308")
    if abs(number) < sys.float_info.min and mantissa.strip("-0."):
        raise ValueError(f"{spelling} is too small to tell from 0; numbers end near 1e-307")
    if len(mantissa) > 15 and abs(1 - number) < 1e-6:
        exact = Fraction(spelling)
        if abs(exact - Fraction(repr(number))) * 10**9 > abs(1 - exact):
            return "/", exact.numerator, exact.denominator
    return create_float_term(number)
