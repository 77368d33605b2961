"""A recipe as lines of a script: its parameters written in, and branches not taken left out."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

_FUNCTIONS = {"min": min, "max": max}


def recipe_text(
    recipe: Callable[..., None], values: Mapping[str, Any], room: int
) -> tuple[set[str], list[str]]:
    """Its imports and its other lines. `values` are by name, with `self.` before a parameter's.

    `room` is the fewest cells or genes that any step has. A cap that is far from it is left out.
    """
    (function,) = ast.parse(textwrap.dedent(inspect.getsource(recipe))).body
    assert isinstance(function, ast.FunctionDef)
    body = _WithValues(values, room).visit(ast.Module(function.body, [])).body
    imports = [node for node in body if isinstance(node, ast.Import)]
    text = "\n".join(ast.unparse(node) for node in body if node not in imports)
    return set(map(ast.unparse, imports)), double_quoted(text).splitlines()


def double_quoted(code: str) -> str:
    """With plain words in double quotes, as most scripts have them."""
    return re.sub(r"(?<=[(\[{=\s])'([\w.]+)'|^'(\w+)'$", r'"\1\2"', code)


class _WithValues(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, Any], room: int) -> None:
        self._values, self._room = values, room

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in self._values:
            return ast.Constant(self._values[ast.unparse(node)])
        match node := self.generic_visit(node):
            case ast.If(ast.Constant(test)) | ast.IfExp(ast.Constant(test)):
                return node.body if test else node.orelse
            case ast.Call(ast.Name("capped"), [_, ast.Constant(int(wanted)) as given, limit]):
                is_far = 3 * wanted < self._room
                return given if is_far else ast.Call(ast.Name("min"), [given, limit])
            case ast.BinOp(op=ast.Div()):
                return node  # a fraction reads better than its digits
            case ast.BinOp() | ast.Compare() | ast.JoinedStr() | ast.Call() if _is_constant(node):
                return ast.Constant(eval(ast.unparse(node), dict(_FUNCTIONS)))
        return node


def _is_constant(node: ast.AST) -> bool:
    return all(each.id in _FUNCTIONS for each in ast.walk(node) if isinstance(each, ast.Name))
