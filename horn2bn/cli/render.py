"""Results as a table, JSON or CSV, on standard output."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
lazy import csv
lazy import json

from horn2bn.cli.terminal import escape_controls, print_to_stderr, print_warnings, write_output
from horn2bn.formats.tables.spreadsheet import escape_formula
lazy from horn2bn import Answers, ConditionalTable, Explanation, Learned, LearnedNetwork, Report
lazy from horn2bn.formats.tables import results


def write_json(value: object) -> None:
    # The escapes are valid JSON.
    sys.stdout.write(escape_controls(json.dumps(value, ensure_ascii=False, allow_nan=False)) + "\n")


def write_rows(output_format: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if output_format == "json":
        write_json([dict(zip(header, row, strict=True)) for row in rows])
    elif output_format == "csv":
        writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
        writer.writerow(map(escape_formula, header))
        writer.writerows(
            [c if type(c) is float else escape_formula(_format_cell(c)) for c in row]
            for row in rows
        )
        write_output(buffer.getvalue())
    else:
        lines = [
            [escape_controls(_format_cell(cell), keeps_lines=False) for cell in row]
            for row in (header, *rows)
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        sys.stdout.write(
            "".join(
                "  ".join(map(str.ljust, line, widths, strict=False)).rstrip() + "\n"
                for line in lines
            )
        )


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.8g}"
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else str(cell)


def write_record(output_format: str, record: Mapping[str, object]) -> None:
    if output_format == "json":
        write_json(record)
    else:
        write_rows(output_format, ["what", "value"], record.items())


def write_answers(output_format: str, answers: Answers) -> None:
    print_warnings(
        answers.warnings if answers else [*answers.warnings, "no atom matches the queries"]
    )
    stderr = answers.stderr or {}
    header = ["atom", "probability", "stderr"]
    rows = [(atom, probability, stderr.get(atom)) for atom, probability in answers.items()]
    if output_format == "json":
        write_json(
            {
                "method": answers.method,
                "log_evidence": answers.log_evidence,
                "answers": [dict(zip(header, row, strict=True)) for row in rows],
                "reason": answers.reason,
                "effective_samples": answers.effective_samples,
            }
        )
        return
    if output_format == "csv":
        write_rows(output_format, header, rows)
    elif stderr:
        write_rows(
            output_format,
            header,
            [(a, p, "exact" if e is None else f"{e:.2g}") for a, p, e in rows],
        )
    else:
        write_rows(output_format, header[:2], [row[:2] for row in rows])
    notes = [f"{answers.method}: {answers.reason}"]
    if answers.effective_samples is not None:
        notes.append(f"{answers.effective_samples:,.0f} effective samples")
    if answers.log_evidence:
        notes.append(f"log evidence {answers.log_evidence:.8g}")
    sys.stdout.flush()
    print_to_stderr("; ".join(notes))


def write_report(output_format: str, report: Report) -> None:
    print_warnings(report.warnings)
    record = report._asdict()
    if output_format != "json":
        del record["warnings"]
    write_record(output_format, record)


def write_table(output_format: str, table: ConditionalTable) -> None:
    header = [*table.parents, *(f"P({outcome})" for outcome in table.outcomes)]
    write_rows(
        output_format, header, ((*states, *probabilities) for states, probabilities in table.rows())
    )


def write_batches(
    output_format: str | None, batches: Iterable[Mapping[str, Any]], path: str | None
) -> None:
    output_format = output_format or ("table" if sys.stdout.isatty() else "csv")
    if path:
        results.save_batches(batches, path)
    elif output_format == "table":
        for frame in map(results.convert_to_polars, batches):
            write_rows(output_format, frame.columns, frame.iter_rows())
    else:
        for text in results.format_batches(batches, output_format):
            write_output(text)


def warn_of_impossible_rows(batches: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    impossible = unanswered = 0
    for batch in batches:
        impossible += int((batch["log_evidence"] == float("-inf")).sum())
        unanswered += int((batch["log_evidence"] != batch["log_evidence"]).sum())
        yield batch
    if unanswered:
        print_warnings([f"rows with no trustworthy estimate: {unanswered:,}; they are left blank"])
    if impossible:
        print_warnings(
            [f"impossible rows: {impossible:,}; they have no posteriors, and log evidence -inf"]
        )


def write_explanation(output_format: str, found: Explanation) -> None:
    print_warnings(found.notes)
    lists = {
        name: getattr(found, name) for name in ("findings", "causes", "parameters", "failures")
    }
    if output_format == "json":
        write_json(
            found._asdict() | {n: [i._asdict() for i in items] for n, items in lists.items()}
        )
        return
    sections: dict[tuple[str, ...], Sequence[Sequence[Any]]] = {
        ("finding", "answer without it", "change"): found.findings,
        ("cause", "fired", "where"): [
            (c.cause, c.probability, _format_location(c)) for c in found.causes
        ],
        ("parameter", "value", "slope", "where"): [
            (*p[:3], _format_location(p)) for p in found.parameters
        ],
        ("not derived", "never holds", "where"): [
            (f.atom, f.literal or "(no clause or fact has this head)", _format_location(f))
            for f in found.failures
        ],
    }
    if output_format == "csv":
        cells = [
            ("answer", found.atom, name, getattr(found, name)) for name in ("prior", "posterior")
        ]
        cells += [
            (header[0], row[0], name, cell)
            for header, rows in sections.items()
            for row in rows
            for name, cell in zip(header[1:], row[1:], strict=True)
        ]
        write_rows(output_format, ["kind", "item", "what", "value"], cells)
        return
    write_rows(output_format, ["atom", "prior", "posterior"], [found[:3]])
    for header, rows in sections.items():
        if rows:
            sys.stdout.write("\n")
            write_rows(output_format, header, rows)


def _format_location(item: Any) -> str:
    return "" if item.file is None else f"{item.file}:{item.line}"


def write_history(output_format: str, learned: Learned) -> None:
    if output_format == "json":
        names = "log_likelihood", "history", "unexercised"
        write_json(
            {name: getattr(learned, name) for name in names}
            | {"parameters": dict(learned.parameters)}
        )
    else:
        write_rows(output_format, ["iteration", "log_likelihood"], enumerate(learned.history))


def write_structure(output_format: str, learned: LearnedNetwork) -> None:
    score, log_likelihood = learned.structure_score, learned.log_likelihood
    if output_format == "json":
        write_json({"log_likelihood": log_likelihood, "score": score, "edges": learned.edges})
    else:
        write_rows(output_format, ["parent", "child"], learned.edges)
        print_to_stderr(f"Log-likelihood {log_likelihood:.8g}, score {score:.8g}.")
