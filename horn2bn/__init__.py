"""A compiler for probabilistic logic: Horn clauses to Bayesian networks to arithmetic circuits."""

# Lazy, so that the command line can configure NumPy before it loads.
from horn2bn.runtime.errors import (
    BudgetError,
    ClusterError,
    Error,
    EstimateError,
    ImpossibleEvidenceError,
    InputError,
    LimitError,
    MissingExtraError,
)
lazy from horn2bn.api.compiled_model import CompiledModel, load_compiled
lazy from horn2bn.api.model import Learned, LearnedNetwork, Model, learn_structure, load, parse
lazy from horn2bn.network.separation import Independence
lazy from horn2bn.tasks.answers import Answers
lazy from horn2bn.tasks.conditionals import ConditionalTable
lazy from horn2bn.tasks.explanation import Explanation
lazy from horn2bn.tasks.picture import Picture
lazy from horn2bn.tasks.report import Report
lazy from horn2bn.tasks.worlds import MostProbable

__all__ = [
    "Answers",
    "BudgetError",
    "ClusterError",
    "CompiledModel",
    "ConditionalTable",
    "Error",
    "EstimateError",
    "Explanation",
    "ImpossibleEvidenceError",
    "Independence",
    "InputError",
    "Learned",
    "LearnedNetwork",
    "LimitError",
    "MissingExtraError",
    "Model",
    "MostProbable",
    "Picture",
    "Report",
    "learn_structure",
    "load",
    "load_compiled",
    "parse",
]
