"""Saving and loading a compiled model."""

from math import isfinite, prod
from typing import Any

import numpy as np

from horn2bn.circuit.circuit import Circuit
from horn2bn.circuit.evaluator import Evaluator
from horn2bn.circuit.signature import Signature
from horn2bn.circuit.validation import is_in_range, require_condition, validate_circuit
from horn2bn.formats.h2b_container import read_container, write_container
from horn2bn.network.gates import FIRST_PARAMETER
from horn2bn.network.parameters import REST, TableShape, Tie
from horn2bn.runtime.errors import InputError
from horn2bn.runtime.files import PathLike


def write_h2b(signature: Signature, evaluator: Evaluator, path: PathLike) -> None:
    """The keys are those of format version 1, whatever the fields are called."""
    circuit = evaluator.circuit
    header = {
        "queries": signature.queries,
        "observable": signature.observable,
        "states": signature.states,
        "log_constant": signature.log_constant,
        "reason": signature.reason,
        "warnings": signature.warnings,
        "ties": signature.ties,
        "tables": signature.tables,
        "first_input": circuit.first_input,
    }
    arrays: dict[str, np.ndarray] = {
        "values": circuit.values,
        "sizes": circuit.sizes,
        "leaf_start": circuit.leaf_start,
        "entries": circuit.entries,
        "steps": circuit.steps,
        "patterns": circuit.patterns,
        "triples": circuit.triples,
        "outputs": evaluator.outputs,
        "ports": evaluator.ports,
    }
    write_container(path, header, arrays)


def read_h2b(path: PathLike) -> tuple[Signature, Evaluator]:
    try:
        header, arrays = read_container(path)
        outputs, ports = arrays.pop("outputs"), arrays.pop("ports")
        require_condition(type(header["first_input"]) is int, "first_input is not an integer")
        circuit = Circuit(first_input=header["first_input"], **arrays)
        validate_circuit(circuit)
        signature = _decode_signature(header)
        _check_parameters(signature, circuit.first_input - FIRST_PARAMETER)
        require_condition(
            outputs.shape == (len(signature.queries),), "outputs and queries differ in length"
        )
        require_condition(
            is_in_range(outputs, 0, len(circuit.values) - 1), "an output index is out of range"
        )
        require_condition(len(np.unique(outputs)) == len(outputs), "an answer is there twice")
        require_condition(
            ports.shape == (len(signature.states), 2), "ports and states differ in length"
        )
        sizes = [len(states or "ft") for states in signature.states]
        inputs = len(circuit.values) - circuit.first_input
        require_condition(ports[:, 1].tolist() == sizes, "an observable atom has the wrong size")
        require_condition(
            is_in_range(ports[:, 0], 0, inputs - ports[:, 1]), "an index in ports is out of range"
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); compile the model again") from None
    return signature, Evaluator(circuit, outputs, ports)


def _decode_signature(header: dict[str, Any]) -> Signature:
    signature = Signature(
        _require_strings(header["queries"]),
        _require_strings(header["observable"]),
        [None if states is None else _require_strings(states) for states in header["states"]],
        float(header["log_constant"]),
        str(header["reason"]),
        _require_strings(header["warnings"]),
        [
            Tie(
                float(mass),
                int(rows),
                _require_integers(numbers),
                _require_strings(names),
                list(map(_require_integers, cells)),
            )
            for mass, rows, numbers, names, cells in header["ties"]
        ],
        [
            TableShape(
                int(first),
                _require_strings([name])[0],
                _require_strings(states),
                _require_integers(parents),
            )
            for first, name, states, parents in header["tables"]
        ],
    )
    require_condition(isfinite(signature.log_constant), "its constant is not finite")
    require_condition(len(set(signature.observable)) == len(signature.states), "states are missing")
    require_condition(len(signature.observable) == len(signature.states), "an atom is there twice")
    return signature


def _check_parameters(signature: Signature, count: int) -> None:
    require_condition(not (signature.ties and signature.tables), "it has two kinds of parameter")
    for mass, rows, numbers, names, cells in signature.ties:
        named = sum(number != REST for number in numbers)
        require_condition(0 <= mass <= 1 and 0 < rows < 2**63, "a parameter has no row")
        require_condition(
            len(names) == named > 0 and len(cells) == len(numbers), "a parameter is missing"
        )
        require_condition(
            all(some and 0 <= min(some) <= max(some) < count for some in cells), "a cell is wrong"
        )
    end = 0
    for first, _, states, parents in signature.tables:
        require_condition(
            states and all(0 <= p < len(signature.tables) for p in parents), "a table is wrong"
        )
        if first >= 0:
            require_condition(first >= end and len(parents) < 64, "tables overlap")
            end = first + len(states) * prod(len(signature.tables[p].states) for p in parents)
    require_condition(end <= count, "a table exceeds the parameters")


def _require_integers(items: Any) -> list[int]:
    return [int(item) for item in items]


def _require_strings(items: Any) -> tuple[str, ...]:
    require_condition(
        isinstance(items, list) and all(type(item) is str for item in items), "a name is wrong"
    )
    "".join(items).encode()  # A lone surrogate could not be printed.
    return tuple(items)
