"""`crack-inspect explain`."""

from argparse import Namespace
from contextlib import closing
from typing import Any

from crack_inspect_ros.cli.options import need_thermal, refuse_existing, settings_of, source_of
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.figures import explain_adaptive, explain_paper
from crack_inspect_ros.frames.files import write_image
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.overlay import draw_overlay
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.registration.search import same_width, solve
from crack_inspect_ros.registration.structure import Pyramid, Sighting
from crack_inspect_ros.settings import Settings


def main(arguments: Namespace) -> None:
    if arguments.out.suffix.lower() not in (".png", ".jpg"):
        raise InspectError(f"--out must end in .png or .jpg, unlike {arguments.out}.")
    refuse_existing(arguments.out)
    settings = settings_of(arguments)
    source = source_of(arguments, arguments.source, settings)
    drawn = (_network if arguments.score_cam else _registration)(source, settings, arguments.frame)
    if drawn is None:
        raise InspectError(
            f"{source.path} has no pair named {arguments.frame or 'at all'}. "
            "A pair's name is its files' stem or, in a bag, the RGB stamp in nanoseconds."
        )
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    write_image(arguments.out, drawn[1])
    print(f"Drew {drawn[0]} in {arguments.out}.")


def _registration(source: Source, settings: Settings, name: str | None) -> tuple[str, Array] | None:
    need_thermal(source)
    pair = next((each for each in source if each.thermal and name in (None, each.name)), None)
    if pair is None or pair.thermal is None:
        return None
    rgb, thermal = pair.rgb, pair.thermal
    if settings.registration_method == "paper":
        return pair.name, explain_paper(rgb, thermal)
    sighting = Sighting(Pyramid(rgb, rgb.lens), Pyramid(thermal, thermal.lens))
    estimate = solve([sighting], same_width(rgb.size, thermal.size))
    return pair.name, explain_adaptive(rgb, sighting, estimate)


def _network(source: Source, settings: Settings, name: str | None) -> tuple[str, Array] | None:
    from crack_inspect_ros.learning.score_cam import explain_network  # only this needs torch
    from crack_inspect_ros.weights import load_weights

    with closing(Pipeline(settings, source.sequence)) as pipeline:
        network: Any = load_weights(pipeline.model.weights_path)[0]
        for pair, registration in pipeline.registrar.run(source):
            if name in (None, pair.name):
                result = pipeline.finish(pipeline.assessor.assess(pair, registration), registration)
                overlay = draw_overlay(
                    pair.rgb, result.fused, result.mask, settings.overlay_opacity
                )
                return pair.name, explain_network(network, overlay, result.fused, result.mask)
    return None
