"""The source of a user's functions as they are running, and the variables and modules that they use."""

import ast
import dis
import linecache
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_NETCOMM = ("baselines", "netcomm_env", "pattern_env")


def is_bundled(module: str) -> bool:
    """Return whether a module is netcomm's or Python's."""
    return module.partition(".")[0] in (*_NETCOMM, "builtins", *sys.builtin_module_names)


def is_own(module: str) -> bool:
    """Return whether a module is the user's own: a script, a notebook, or any that is not an installed library."""
    top = module.partition(".")[0]
    if is_bundled(top):
        return False
    file = next((vars(sys.modules[name]).get("__file__") for name in (module, top) if name in sys.modules), None)
    with suppress(ValueError):  # A module that was made by hand has no spec.
        if file is None and (spec := find_spec(top)):
            file = spec.origin
    return top == "__main__" or (not top.startswith("_") if file is None else not _is_installed(file))


@cache
def _is_installed(file: str) -> bool:
    in_packages = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return bool(in_packages) or file == "frozen" or Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def source_of(function: FunctionType) -> str:
    """Return a function's parameters and body, without comments, docstrings or layout.

    Where there is no source, as under `python -c`, or the file has changed since, the compiled form stands in.
    """
    # An import hook compiles in its own way, so its code cannot be checked against the file.
    is_hooked = not isinstance(function.__globals__.get("__loader__"), SourceFileLoader | type | None)
    return _source_of(function.__code__, is_hooked)


@cache
def _source_of(code: CodeType, is_hooked: bool) -> str:
    linecache.checkcache(code.co_filename)
    with suppress(SyntaxError):
        tree, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
        if twin := code if is_hooked else compiled.get(_compiled_form(code)):
            nodes = [node for node in ast.walk(tree) if _defines(node, twin)]
            if len(nodes) == 1:
                body = nodes[0].body  # type: ignore[attr-defined]
                parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
                return repr([parameters, *map(ast.unparse, body if isinstance(body, list) else [body])])
    return _compiled_form(code)


@cache
def _parsed(text: str) -> tuple[ast.Module, dict[str, CodeType]]:
    """Return a file's tree without docstrings, and its functions by their compiled form."""
    tree = ast.parse(text)
    units = [tree, *(ast.Module([statement], []) for statement in tree.body)]  # A notebook compiles each alone.
    codes = [code for unit in units for code in _nested(compile(unit, "", "exec", dont_inherit=True))]
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree, {_compiled_form(code): code for code in codes}


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):  # One line may hold several.
        starts = ((line, column) for line, _, column, _ in code.co_positions())
        is_placed = node.lineno == code.co_firstlineno and (node.body.lineno, node.body.col_offset) in starts
        return is_placed and code.co_name == "<lambda>"
    if not isinstance(node, ast.FunctionDef):
        return False
    first_line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
    return node.name == code.co_name and first_line == code.co_firstlineno


def _compiled_form(code: CodeType) -> str:
    constants = [_compiled_form(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    constants = [sorted(map(repr, each)) if isinstance(each, frozenset) else each for each in constants]
    return repr([code.co_qualname, code.co_code, constants, code.co_names, code.co_varnames])


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def names_in(function: FunctionType) -> set[str]:
    """Return the names of all the variables, attributes and keys that a function mentions."""
    codes = _nested(function.__code__)
    return {name for code in codes for name in (*code.co_names, *code.co_consts) if isinstance(name, str)}


def used_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Yield the global variables that a function reads, and the modules of the user's that it imports."""
    scope = function.__globals__
    for code in _nested(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                yield step.argval, scope[step.argval]
            elif step.opname == "IMPORT_NAME" and ((level := steps[at - 2].argval) or is_own(step.argval)):
                with suppress(ImportError):
                    module: ModuleType = __import__(step.argval, scope, None, steps[at - 1].argval, level)
                    yield module.__name__, module
