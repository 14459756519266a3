"""What each stage of compilation produces, as text or as a picture."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import Plan, compile_network, emit_circuit
from horn2bn.formats.writing.phc import write_phc
from horn2bn.grounding.grounder import rewrite_program
from horn2bn.language.formatting import format_program
from horn2bn.language.program import Program
from horn2bn.network.gates import FIRST_PARAMETER
from horn2bn.network.network import Network, Problem
from horn2bn.runtime.errors import InputError, LimitError
from horn2bn.tasks.exact import diagnose_conflict, require_exact
from horn2bn.tasks.picture import Picture
from horn2bn.tasks.request import InferenceRequest
from horn2bn.tasks.resolution import GroundingMode, build_problem, create_goals
from horn2bn.tasks.settings import STAGES, Settings

_MAX_DRAWN_NODE_COUNT = 1_000
_MAX_LISTED_VALUE_COUNT = 6


class _TreeNode(NamedTuple):
    name: str
    description: str
    parent: str | None


def describe_stage(
    subject: Program | Problem, request: InferenceRequest, stage: str, settings: Settings
) -> str:
    if stage not in STAGES:
        raise InputError(f"stage must be one of {', '.join(STAGES)}, not {stage!r}")
    if stage == "program" and isinstance(subject, Program):
        goals = create_goals(subject, request, GroundingMode.ANSWER)
        lines = format_program(rewrite_program(subject, goals, as_written=False)[1])
    elif stage in ("program", "network"):
        return write_phc(build_problem(subject, request, GroundingMode.EXPORT)).text
    elif stage == "order":
        lines = _describe_order(_compile_request(subject, request, settings))
    else:
        nodes = _list_tree_nodes(_compile_request(subject, request, settings), stage)
        lines = (f"{name}: {text}" + f" -> {parent}" * bool(parent) for name, text, parent in nodes)
    return "".join(f"{line}\n" for line in lines)


def draw_stage(
    subject: Program | Problem, request: InferenceRequest, stage: str, settings: Settings
) -> Picture:
    if stage not in ("tree", "circuit"):
        raise InputError(f"only the stages tree and circuit can be drawn, not {stage!r}")
    nodes = list(_list_tree_nodes(_compile_request(subject, request, settings), stage))
    if len(nodes) > _MAX_DRAWN_NODE_COUNT:
        raise LimitError(
            f"the {stage} has {len(nodes):,} tables, and at most {_MAX_DRAWN_NODE_COUNT:,} are "
            "drawn; ask a smaller query, or print it as text"
        )
    lines = ["rankdir=BT", "node [shape=box, style=rounded, fontname=Helvetica, fontsize=10]"]
    for name, description, parent in nodes:
        label = escape(description).replace("\\", "&#92;&#92;")
        lines.append(f'"{name}" [label=<<b>{name}</b><br/>{label}>]')
        lines += [f'"{name}" -> "{parent}"'] * bool(parent)
    return Picture("digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n")


def _compile_request(
    subject: Program | Problem, request: InferenceRequest, settings: Settings
) -> Plan:
    problem = build_problem(subject, request, GroundingMode.ANSWER)
    with diagnose_conflict(problem, settings.budget):
        plan = compile_network(problem, CompilationTask(), settings.budget)
    return require_exact(plan, settings.budget)


def _format_variable(network: Network, variable: int) -> str:
    return (variable < network.node_count and network.names[variable]) or f"aux_{variable}"


def _describe_order(plan: Plan) -> Iterator[str]:
    for number, (method_name, tree) in enumerate(plan.build_junction_trees(), 1):
        yield f"# component {number}, by {method_name}"
        yield from (
            _format_variable(plan.evidence_layout.network, variable) for variable in tree.order
        )


def _list_tree_nodes(plan: Plan, stage: str) -> Iterator[_TreeNode]:
    return _list_cliques(plan) if stage == "tree" else _list_circuit_tables(plan)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _list_cliques(plan: Plan) -> Iterator[_TreeNode]:
    network, offset = plan.evidence_layout.network, 1
    for _, tree in plan.build_junction_trees():
        for index, (variables, size, parent) in enumerate(tree.cliques):
            names = ", ".join(_format_variable(network, variable) for variable in variables)
            yield _TreeNode(
                f"clique {offset + index}",
                f"{{{names}}}, {_format_count(size, 'cell')}",
                None if parent is None else f"clique {offset + parent}",
            )
        offset += len(tree.cliques)


def _list_circuit_tables(plan: Plan) -> Iterator[_TreeNode]:
    circuit, network = emit_circuit(plan), plan.evidence_layout.network
    steps, sizes, leaf_count = (
        circuit.steps.tolist(),
        circuit.sizes.tolist(),
        len(circuit.leaf_start),
    )
    parents = {table: f"t{leaf_count + i}" for i, (*pair, _) in enumerate(steps) for table in pair}
    labels = [f"{value:.6g}" for value in circuit.values.tolist()]
    for node, offset in plan.evidence_layout.ports.items():
        for value in range(network.sizes[node]):
            index = FIRST_PARAMETER + len(plan.evidence_layout.parameters) + offset + value
            labels[index] = f"[{network.format_label(node, value)}]"
    for table, start in enumerate(circuit.leaf_start.tolist()):
        entries = circuit.entries[start : start + sizes[table]].tolist()
        yield _TreeNode(f"t{table}", _format_leaf(entries, labels), parents[table])
    product_counts = circuit.products.tolist()
    for table, (a, b, pattern) in enumerate(steps, leaf_count):
        products = _format_count(product_counts[pattern], "product")
        description = f"t{a} * t{b}, {products} summed into {_format_count(sizes[table], 'cell')}"
        yield _TreeNode(f"t{table}", description, parents.get(table))


def _format_leaf(entries: Sequence[int], labels: Sequence[str]) -> str:
    listed = ", ".join(labels[entry] for entry in entries[:_MAX_LISTED_VALUE_COUNT])
    is_cut = len(entries) > _MAX_LISTED_VALUE_COUNT
    return f"({listed}, ...), {len(entries):,} cells" if is_cut else f"({listed})"
