"""The list of all commands, read from their source, since importing them all takes several times as long."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import verify
from verify.core.command import GROUPS, command

_PACKAGE = Path(verify.__file__).parent


def declared() -> Iterator[command]:
    """Those that `verify` exports, without their arguments."""
    imports = ast.parse((_PACKAGE / "__init__.pyi").read_bytes()).body
    for module in dict.fromkeys(node.module or "" for node in imports if isinstance(node, ast.ImportFrom)):
        path = _PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
        if path.is_file() and b"@command(" in (source := path.read_bytes()):
            yield from filter(None, map(_declared_at, ast.parse(source).body))


def _declared_at(node: ast.stmt) -> command | None:
    if not isinstance(node, ast.FunctionDef):
        return None
    for call in (each for decorator in node.decorator_list for each in ast.walk(decorator)):
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "command":
            words: dict[str, Any] = {"name": node.name}
            words |= {each.arg or "": ast.literal_eval(each.value) for each in call.keywords}
            return command(ast.literal_eval(call.args[0]), **words)
    return None


def overview(commands: list[command]) -> str:
    lines = []
    for group, title in GROUPS.items():
        lines += ["", f"{title}:"]
        for each in commands:
            if each.group == group:
                lines += [f"  {each.name:<15}{each.job}", f"{'':<19}{each.name} {each.example}".rstrip()]
    return "\n".join(lines)
