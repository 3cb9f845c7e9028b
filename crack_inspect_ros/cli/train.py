"""`crack-inspect train`."""

from argparse import Namespace
from dataclasses import fields

from crack_inspect_ros.learning.recipe import Recipe
from crack_inspect_ros.learning.train import train


def main(arguments: Namespace) -> None:
    options = {each.name: getattr(arguments, each.name) for each in fields(Recipe)}
    options |= {"data": tuple(arguments.data), "coarse": tuple(arguments.coarse)}
    weights = train(Recipe(**options), arguments.out, arguments.compile)
    print(f"Done. Next: crack-inspect export {weights} --out model.onnx")
