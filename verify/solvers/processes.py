"""Start one of the package's files in a Python of its own."""

import sys
from pathlib import Path

_START = "import runpy, sys; sys.path[:] = sys.argv[2:]; runpy.run_path(sys.argv[1], run_name='__main__')"


def python_command(script: Path) -> list[str]:
    """The new process imports what this one would, however `sys.path` came to be as it is.

    But the current folder comes last, so that a stray `z3.py` among the user's files is not run.
    """
    home, here = Path(__file__).parents[2], Path.cwd()
    folders = [*(here / entry for entry in sys.path if isinstance(entry, str)), home]
    folders.sort(key=lambda folder: folder == here != home)
    return [sys.executable, "-P", "-c", _START, str(script), *map(str, folders)]
