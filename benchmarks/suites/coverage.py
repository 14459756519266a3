"""How often the sampler's 95% intervals cover the exact answer, when it is forced to sample."""

from collections.abc import Iterator

import numpy as np

import horn2bn
from benchmarks import corpus
from benchmarks.answers import get_shared_path
from benchmarks.markdown import NOTHING, format_table, format_verdict
from benchmarks.options import Options
from benchmarks.workloads import generate

SEEDS, TOLERANCE, SECONDS = 20, 0.01, 2
WORKLOADS = ("diagnosis 12", "chain 300", "mesh 5", "smokers 16")


def run(options: Options) -> Iterator[str]:
    folder, rows, shares = get_shared_path("corpus/formats/uai"), [], []
    promedus = sorted(path.stem for path in folder.glob("Promedus_*.uai"))
    for name in options.chosen([*corpus.list_networks(), *promedus, *WORKLOADS]):
        evidence = None
        if name in WORKLOADS:
            model = horn2bn.parse(generate(name.split()[0], int(name.split()[1])))
        elif name in promedus:
            model = horn2bn.load(folder / f"{name}.uai", folder / f"{name}.uai.evid")
        else:
            model, evidence = (
                horn2bn.load(corpus.get_network_path(name)),
                corpus.load_network(name).evidence,
            )
        covered = list(_coverages(model, evidence))
        share = float(np.mean(covered)) if covered else None
        rows.append([f"`{name}`", len(covered), NOTHING if share is None else f"{share:.1%}"])
        shares += [share] * (len(covered) > SEEDS / 2)
    yield format_table(["Model", f"Estimates in {SEEDS} seeds", "Covered"], rows)
    yield (
        f"Of the answers between 0.001 and 0.999, with `--tolerance {TOLERANCE} --time {SECONDS}`. "
        f"The least is {min(shares):.1%}; target 90%, met: {format_verdict(min(shares) >= 0.9)}. "
        f"{len(shares)} of {len(rows)} models get an estimate on most seeds; target nine in ten, "
        f"met: {format_verdict(len(shares) >= 0.9 * len(rows))}."
    )


def _coverages(model: horn2bn.Model, evidence: dict[str, str] | None) -> Iterator[float]:
    truth = {a: p for a, p in model.query(evidence=evidence).items() if 0.001 < p < 0.999}
    for seed in range(SEEDS):
        try:
            found = model.query(
                evidence=evidence, method="sample", seed=seed, tolerance=TOLERANCE, time=SECONDS
            )
        except horn2bn.EstimateError:
            continue
        yield float(
            np.mean([abs(found[a] - p) <= 1.96 * found.stderr[a] for a, p in truth.items()])
        )
