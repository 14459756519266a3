"""Which writer a file needs, by its extension."""

import os
from collections.abc import Callable, Collection
from contextlib import ExitStack

from horn2bn.formats.writing.output import Output
from horn2bn.network.network import Problem
from horn2bn.runtime.errors import InputError
from horn2bn.runtime.files import PathLike, format_suffix
from horn2bn.runtime.output import protect_inputs, write_atomically
lazy from horn2bn.formats.writing.bif import write_bif
lazy from horn2bn.formats.writing.phc import write_phc
lazy from horn2bn.formats.writing.problog import write_problog
lazy from horn2bn.formats.writing.uai import write_uai
lazy from horn2bn.formats.writing.xmlbif import write_xmlbif


def get_writer(path: PathLike) -> Callable[[Problem], Output]:
    match format_suffix(path):
        case ".phc":
            return write_phc
        case ".pl" | ".plp":
            return write_problog
        case ".bif":
            return write_bif
        case ".xml" | ".bifxml" | ".xmlbif":
            return write_xmlbif
        case ".uai":
            return write_uai
    raise InputError(
        f"cannot write {path}: the name must end in one of "
        ".phc, .pl, .plp, .bif, .xml, .bifxml, .xmlbif, .uai"
    )


def write_problem(problem: Problem, path: PathLike, input_paths: Collection[PathLike]) -> list[str]:
    """Writes the ground network, and returns a warning for all that the file could not hold."""
    output = get_writer(path)(problem)
    name = os.fspath(path)
    stem = name[:-3] if name.lower().endswith(".gz") else name
    texts, warnings = {name: output.text}, list(output.warnings)
    for suffix, text in output.companions:
        if text:
            texts[stem + suffix] = text
        elif os.path.exists(stem + suffix):
            warnings.append(f"{stem}{suffix} was there before, and does not belong to this file")
    for target in texts:
        protect_inputs(target, input_paths)
    with ExitStack() as drafts:  # No file is replaced until all are written.
        for target, text in texts.items():
            stream = drafts.enter_context(write_atomically(target))
            stream.write(text.encode())
            stream.flush()
    return warnings
