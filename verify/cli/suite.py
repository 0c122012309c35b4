"""The commands that span all checks."""

from verify.cli.commands import Commands, add_timeout


def register(commands: Commands) -> None:
    parser = commands.add("replay", "re-check a saved counterexample or certificate", example="evidence.json")
    parser.add_argument("evidence", metavar="FILE")
    add_timeout(parser)
