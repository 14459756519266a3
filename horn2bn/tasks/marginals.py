"""The main job: plan a problem, run what fits the budget exactly, and sample the rest."""

from contextlib import suppress

from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import Plan, compile_network, sample_everything
from horn2bn.network.network import Problem
from horn2bn.runtime.deadline import DeadlineError
from horn2bn.tasks.answers import Answers
from horn2bn.tasks.exact import (
    describe_budget_excess,
    diagnose_conflict,
    require_exact,
    run_once,
)
from horn2bn.tasks.settings import Settings
lazy from horn2bn.tasks.sampled import estimate_parts

_PLANNING_SHARE = 0.5  # of the time limit, so that a sampler can still answer


def plan_marginals(problem: Problem, settings: Settings, runs: float = 1) -> Plan:
    """A circuit for reuse is never sliced."""
    task = CompilationTask(runs, allows_slicing=runs == 1)
    if settings.method == "exact":
        return compile_network(problem, task, settings.budget)
    if settings.method == "auto":
        with suppress(DeadlineError):
            task = task._replace(time_share=_PLANNING_SHARE)
            return compile_network(problem, task, settings.budget)
    return sample_everything(problem)


def describe_plan(plan: Plan, settings: Settings) -> str:
    if not plan.over_budget:
        return str(plan.cost) + (f", in {plan.slices:,} slices" if plan.slices > 1 else "")
    if settings.method not in ("auto", "exact"):
        return "sampling was asked for"
    if plan.estimate is None:
        return f"no exact plan was found within the time limit of {settings.budget.seconds:g} s"
    return describe_budget_excess(plan, settings.budget)


def compute_marginals(problem: Problem, settings: Settings) -> Answers:
    with diagnose_conflict(problem, settings.budget):
        return compute_marginals_without_diagnosis(problem, settings)


def compute_marginals_without_diagnosis(problem: Problem, settings: Settings) -> Answers:
    """As `compute_marginals`, but it spends no time on saying why evidence is impossible."""
    plan = plan_marginals(problem, settings)
    if settings.method == "exact":
        require_exact(plan, settings.budget)
    log_evidence, posteriors = run_once(problem, plan, settings.workers)
    labels = list_answer_labels(problem)
    index, reason = (
        {label: position for position, label in enumerate(labels)},
        describe_plan(plan, settings),
    )
    if not plan.over_budget:
        log_evidence = log_evidence if problem.evidence else problem.log_constant
        return Answers(index, posteriors, log_evidence, reason, problem.warnings)

    stderr, estimates = dict.fromkeys(labels), []
    for positions, found in estimate_parts(problem, plan, settings, reason):
        posteriors[positions] = found.probabilities
        stderr.update(
            zip([labels[position] for position in positions], found.stderr.tolist(), strict=True)
        )
        log_evidence += found.log_evidence
        estimates.append(found)
    samplers = " and ".join(dict.fromkeys(found.sampler for found in estimates))
    reason += f"; {sum(found.samples for found in estimates):,} samples by {samplers}"
    log_evidence = log_evidence if problem.evidence else problem.log_constant
    effective = min(found.effective for found in estimates)
    return Answers(index, posteriors, log_evidence, reason, problem.warnings, stderr, effective)


def list_answer_labels(problem: Problem) -> list[str]:
    return [problem.network.format_label(node, value) for node, value in problem.queries]
