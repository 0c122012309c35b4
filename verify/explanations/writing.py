"""Write a rule set to a file, in the format that its ending names."""

from verify.core import files
from verify.errors import InputError
from verify.explanations.rule_set import RuleSet


def check_rule_file(path: files.FileName) -> None:
    """Before the search, so that a bad name costs no time."""
    if files.format_ending(path) != ".txt":
        raise InputError(f"{path}: a rule set's file ends in .txt")
    files.check_writable(path)


def write_rule_set(result: RuleSet, path: files.FileName) -> None:
    files.write(path, "".join(f"{each.rule}\n" for each in result.rules))
