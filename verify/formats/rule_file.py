"""A text file of rules, one to a line."""

from verify.core import files
from verify.errors import InputError


def read_rules(name: files.FileName) -> list[tuple[str, str]]:
    """Each rule after its place. Lines that start with `#` or `//` are comments."""
    lines = enumerate(map(str.strip, files.read_text(name).split("\n")), start=1)
    rules = [
        (f"{name}: line {number}", line)
        for number, line in lines
        if line and not line.startswith(("#", "//"))
    ]
    if not rules:
        raise InputError(f"{name}: there is no rule; write one to a line, as in (y0 | x1 <= 2)")
    return rules
