"""Arguments and options that several commands share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from horn2bn.runtime.errors import InputError
from horn2bn.runtime.files import format_suffix
from horn2bn.tasks.settings import METHODS, parse_bytes


def _combine_decorators[Command](*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _parse_named_paths(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    paths = {name: path for name, _, path in (pair.partition("=") for pair in pairs)}
    if not all(paths.values()) or len(paths) < len(pairs):
        raise click.BadParameter("write NAME=PATH, once for each relation")
    return paths


@contextmanager
def as_usage(option: str) -> Iterator[None]:
    """The library's complaint about an option's value is a mistake of usage."""
    try:
        yield
    except InputError as error:
        raise click.BadParameter(str(error), param_hint=option) from None


def _parse_memory_option(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    with as_usage("--memory"):
        return None if text is None else int(parse_bytes(text))


facts = click.option(
    "--facts",
    multiple=True,
    metavar="NAME=PATH",
    callback=_parse_named_paths,
    help="Take a relation's facts from this CSV or Parquet file.",
)
model = _combine_decorators(
    click.argument("files", nargs=-1, required=True, metavar="FILE..."), facts
)
queries = click.option(
    "-q",
    "--query",
    "queries",
    multiple=True,
    metavar="ATOM",
    help="Ask this, not the file's queries.",
)
evidence_options = _combine_decorators(
    click.option(
        "-e", "--evidence", multiple=True, metavar="LITERAL", help="Add to the file's evidence."
    ),
    click.option("--do", multiple=True, metavar="LITERAL", help="Cut from its causes, and set."),
    click.option("--had", multiple=True, metavar="LITERAL", help="Ask what if this had held."),
)
observe = click.option(
    "--observe", multiple=True, metavar="PATTERN", help="Atoms whose evidence comes later."
)
_OUTPUT_FORMATS = click.Choice(["table", "json", "csv"])
output_format = click.option(
    "--format",
    "output_format",
    type=_OUTPUT_FORMATS,
    default="table",
    help="Of the output.",
)
_POSITIVE = click.FloatRange(0, min_open=True)
_budget = _combine_decorators(
    click.option(
        "--memory", metavar="SIZE", callback=_parse_memory_option, help="For tables. Default: 4G."
    ),
    click.option("--time", type=_POSITIVE, metavar="SECONDS", help="A time limit. Default: 60."),
    click.option("--threads", type=click.IntRange(1), metavar="N", help="Default: every core."),
)
exact_settings = _combine_decorators(
    click.option("--method", type=click.Choice(["auto", "exact"]), help="Both are exact here."),
    _budget,
)
planning_settings = _combine_decorators(
    click.option("--method", type=click.Choice(METHODS), help="Default: auto."), _budget
)
seed = click.option("--seed", type=click.IntRange(0), metavar="N", help="Default: 0.")
cluster = click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to spread work over.")
learning_tolerance = click.option(
    "--tolerance", type=_POSITIVE, metavar="SHARE", help="Of the log-likelihood, to gain per step."
)
settings = _combine_decorators(
    planning_settings,
    click.option("--samples", type=click.IntRange(1), metavar="N", help="How many to draw."),
    click.option("--tolerance", type=_POSITIVE, metavar="STDERR", help="Default: 0.002."),
    seed,
    cluster,
)


def reject_unused(values: Mapping[str, object], names: Iterable[str], reason: str) -> None:
    for name in names:
        if values[name] is not None:
            raise click.UsageError(f"--{name} has no effect, since {reason}")


def check_output_format(output: str | None, output_format: str | None) -> None:
    if output and output_format and format_suffix(output) != f".{output_format}":
        raise click.UsageError(
            f"--format {output_format} contradicts the extension of {output}; omit it"
        )


keep = click.option("--keep", multiple=True, metavar="COLUMN", help="Copy this column through.")
table_output = _combine_decorators(
    click.option("-o", "--output", metavar="OUT", help="Write a .csv, .json or .parquet file."),
    click.option(
        "--format",
        "output_format",
        type=_OUTPUT_FORMATS,
        help="Default: table on a terminal, else csv.",
    ),
)
structure = _combine_decorators(
    click.option(
        "--search",
        type=click.Choice(["tabu", "greedy", "tree"]),
        help="With no FILE. Default: tabu.",
    ),
    click.option(
        "--score",
        type=click.Choice(["bic", "mdl", "aic", "bdeu"]),
        help="Of a structure. Default: bic.",
    ),
    click.option(
        "--equivalent-sample-size", type=_POSITIVE, metavar="N", help="Of bdeu. Default: 1."
    ),
    click.option("--max-parents", type=click.IntRange(0), metavar="N", help="Of one column."),
    click.option("--require", "required", multiple=True, metavar="'A->B'", help="Have this edge."),
    click.option("--forbid", "forbidden", multiple=True, metavar="'A->B'", help="Avoid this edge."),
)
