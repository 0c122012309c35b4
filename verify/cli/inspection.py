from verify.cli.commands import Commands, add_reading


def register(commands: Commands) -> None:
    info = commands.add("info", "show what was read from a model's file", example="model.onnx")
    info.add_argument("model", metavar="MODEL", help="a network, a .fuzzy file or a .term file")
    add_reading(info)

    evaluate = commands.add(
        "eval", "run a model on rows of inputs", function="evaluate", example="model.onnx rows.csv -o out.csv"
    )
    evaluate.add_argument("model", metavar="MODEL", help="a network, a .fuzzy file or a .term file")
    evaluate.add_argument("rows", metavar="ROWS.csv", help="one input per row, in the model's own units")
    evaluate.add_argument("-o", "--output", metavar="FILE.csv", help="write all the outputs to this file")
    add_reading(evaluate)
