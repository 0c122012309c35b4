"""The commands that show a model and run it."""

import argparse

from verify.cli.commands import Commands, add_reading


def register(commands: Commands) -> None:
    info = commands.add("info", "show what was read from a model's file", example="model.onnx")
    _add_model(info)
    info.add_argument("-o", "--output", metavar="FILE.json", help="save the network exactly as it was read")

    evaluate = commands.add(
        "eval", "run a model on rows of inputs", function="evaluate", example="model.onnx rows.csv -o out.csv"
    )
    _add_model(evaluate)
    evaluate.add_argument("rows", metavar="ROWS.csv", help="one input per row, in the model's own units")
    evaluate.add_argument("-o", "--output", metavar="FILE.csv", help="write all the outputs to this file")


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a network, a .fuzzy file or a .term file")
    add_reading(parser)
    parser.add_argument("--raw-units", action="store_true", help="apply a .nnet file's normalisation")
