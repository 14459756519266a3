"""The order in which a sweep takes a part's causes, so that few variables are open at once.

Outside cycles, parents come first, so only states that can occur are ever built. A node is taken
when its parents are done, but a *lazy* one, such as the coin of a link, only when it is needed.

An atom of a cycle is either *derived*, and known only when the whole cycle is done, or *guessed*
on entering and checked later. Deriving needs far fewer states, but holds every atom whose value is
used until the end; so it suits a cycle with few such outputs.
"""

from collections import Counter, deque
from itertools import pairwise
from typing import NamedTuple

from horn2bn.compiler.evidence_layout import EvidenceLayout
from horn2bn.compiler.frontier.assembler import Assembler
from horn2bn.compiler.frontier.layout import order_vertices
from horn2bn.network.gates import Cause, CptNode, Gate

_LAZY_DEPTH = 3


class _Job(NamedTuple):
    """A cause, or a whole table."""

    node: int
    cause: Cause | None
    parents: list[int]
    source: int | None = None  # the atom of the node's own cycle that the cause tests

    @property
    def ends(self) -> list[int]:
        return [self.node] if self.source is None else [self.node, self.source]


class SweepSchedule(NamedTuple):
    assembler: Assembler
    guessed: set[int]  # cycles


def schedule_sweep(
    gates: dict[int, Gate | CptNode],
    cycle_of: dict[int, int],
    evidence_layout: EvidenceLayout,
    max_output_count: int,
) -> SweepSchedule:
    """`gates` come parents first. `cycle_of` names each atom's cycle, and no cause may test two
    atoms of its own. Cycles with at most `max_output_count` outputs are derived."""
    return _FrontierScheduler(gates, cycle_of, evidence_layout).build_schedule(max_output_count)


class _FrontierScheduler:
    def __init__(
        self,
        gates: dict[int, Gate | CptNode],
        cycle_of: dict[int, int],
        evidence_layout: EvidenceLayout,
    ) -> None:
        self.assembler = Assembler(evidence_layout)
        self._touched = evidence_layout.touched
        self._cycle_of = cycle_of
        self._outside = evidence_layout.create_fixed_parent_gates(gates)
        self._gates = self._outside | gates
        self._jobs: list[_Job] = []
        self._jobs_of: dict[int, range] = {}
        self._uses: dict[int, dict[int, None]] = {node: {} for node in self._gates}  # jobs to come
        self._members: dict[int, list[int]] = {}
        self._outputs: set[int] = set()
        self.guessed: set[int] = set()
        self._left: dict[int, int] = {}  # each node's jobs that have not run
        self._ran: set[int] = set()
        self._known: set[int] = set()
        self._lazy: dict[int, int] = {}  # with its depth
        self._waiters: dict[int, list[int]] = {}
        self._awaited: Counter[int] = Counter()
        self._ready: deque[int] = deque()
        self._last_uses: list[int] = []  # jobs that would let a variable be forgotten

    def build_schedule(self, max_output_count: int) -> SweepSchedule:
        for node, gate in self._gates.items():
            self._list_jobs(node, gate)
        self._outputs = {
            atom
            for atom in self._gates.keys() & self._cycle_of.keys() - self._outside.keys()
            if self._uses[atom] or atom in self._touched
        }
        output_counts = Counter(self._cycle_of[atom] for atom in self._outputs)
        self.guessed = {cycle for cycle, count in output_counts.items() if count > max_output_count}

        self._left = {node: len(jobs) for node, jobs in self._jobs_of.items()}
        for atoms in self._find_stages():
            self._sweep_cycles(atoms)
        for node in self._gates:
            if node not in self._lazy:
                self._demand_node(node)
                self._run_ready_jobs()
        return SweepSchedule(self.assembler, self.guessed)

    def _list_jobs(self, node: int, gate: Gate | CptNode) -> None:
        first, cycle = len(self._jobs), self._cycle_of.get(node)
        if isinstance(gate, CptNode):
            self._jobs.append(_Job(node, None, list(gate.parents)))
        for tests, base, outcomes in gate.causes if isinstance(gate, Gate) else ():
            source = None
            if cycle is not None:
                source = next((v for v, _ in tests if self._cycle_of.get(v) == cycle), None)
                tests = tuple(test for test in tests if test[0] != source)
            self._jobs.append(_Job(node, (tests, base, outcomes), [v for v, _ in tests], source))
        self._jobs_of[node] = range(first, len(self._jobs))
        for job in self._jobs_of[node]:
            for parent in self._jobs[job].parents:
                self._uses[parent][job] = None
        if cycle is not None:
            self._members.setdefault(cycle, []).append(node)

    def _find_stages(self) -> list[list[int]]:
        """The atoms of the cycles that lie behind no other, behind one, and so on. Those of a stage
        may share coins, so they are swept together. Also finds what is lazy, and who waits."""
        behind: dict[int, int] = {}
        stages: dict[int, list[int]] = {}
        for node in self._gates:
            if node in behind:
                continue
            cycle = self._cycle_of.get(node)
            members = [node] if cycle is None else self._members[cycle]
            parents = {p for m in members for j in self._jobs_of[m] for p in self._jobs[j].parents}
            count = max([behind[parent] for parent in parents], default=0)
            behind.update(dict.fromkeys(members, count + (cycle is not None)))
            if cycle is not None:
                stages.setdefault(count, []).extend(members)
                continue
            depth = 1 + max([self._lazy.get(parent, _LAZY_DEPTH) for parent in parents], default=0)
            if self._uses[node] and depth <= _LAZY_DEPTH:
                self._lazy[node] = depth
                continue
            # A lazy parent is fetched on demand, unless there is nothing else to wait for.
            for parent in [p for p in parents if p not in self._lazy] or parents:
                self._waiters.setdefault(parent, []).append(node)
                self._awaited[node] += 1
        return [stages[count] for count in sorted(stages)]

    def _run_ready_jobs(self) -> None:
        while self._last_uses or self._ready:
            if not self._last_uses:
                self._demand_node(self._ready.popleft())
                continue
            job = self._last_uses.pop()
            node, _, parents, _ = self._jobs[job]
            waits = job in self._ran or node in self._cycle_of or node in self._lazy
            if not waits and self._known.issuperset(parents):
                self._run_job(job)

    def _demand_node(self, target: int) -> None:
        """Finishes a node outside the cycles, after whatever it needs."""
        pending = [(target, self._jobs_of[target].start)]
        while pending:
            node, job = pending.pop()
            if node in self._known:
                continue
            if job == self._jobs_of[node].stop:
                self._finish_node(node)
            elif job in self._ran:
                pending.append((node, job + 1))
            elif unknown := [p for p in self._jobs[job].parents if p not in self._known]:
                pending += [(node, job), *((p, self._jobs_of[p].start) for p in unknown)]
            else:
                self._run_job(job)
                pending.append((node, job + 1))

    def _run_job(self, job: int) -> None:
        node, cause, parents, source = self._jobs[job]
        gate, assembler = self._gates[node], self.assembler
        if cause and node in self._cycle_of:
            assembler.add_support(node, source, cause)
        else:
            assembler.open_field(node, gate.size)
            if isinstance(gate, CptNode):
                assembler.add_table_draw(
                    node, gate, [self._gates[parent].size for parent in parents]
                )
            elif cause:
                assembler.add_firing(node, cause)
        self._ran.add(job)
        self._left[node] -= 1
        for parent in parents:
            del self._uses[parent][job]
            self._review_uses(parent)
        if not self._left[node] and node not in self._cycle_of:
            self._finish_node(node)

    def _finish_node(self, node: int) -> None:
        """The node's field now holds its value."""
        self.assembler.open_field(node, self._gates[node].size)
        if node not in self._outside:
            self.assembler.apply_evidence(node, self._gates[node].size)
        self._known.add(node)
        for child in self._waiters.get(node, ()):
            self._awaited[child] -= 1
            if not self._awaited[child]:  # An observation goes first: it only removes states.
                (self._ready.append if self._uses[child] else self._ready.appendleft)(child)
        self._review_uses(node)

    def _review_uses(self, node: int) -> None:
        if not self._uses[node]:
            self.assembler.release_field(node)
        elif len(self._uses[node]) == 1:
            self._last_uses += self._uses[node]

    def _sweep_cycles(self, atoms: list[int]) -> None:
        jobs = [job for atom in atoms for job in self._jobs_of[atom]]
        ends = {job: self._jobs[job].ends for job in jobs}
        position = {
            atom: index
            for index, atom in enumerate(order_vertices(self._build_affinity_graph(atoms, jobs)))
        }
        due: dict[int, list[tuple[int, int]]] = {}  # each job runs when both its ends have entered
        for job in jobs:
            positions = [position[atom] for atom in ends[job]]
            due.setdefault(max(positions), []).append(
                (min(positions) if len(positions) > 1 else -1, job)
            )
        touching = Counter(atom for some in ends.values() for atom in some)
        in_cycle = Counter(self._cycle_of[self._jobs[job].node] for job in jobs)

        for atom, index in position.items():
            self._enter_atom(atom)
            for _, job in sorted(due.get(index, ())):
                for parent in self._jobs[job].parents:
                    self._demand_node(parent)
                self._run_job(job)
                head = self._jobs[job].node
                cycle = self._cycle_of[head]
                guessed = cycle in self.guessed
                if not self._left[head]:
                    self.assembler.retire_atom(head, guessed)
                touching.subtract(ends[job])
                for end in ends[job]:
                    if not touching[end] and (guessed or end not in self._outputs):
                        self.assembler.release_atom(end, read=False)
                        self._known.add(end)
                in_cycle[cycle] -= 1
                if not in_cycle[cycle] and not guessed:
                    self._read_outputs(cycle)
                self._run_ready_jobs()

    def _enter_atom(self, atom: int) -> None:
        guess = self._cycle_of[atom] in self.guessed
        if guess:
            self.assembler.open_field(atom, 2)
        self.assembler.enter_atom(atom, guess)
        if guess:
            self._finish_node(atom)
            self._run_ready_jobs()

    def _read_outputs(self, cycle: int) -> None:
        for atom in self._members[cycle]:
            if atom in self._outputs:
                self.assembler.open_field(atom, 2)
                self.assembler.release_atom(atom, read=True)
                self._finish_node(atom)

    def _build_affinity_graph(self, atoms: list[int], jobs: list[int]) -> dict[int, set[int]]:
        """Atoms that should be met close together: those that share a cause, or a parent."""
        pairs = []
        children: dict[int, list[int]] = {}
        for node, _, parents, source in map(self._jobs.__getitem__, jobs):
            pairs.append((node, node if source is None else source))
            for parent in parents:
                children.setdefault(parent, []).append(node)
        pairs += [pair for some in children.values() if len(some) <= 8 for pair in pairwise(some)]
        links: dict[int, set[int]] = {atom: set() for atom in atoms}
        for one, other in pairs:
            if one != other:
                links[one].add(other)
                links[other].add(one)
        return links
