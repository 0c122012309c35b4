from verify.cli.commands import Commands


def register(commands: Commands) -> None:
    pass
