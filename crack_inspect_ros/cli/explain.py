"""`crack-inspect explain`."""

from argparse import Namespace

from crack_inspect_ros.cli.options import need_thermal, refuse_existing, settings_of, source_of
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.figures import explain_adaptive, explain_paper
from crack_inspect_ros.frames.files import write_image
from crack_inspect_ros.registration.search import same_width, solve
from crack_inspect_ros.registration.structure import Pyramid, Sighting


def main(arguments: Namespace) -> None:
    if arguments.out.suffix.lower() not in (".png", ".jpg"):
        raise InspectError(f"--out must end in .png or .jpg, unlike {arguments.out}.")
    refuse_existing(arguments.out)
    settings = settings_of(arguments)
    source = source_of(arguments, arguments.source, settings)
    need_thermal(source)
    pair = next(
        (each for each in source if each.thermal and arguments.frame in (None, each.name)), None
    )
    if pair is None or pair.thermal is None:
        raise InspectError(
            f"{source.path} has no pair named {arguments.frame or 'at all'}. "
            "A pair's name is its files' stem or, in a bag, the RGB stamp in nanoseconds."
        )
    rgb, thermal = pair.rgb, pair.thermal
    if settings.registration_method == "paper":
        figure = explain_paper(rgb, thermal)
    else:
        sighting = Sighting(Pyramid(rgb, rgb.lens), Pyramid(thermal, thermal.lens))
        figure = explain_adaptive(
            rgb, sighting, solve([sighting], same_width(rgb.size, thermal.size))
        )
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    write_image(arguments.out, figure)
    print(f"Drew {pair.name} in {arguments.out}.")
