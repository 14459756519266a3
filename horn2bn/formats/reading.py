"""Which reader a file needs, by its extension."""

import os
from collections.abc import Mapping, Sequence

from horn2bn.formats.facts import FactTables
from horn2bn.language.loading import load_program
from horn2bn.language.program import Program
from horn2bn.network.network import Problem
from horn2bn.runtime.errors import InputError, Source
from horn2bn.runtime.files import PathLike, format_suffix, read_bytes, read_source
lazy from horn2bn.formats.bif import read_bif
lazy from horn2bn.formats.elements import parse_xml
lazy from horn2bn.formats.hugin import read_hugin
lazy from horn2bn.formats.uai import add_evidence, apply_names, read_uai
lazy from horn2bn.formats.xdsl import read_xdsl
lazy from horn2bn.formats.xmlbif import read_xmlbif
lazy from horn2bn.language.problog.loading import load_problog

_XML_SUFFIXES = (".xmlbif", ".bifxml", ".xml", ".xdsl")
_NETWORK_SUFFIXES = (".bif", *_XML_SUFFIXES, ".net", ".uai")
_PROBLOG_SUFFIXES = (".pl", ".plp")
_TABLE_SUFFIXES = (".csv", ".tsv", ".arff", ".parquet", ".pq", ".xls", ".xlsx", ".ods", ".ev")
_NAMES_SUFFIX = ".names.csv"
_MODEL_SUFFIXES = ", ".join([".phc", *_PROBLOG_SUFFIXES, *_NETWORK_SUFFIXES])


def read_files(paths: Sequence[PathLike], tables: FactTables) -> Program | Problem:
    if not paths:
        raise InputError("name at least one file")
    suffixes = [_get_suffix(path) for path in paths]
    for path, suffix in zip(paths, suffixes, strict=True):
        if suffix == ".h2b":
            raise InputError(
                f"{path} is a compiled model, which serves only `query` and `score`, on its own "
                "(in Python, `load_compiled`); give the files that it was compiled from"
            )
        if suffix in _TABLE_SUFFIXES:
            raise InputError(
                f"{path} is a table, not a model; give it with --rows, --data or --facts. "
                f"A model's name ends in one of {_MODEL_SUFFIXES}"
            )
    if ".evid" in suffixes or _NAMES_SUFFIX in suffixes:
        return _read_uai_files(paths, tables)
    networks = [p for p, suffix in zip(paths, suffixes, strict=True) if suffix in _NETWORK_SUFFIXES]
    if not networks:
        return _read_program(paths, tables)
    if len(paths) > 1 or tables.supplied:
        raise InputError(f"{networks[0]} is a whole network; give it without other files or facts")
    if suffixes[0] in _XML_SUFFIXES:
        return _read_xml(suffixes[0], os.fspath(paths[0]), read_bytes(paths[0]))
    return _read_network(suffixes[0], read_source(paths[0]))


def read_text(source: Source, syntax: str, tables: FactTables) -> Program | Problem:
    if syntax == "problog":
        return _read_problog([source], tables.supplied)
    if syntax == "phc":
        return load_program([source], tables)
    if f".{syntax}" in _XML_SUFFIXES:
        return _read_xml(f".{syntax}", source.name, source.text)
    if f".{syntax}" not in _NETWORK_SUFFIXES:
        known = ", ".join(["phc", "problog", *(suffix[1:] for suffix in _NETWORK_SUFFIXES)])
        raise InputError(f"syntax must be one of {known}, not {syntax!r}")
    return _read_network(f".{syntax}", source)


def _get_suffix(path: PathLike) -> str:
    suffix = format_suffix(path)
    return _NAMES_SUFFIX if os.fspath(path).lower().endswith(f".uai{_NAMES_SUFFIX}") else suffix


def _read_program(paths: Sequence[PathLike], tables: FactTables) -> Program:
    sources = list(map(read_source, paths))
    in_problog = [format_suffix(path) in _PROBLOG_SUFFIXES for path in paths]
    if all(in_problog):
        return _read_problog(sources, tables.supplied)
    if any(in_problog):
        raise InputError("ProbLog and .phc files cannot make one program; use one syntax")
    try:
        return load_program(sources, tables)
    except InputError as error:
        for path in paths:
            if format_suffix(path) != ".phc" and str(error).startswith(f"{path}:"):
                error.args = (
                    f"{error}\n{path} was read as a .phc program, because its name ends in none "
                    f"of {_MODEL_SUFFIXES}",
                )
        raise


def _read_problog(sources: Sequence[Source], facts: Mapping[str, object]) -> Program:
    if facts:
        raise InputError("tables of facts serve only .phc programs; put these in a ProbLog file")
    return load_problog(sources)


def _read_uai_files(paths: Sequence[PathLike], tables: FactTables) -> Problem:
    by_suffix = {_get_suffix(path): path for path in paths}
    companions = [by_suffix[suffix] for suffix in (".evid", _NAMES_SUFFIX) if suffix in by_suffix]
    if len(paths) != 1 + len(companions) or ".uai" not in by_suffix or tables.supplied:
        raise InputError(f"give {companions[0]} with one .uai file, and nothing else")
    problem = read_uai(read_source(by_suffix[".uai"]))
    if ".evid" in by_suffix:
        problem = add_evidence(problem, read_source(by_suffix[".evid"]))
    if _NAMES_SUFFIX in by_suffix:
        problem = apply_names(problem, read_source(by_suffix[_NAMES_SUFFIX]))
    return problem


def _read_xml(suffix: str, name: str, content: bytes | str) -> Problem:
    root = parse_xml(name, content)
    return read_xdsl(root) if suffix == ".xdsl" else read_xmlbif(root)


def _read_network(suffix: str, source: Source) -> Problem:
    match suffix:
        case ".bif":
            return read_bif(source)
        case ".net":
            return read_hugin(source)
        case _:
            return read_uai(source)
