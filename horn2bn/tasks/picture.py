"""The ground network as a picture: posterior bars, evidence marked, and causes labelled."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

lazy import pygraphviz

from horn2bn.network.builder import Test
from horn2bn.network.editor import get_causes
from horn2bn.network.network import Network, Problem
from horn2bn.network.structure import find_reachable, list_children, list_parents
from horn2bn.runtime.errors import InputError, MissingExtraError
from horn2bn.runtime.files import PathLike, format_suffix
from horn2bn.runtime.output import write_atomically
from horn2bn.tasks.formatting import CauseFormatter
from horn2bn.tasks.marginals import compute_marginals
from horn2bn.tasks.settings import Settings

_BAR_WIDTH, _MAX_STATE_COUNT, _MAX_CAUSE_COUNT, _MAX_NEIGHBOUR_COUNT, _MAX_NAME_LENGTH = (
    70,
    8,
    24,
    12,
    60,
)
_PLAIN, _ASKED, _OBSERVED, _SET = "#eef1f5", "#cfe2ff", "#ffe3a3", "#d5f0d0"


class Picture(NamedTuple):
    dot: str

    @property
    def svg(self) -> str:
        return self._render_graph("svg").decode()

    def save(self, path: PathLike) -> None:
        """As DOT, SVG, PNG or PDF, by the extension."""
        kind = get_picture_format(path)
        content = self.dot.encode() if kind == "dot" else self._render_graph(kind)
        with write_atomically(path) as stream:
            stream.write(content)

    def _render_graph(self, kind: str) -> bytes:
        try:
            graph = pygraphviz.AGraph(string=self.dot)
        except ImportError:
            raise MissingExtraError(
                "laying out a picture needs Graphviz: pip install 'pygraphviz>=2', "
                "or write a .dot file"
            ) from None
        content: bytes = graph.draw(format=kind, prog="dot")
        return content

    def _repr_svg_(self) -> str:
        return self.svg


def get_picture_format(path: PathLike) -> str:
    kind = format_suffix(path)[1:].replace("gv", "dot")
    if kind not in ("dot", "svg", "png", "pdf"):
        raise InputError(f"cannot tell what to write to {path}; end it in .svg, .png, .pdf or .dot")
    return kind


def draw_network(
    problem: Problem, settings: Settings, most_nodes: int, marks_queries: bool
) -> Picture:
    network = problem.network
    parents = list_parents(network)
    asked = list(dict.fromkeys(node for node, _ in problem.queries))
    observed = dict.fromkeys(node for node, _ in problem.evidence)
    relevant = find_reachable(parents, [*asked, *observed])
    shown = relevant
    if len(relevant) > most_nodes:
        shown = _find_neighbourhood(parents, set(relevant), asked or list(observed), most_nodes)
    named = [node for node in shown if network.names[node]]
    events = [(node, value) for node in named for value in range(network.sizes[node])]
    answers = compute_marginals(problem._replace(queries=events), settings)
    posteriors = iter(answers.array.tolist())

    lines = []
    for node in shown:
        if not network.names[node]:
            lines.append(
                f'n{node} [shape=diamond, label="", width=.18, height=.18, color="#8a93a0"]'
            )
            continue
        probabilities = [next(posteriors) for _ in range(network.sizes[node])]
        colour = _ASKED if marks_queries and node in asked else _PLAIN
        note = ""
        if node in observed:
            colour, note = (_SET, "set") if node in problem.intervened else (_OBSERVED, "observed")
        lines.append(f"n{node} [label=<{_format_box(network, node, probabilities, colour, note)}>]")
    for node in shown:
        lines += _format_arrows(network, node, parents[node], set(shown))
    notes = ["estimated by sampling"] * (answers.method != "exact")
    if len(shown) < len(relevant):
        notes.append(f"the {len(shown)} nodes nearest to the queries, of {len(relevant):,}")
    return Picture(
        "digraph {\n"
        "  graph [fontname=Helvetica, fontsize=10, nodesep=.25, ranksep=.35]\n"
        f'  label="{"; ".join(notes)}"\n'
        "  node [shape=plain, fontname=Helvetica, fontsize=10]\n"
        '  edge [fontname=Helvetica, fontsize=9, color="#5c6675", arrowsize=.7]\n'
        + "".join(f"  {line}\n" for line in lines)
        + "}\n"
    )


def _find_neighbourhood(
    parents: list[list[int]], relevant: set[int], centres: list[int], most: int
) -> list[int]:
    """Breadth first, from so few centres and by so few edges of each that there is room to grow."""
    children = list_children(parents)
    found = centres[: max(1, most // 5)]
    seen = set(found)
    for node in found:
        for others in (parents[node], children[node]):
            new = [
                other for other in dict.fromkeys(others) if other in relevant and other not in seen
            ]
            new = new[: min(_MAX_NEIGHBOUR_COUNT, most - len(found))]
            seen.update(new)
            found += new
    return sorted(found)


def _escape_label(name: str) -> str:
    """Graphviz reads entities and tags in a label, and expands what follows a backslash."""
    name = name if len(name) <= _MAX_NAME_LENGTH else f"{name[:_MAX_NAME_LENGTH]}..."
    return escape(re.sub(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]", " ", name)).replace(
        "\\", "\\\\"
    )


def _format_box(
    network: Network, node: int, probabilities: list[float], colour: str, note: str
) -> str:
    states = network.states[node]
    bars = list(zip(states, probabilities, strict=True)) if states else [("true", probabilities[1])]
    if len(bars) > _MAX_STATE_COUNT:
        likeliest = sorted(bars, key=lambda bar: -bar[1])[:_MAX_STATE_COUNT]
        bars = [bar for bar in bars if bar in likeliest]
    title = _escape_label(network.names[node]) + (f" <i>({note})</i>" if note else "")
    rows = "".join(
        f'<tr><td align="right">{_escape_label(state)} </td><td>{_format_bar(probability)}</td>'
        f'<td align="left">{probability:.3g}</td></tr>'
        for state, probability in bars
    )
    return (
        '<table border="1" cellborder="0" cellspacing="0" cellpadding="2" color="#8a93a0" '
        f'bgcolor="white"><tr><td colspan="3" bgcolor="{colour}">{title}</td></tr>{rows}</table>'
    )


def _format_bar(probability: float) -> str:
    filled = round(probability * _BAR_WIDTH)
    cells = "".join(
        f'<td width="{width}" height="8" fixedsize="true" bgcolor="{colour}"></td>'
        for width, colour in ((filled, "#2f6fd0"), (_BAR_WIDTH - filled, "#e3e6eb"))
        if width
    )
    return f'<table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table>'


def _format_arrows(
    network: Network, node: int, parents: list[int], shown: set[int]
) -> Iterator[str]:
    """A cause with one condition is an arrow with its number. Several conditions meet in a dot."""
    if network.table_row[node] >= 0:
        yield from (f"n{parent} -> n{node}" for parent in parents if parent in shown)
    causes = get_causes(network, node)
    visible = [(row, tests) for row, tests in causes if any(test[0] in shown for test in tests)]
    if len(visible) > _MAX_CAUSE_COUNT:
        yield from (f"n{parent} -> n{node}" for parent in dict.fromkeys(parents) if parent in shown)
        return
    for number, (row, tests) in enumerate(visible):
        probabilities = CauseFormatter(network, ()).get_probabilities(row)[
            0 if network.states[node] else 1 :
        ]
        probability = (
            ""
            if max(probabilities) == 1
            else ", ".join(f"{c:.3g}" for c in probabilities[:_MAX_STATE_COUNT])
        )
        if len(tests) == 1:
            yield _format_arrow(network, tests[0], f"n{node}", probability, [])
            continue
        joint = f"c{node}_{number}"
        yield f'{joint} [shape=point, width=.06, color="#5c6675"]'
        yield f'{joint} -> n{node} [label=" {probability}"]'
        for test in tests:
            if test[0] in shown:
                yield _format_arrow(network, test, joint, "", ["arrowhead=none"])


def _format_arrow(
    network: Network, test: Test, target: str, probability: str, style: Sequence[str]
) -> str:
    parent, low, high, inside = test
    states, condition = network.states[parent], "" if inside else "not"
    if states:
        passing = [state for index, state in enumerate(states) if (low <= index <= high) == inside]
        condition = _escape_label("|".join(passing))
    elif not inside:
        style = [*style, "style=dashed"]
    if label := ": ".join(filter(None, (condition, probability))):
        style = [*style, f"label=< {label}>"]
    return f"n{parent} -> {target}" + (f" [{', '.join(style)}]" if style else "")
