"""Write `api.md` from the public names' signatures and docstrings: `python docs/api.py`."""

import inspect
import re
from pathlib import Path

import verify
import verify.encoders
import verify.testing
from verify.core.command import declaration_of

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """# API reference

`python docs/api.py` writes this page from the docstrings. `**reading` stands for `head`, `data`, `domain`,
`names`, `ignore` and `activation`, which are [the options of the same names](formats.md).
A check returns a [verdict](commands.md#verdicts-in-python).
"""


def entry(name, member):
    if inspect.isclass(member):
        heading, text = name, member.__doc__ or ""
        text = "" if text.startswith(f"{name}(") else text
    else:
        parameters = inspect.signature(member).parameters.values()
        bare = [each.replace(annotation=each.empty) for each in parameters]
        declared = declaration_of(member)
        heading, text = f"{name}{inspect.Signature(bare)}", member.__doc__ or (declared and declared.job)
    heading = re.sub(r"<function (\w+) at \w+>", r"\1", heading)
    return f"**`{heading}`**\n\n{inspect.cleandoc(text or '')}".strip() + "\n"


def reference():
    parts = [INTRODUCTION]
    for module in (verify, verify.testing, verify.encoders):
        parts.append(f"## `{module.__name__}`\n")
        members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        parts += [entry(name, member) for name, member in members.items() if callable(member)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
