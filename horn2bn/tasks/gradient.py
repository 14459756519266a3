"""The log-likelihood of rows of evidence, and its gradient in a compiled model's free numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from horn2bn.circuit.evaluator import Evaluator
from horn2bn.formats.columns import encode_batch, match_columns
from horn2bn.formats.tables.opening import open_cases
from horn2bn.network.gates import FIRST_PARAMETER
from horn2bn.network.parameters import MIN_PARAMETER, ParameterTying
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import ImpossibleEvidenceError, InputError, suggest_name
from horn2bn.tasks.compiled import Compiled
from horn2bn.tasks.scoring import choose_batch_size
from horn2bn.tasks.settings import Settings


class Gradient(NamedTuple):
    log_likelihood: float
    gradient: Floats  # in the order of `CompiledModel.parameters`


class Differentiator:
    """The parameters are a program's `?`s, or the nonzero numbers of a network's tables."""

    def __init__(self, compiled: Compiled) -> None:
        self._signature, evaluator = compiled.signature, compiled.evaluator
        self._tying = tying = ParameterTying(self._signature.ties, self._signature.tables)
        circuit = evaluator.circuit
        self._values = circuit.values[FIRST_PARAMETER : circuit.first_input]
        self._slots = tying.read_slots(self._values)
        self._is_free = ~tying.is_rest
        if not self._signature.ties:  # A zero of a table has been compiled away.
            self._is_free &= (self._slots > 0) & (tying.group_sums(self._slots > 0) > 1)
        named = zip(tying.list_names(), self._is_free[~tying.is_rest], strict=True)
        names = [name for name, is_free in named if is_free]
        self.parameters = dict(zip(names, self._slots[self._is_free].tolist(), strict=True))
        self._evaluator = Evaluator(circuit, FIRST_PARAMETER + tying.cells, evaluator.ports)

    def gradient(self, rows: Any, parameters: Any, settings: Settings) -> Gradient:
        if not self.parameters:
            raise InputError("the model has no parameters; write `?` for a probability")
        tying, signature = self._tying, self._signature
        slots, scale = self._complete_parameters(parameters)
        positive = np.where(self._is_free | tying.is_rest, np.maximum(slots, MIN_PARAMETER), slots)
        evaluator = self._evaluator.replace_parameters(tying.write_slots(self._values, positive))
        cases = open_cases([{}] if rows is None else rows)
        columns = match_columns(cases, signature.observable, signature.states, (), "Remove it.")
        total, counts = 0.0, np.zeros(len(tying.cells))
        for batch in cases.read_batches(choose_batch_size(len(cases.headers))):
            if not batch.row_count:
                continue
            codes = encode_batch(batch, columns, len(signature.observable))
            log_evidence, some = evaluator.evaluate_rows(
                codes, settings.budget.memory, settings.threads, np.ones(batch.row_count)
            )
            for row in np.flatnonzero(log_evidence == -np.inf).tolist():
                raise ImpossibleEvidenceError(
                    f"{batch.create_locator()(row)}: the evidence is impossible"
                )
            total += float((log_evidence + signature.log_constant).sum())
            counts += some[:, 0]
        slopes = tying.compute_gradient(slots, tying.gather_counts(counts)) * scale
        return Gradient(total, slopes[self._is_free])

    def _complete_parameters(self, parameters: Any) -> tuple[Floats, Floats]:
        """Every slot, and the factor by which each was normalised."""
        if isinstance(parameters, Mapping):
            for name in parameters.keys() - self.parameters.keys():
                raise InputError(
                    f"no parameter is {name}.{suggest_name(str(name), self.parameters)}"
                )
            parameters = list((self.parameters | dict(parameters)).values())
        tying, slots = self._tying, self._slots * ~self._tying.is_rest
        if parameters is not None:
            try:
                slots[self._is_free] = np.reshape(parameters, len(self.parameters))
            except TypeError, ValueError:
                raise InputError(
                    f"expected {len(self.parameters)} numbers as the parameters"
                ) from None
        mass, taken = tying.mass[tying.group_of], tying.sum_written(slots)
        has_rest = tying.group_sums(tying.is_rest) > 0
        if not (
            (slots >= 0) & np.where(has_rest, taken <= mass + 1e-12, (taken > 0) & (taken < np.inf))
        ).all():
            raise InputError("a parameter is below 0, or alternatives sum to more than 1")
        scale = np.divide(mass, taken, np.ones(len(slots)), where=~has_rest)
        return np.where(tying.is_rest, (mass - taken).clip(0), slots * scale), scale
