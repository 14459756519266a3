"""Keeping users' names from running as formulas when a spreadsheet opens our CSV."""

import re

# Polars' regular expressions read these too. A sign is harmless in front of a plain number.
FORMULA = r"^\s*[=+@\t\r-]"
NUMBER = r"^[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$"
# A cell that also ends in an apostrophe is a quoted name.
ESCAPED_FORMULA = r"^'(\s*[=+@\t\r-](?s:.*[^'])?)$"


def escape_formula(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA, cell) and not re.match(NUMBER, cell) else cell


def unescape_formula(cell: str) -> str:
    return re.sub(ESCAPED_FORMULA, r"\1", cell)
