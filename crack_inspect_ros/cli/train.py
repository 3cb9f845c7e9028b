"""`crack-inspect train`."""

import shlex
from argparse import Namespace
from dataclasses import replace

from crack_inspect_ros.cli.options import given_for
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.learning.recipe import PRESETS, Recipe
from crack_inspect_ros.learning.train import BEST, train
from crack_inspect_ros.learning.validate import kept


def main(arguments: Namespace) -> None:
    records = train(recipe := recipe_of(arguments), arguments.out, arguments.compile)
    first, best = records[0], kept(records)
    if best.step == 0:
        print(
            f"Nothing validated better than the starting model ({first.score:.3f}), so its weights "
            "were kept. Label more of the frames that it gets wrong."
        )
    else:
        before = f", against {first.score:.3f} at the start" if first.step == 0 else ""
        print(f"Kept step {best.step}, which validates at {best.score:.3f}{before}.")
    print(f"The curves are in {arguments.out / 'curves.png'}.")
    name = "second-look" if recipe.marks_of else "model"
    print(f"Next: crack-inspect export {shlex.quote(str(arguments.out / BEST))} --out {name}.onnx")


def recipe_of(arguments: Namespace) -> Recipe:
    """The preset, with each option that was given in place of its value."""
    given = given_for(Recipe, arguments)
    start = given.get("start")
    other_network = given.keys() & {"network", "width"} or given.get("fusion") == "paper"
    if other_network and start not in (None, "random"):
        raise InspectError("--start fixes the network and its fusion. Leave out one or the other.")
    # With no real data, a start from the default model would bring its terms of use along.
    afresh = (
        other_network
        or start == "random"
        or not (start or given.keys() & {"data", "coarse", "sound", "unlabelled"})
    )
    preset = "scratch" if afresh and arguments.preset == "default" else arguments.preset
    if preset == "second-look" and start not in (None, "default-second-look"):
        given.setdefault("marks_of", "open")  # the default model's marks would bring its terms
    if "steps" in given:
        given["epochs"] = None
    return replace(PRESETS[preset], **given)
