"""Each command calls the method of the same name, and renders what it returns."""

from typing import Any

import click

import horn2bn as library
from horn2bn.cli import interrupts, options, render
from horn2bn.cli.group import Commands
from horn2bn.cli.terminal import print_to_stderr, print_warnings, show_progress_bar, write_output
from horn2bn.runtime.files import format_suffix
from horn2bn.runtime.output import protect_inputs
from horn2bn.tasks.settings import STAGES
lazy from horn2bn.formats.writing import get_writer
lazy from horn2bn.tasks.picture import get_picture_format

type Texts = tuple[str, ...]
type Paths = dict[str, str]

_OF_STRUCTURE = {
    "search",
    "score",
    "equivalent_sample_size",
    "max_parents",
    "required",
    "forbidden",
}


def _load_model(files: Texts, facts: Paths, output: str | None) -> library.Model:
    model = library.load(*files, facts=facts)
    if output:
        protect_inputs(output, model.input_paths)
    return model


def _open_model_or_circuit(
    files: Texts, facts: Paths, rest: dict[str, Any], output: str | None = None
) -> library.Model | library.CompiledModel:
    if len(files) == 1 and format_suffix(files[0]) == ".h2b":
        if facts or rest.pop("do") or rest.pop("had"):
            raise click.UsageError("give --facts, --do and --had when compiling")
        if rest["method"] not in (None, "auto", "exact"):
            raise click.UsageError("a compiled model is exact; to sample, give its source files")
        options.reject_unused(rest, ("samples", "tolerance", "seed"), "a compiled model is exact")
        return library.load_compiled(files[0])
    return _load_model(files, facts, output)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="horn2bn")
def horn2bn() -> None:
    """Probabilities from Horn clauses and Bayesian networks."""


@horn2bn.command()
@options.model
@options.queries
@options.evidence_options
@options.output_format
@options.settings
def query(files: Texts, facts: Paths, queries: Texts, output_format: str, **rest: Any) -> None:
    """The posterior probability of each query."""
    with show_progress_bar():
        model = _open_model_or_circuit(files, facts, rest)
        if isinstance(model, library.CompiledModel):
            options.reject_unused(rest, ("cluster",), "one pass of a compiled model is not divided")
            answers = model.query(rest["evidence"], query=queries)
        else:
            answers = model.query(queries, **rest)
    render.write_answers(output_format, answers)


@horn2bn.command()
@options.model
@options.queries
@options.evidence_options
@options.observe
@options.output_format
@options.planning_settings
def check(
    files: Texts, facts: Paths, queries: Texts, observe: Texts, output_format: str, **rest: Any
) -> None:
    """Mistakes, sizes, cost, and which method would answer."""
    with show_progress_bar():
        report = library.load(*files, facts=facts).check(queries, observe=observe or None, **rest)
    render.write_report(output_format, report)


@horn2bn.command()
@options.model
@options.queries
@options.evidence_options
def ground(files: Texts, facts: Paths, queries: Texts, **rest: Any) -> None:
    """The ground network, as a program that loads again."""
    with show_progress_bar():
        model = library.load(*files, facts=facts)
        text = model.ground(queries, **rest)
    print_warnings(model.warnings)
    write_output(text)


@horn2bn.command()
@options.model
@options.queries
@options.evidence_options
@click.option("-o", "--output", required=True, metavar="OUT", help="The file to write.")
def convert(files: Texts, facts: Paths, queries: Texts, output: str, **rest: Any) -> None:
    """Write the ground network as .phc, .pl, .bif, .bifxml or .uai."""
    with options.as_usage("-o"):
        get_writer(output)
    with show_progress_bar():
        warnings = library.load(*files, facts=facts).convert(output, queries, **rest)
    print_warnings(warnings)


@horn2bn.command()
@options.model
@click.option("-q", "--query", "atom", required=True, metavar="ATOM", help="A ground atom.")
@options.evidence_options
@options.output_format
@options.exact_settings
def cpt(files: Texts, facts: Paths, atom: str, output_format: str, **rest: Any) -> None:
    """One atom's conditional probability table."""
    with show_progress_bar():
        table = library.load(*files, facts=facts).cpt(atom, **rest)
    render.write_table(output_format, table)


@horn2bn.command("compile")
@options.model
@options.queries
@options.evidence_options
@options.observe
@click.option("-o", "--output", required=True, metavar="MODEL.h2b", help="The file to write.")
@options.exact_settings
def compile_(files: Texts, facts: Paths, queries: Texts, output: str, **rest: Any) -> None:
    """Compile once, for evidence that varies."""
    if format_suffix(output) != ".h2b":
        raise click.BadParameter("the name must end in .h2b", param_hint="-o")
    with show_progress_bar():
        model = _load_model(files, facts, output)
        compiled = model.compile(queries, **rest)
        compiled.save(output)
    print_warnings(model.warnings)
    print_to_stderr(
        f"{output}: {len(compiled.queries):,} queries, {len(compiled.observable):,} observable"
    )


@horn2bn.command()
@options.model
@click.option("--rows", required=True, metavar="ROWS.csv", help="The cases: CSV or Parquet.")
@options.queries
@options.evidence_options
@options.keep
@options.table_output
@options.settings
def score(
    files: Texts,
    facts: Paths,
    rows: str,
    queries: Texts,
    keep: Texts,
    output: str | None,
    output_format: str | None,
    **rest: Any,
) -> None:
    """The queries' posteriors for each row of a table."""
    options.check_output_format(output, output_format)
    if output:
        protect_inputs(output, [*files, rows])
    with show_progress_bar(alongside_output=not output):
        model = _open_model_or_circuit(files, facts, rest, output)
        if isinstance(model, library.Model):
            print_warnings(model.warnings)
        elif rest.pop("evidence"):
            raise click.UsageError("with a compiled model, give all evidence as columns")
        batches = model.score_batches(rows, queries, keep=keep, **rest)
        render.write_batches(output_format, render.warn_of_impossible_rows(batches), output)


@horn2bn.command()
@options.model
@click.option("-n", type=click.IntRange(0), required=True, help="How many worlds.")
@options.queries
@options.evidence_options
@options.table_output
@options.planning_settings
@options.seed
def sample(
    files: Texts,
    facts: Paths,
    n: int,
    queries: Texts,
    output: str | None,
    output_format: str | None,
    **rest: Any,
) -> None:
    """Random worlds from the posterior, as a table."""
    options.check_output_format(output, output_format)
    with show_progress_bar(alongside_output=not output):
        model = _load_model(files, facts, output)
        print_warnings(model.warnings)
        render.write_batches(output_format, model.sample_batches(n, queries, **rest), output)


@horn2bn.command()
@options.model
@options.queries
@options.evidence_options
@options.output_format
@options.exact_settings
def mpe(files: Texts, facts: Paths, queries: Texts, output_format: str, **rest: Any) -> None:
    """The most probable explanation; with -q, of those atoms alone."""
    with show_progress_bar():
        model = library.load(*files, facts=facts)
        found = model.mpe(queries, **rest)
    print_warnings(model.warnings)
    if output_format == "json":
        render.write_json(found._asdict())
    else:
        render.write_rows(output_format, ["atom", "value"], found.assignment.items())
        print_to_stderr(f"log probability, with the evidence: {found.log_probability:.8g}")


@horn2bn.command()
@options.model
@click.option(
    "-q", "--query", "atom", required=True, metavar="ATOM", help="A ground atom or value."
)
@click.option("--top", type=click.IntRange(1), default=10, metavar="N", help="Items in each list.")
@options.evidence_options
@options.output_format
@options.exact_settings
def explain(files: Texts, facts: Paths, atom: str, output_format: str, **rest: Any) -> None:
    """Why an answer is what it is."""
    with show_progress_bar():
        found = library.load(*files, facts=facts).explain(atom, **rest)
    render.write_explanation(output_format, found)


@horn2bn.command()
@options.model
@click.option("-q", "--query", "atoms", multiple=True, metavar="ATOM", help="Give two.")
@click.option("--given", multiple=True, metavar="ATOM", help="Besides the evidence.")
@options.evidence_options
@options.output_format
def independent(files: Texts, facts: Paths, atoms: Texts, output_format: str, **rest: Any) -> None:
    """Whether two atoms are d-separated, and if not, by which path."""
    if len(atoms) != 2:
        raise click.UsageError("give -q twice")
    with show_progress_bar():
        found = library.load(*files, facts=facts).independent(atoms[0], atoms[1], **rest)
    if output_format == "table":
        write_output(f"{found}\n")
    else:
        path = found.path if output_format == "json" else " ".join(found.path)
        render.write_record(output_format, {"independent": found.independent, "path": path})


@horn2bn.command()
@options.model
@options.queries
@options.evidence_options
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .svg, .png, .pdf or .dot file."
)
@click.option("--nodes", type=click.IntRange(1), default=50, metavar="N", help="The most to show.")
@options.settings
def draw(files: Texts, facts: Paths, queries: Texts, output: str, **rest: Any) -> None:
    """The ground network, with its posteriors."""
    with options.as_usage("-o"):
        get_picture_format(output)
    with show_progress_bar():
        model = _load_model(files, facts, output)
        picture = model.draw(queries, **rest)
    with (
        interrupts.use_default_sigint_handler()
    ):  # Graphviz does not return to Python until it has finished.
        picture.save(output)
    print_warnings(model.warnings)


@horn2bn.command()
@options.model
@click.option("--stage", type=click.Choice(STAGES), required=True, help="What to show.")
@options.queries
@options.evidence_options
@click.option("-o", "--output", metavar="OUT", help="Draw the tree or circuit into this file.")
@options.exact_settings
def show(
    files: Texts, facts: Paths, stage: str, queries: Texts, output: str | None, **rest: Any
) -> None:
    """What one stage of compilation produces."""
    if output:
        if stage not in ("tree", "circuit"):
            raise click.UsageError("-o draws only --stage tree or circuit; redirect the text")
        with options.as_usage("-o"):
            get_picture_format(output)
    with show_progress_bar():
        model = _load_model(files, facts, output)
        result = (model.draw_stage if output else model.describe_stage)(stage, queries, **rest)
    print_warnings(model.warnings)
    if isinstance(result, str):
        write_output(result)
    elif output:
        with interrupts.use_default_sigint_handler():
            result.save(output)


@horn2bn.command()
@click.argument("files", nargs=-1, metavar="[FILE...]")
@options.facts
@click.option(
    "--data", multiple=True, metavar="ROWS.csv", help="The cases. Default: the program's evidence."
)
@click.option("-o", "--output", required=True, metavar="OUT", help="The file to write.")
@click.option(
    "--prior", type=click.FloatRange(0), default=0, help="A pseudo-count; 1 is Laplace's."
)
@click.option("--restarts", type=click.IntRange(0), help="Further runs, from random starts.")
@click.option("--iterations", type=click.IntRange(1), default=300, help="The most in one run.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out.")
@options.structure
@options.evidence_options
@options.output_format
@options.exact_settings
@options.learning_tolerance
@options.seed
@options.cluster
def learn(
    files: Texts, facts: Paths, data: Texts, output: str, output_format: str, **rest: Any
) -> None:
    """Fit each `?` of a program, or each table of a network, to data.

    With no FILE, learn a whole network, with a variable for each column.
    """
    with options.as_usage("-o"):
        get_writer(output)
    given = {name: value for name, value in rest.items() if value not in (None, ())}
    if files and given.keys() & _OF_STRUCTURE:
        raise click.UsageError("FILE fixes the structure; leave it out to search for one")
    if not files and not data:
        raise click.UsageError("give FILE to learn its numbers, or --data to learn a network")
    if not files and (facts or given.keys() & {"evidence", "do", "had"}):
        raise click.UsageError("--facts, --evidence, --do and --had need a FILE")
    protect_inputs(output, data)
    with show_progress_bar():
        if files:
            learned = _load_model(files, facts, output).learn(data or None, **given)
        else:
            learned = library.learn_structure(data, **given)
        print_warnings(learned.save(output))
    if isinstance(learned, library.LearnedNetwork):
        render.write_structure(output_format, learned)
    else:
        render.write_history(output_format, learned)
