"""`crack-inspect calibrate`."""

from argparse import Namespace
from collections import Counter
from dataclasses import replace
from itertools import islice

from crack_inspect_ros.cli.options import (
    need_thermal,
    refuse_existing,
    settings_of,
    source_of,
    with_progress,
)
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.figures import rig_picture
from crack_inspect_ros.frames.files import write_image
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.registration.rig_file import describe, save_rig


def main(arguments: Namespace) -> None:
    out = arguments.out
    if out.suffix not in (".yaml", ".yml"):
        raise InspectError(f"--out names the rig file, so it must end in .yaml, unlike {out}.")
    picture = out.with_suffix(".png")
    refuse_existing(out, picture)
    settings = replace(settings_of(arguments), registration_method="adaptive")
    source, registrar = source_of(arguments, arguments.source, settings), Registrar(settings)
    need_thermal(source)
    pairs = with_progress(
        islice(registrar.run(source), arguments.frames), min(source.length, arguments.frames)
    )
    statuses = Counter(registration.status for _, registration in pairs if registration)
    tracker = registrar.tracker
    if tracker is None:
        raise InspectError(
            f"No thermal frame is stamped within {settings.max_skew_ms:g} ms of an RGB frame. "
            "Put both drivers on one clock."
        )
    rig = tracker.conclude()
    if rig is None:
        raise InspectError(
            f"The {statuses.total()} pairs do not show how the cameras line up, so no rig was "
            "saved. "
            "Point both at something with edges that are visible and differ in warmth, such as "
            "a door frame, pipes or cracks, with some light on it."
        )
    save_rig(rig, out)
    write_image(picture, rig_picture(rig, list(tracker.learner.kept)))
    print(f"{statuses[Status.MEASURED]} of {statuses.total()} pairs support the rig on their own.")
    print(describe(rig))
    if tracker.lag_ms is not None:
        print(
            f"Thermal stamps were {tracker.lag_ms:+.0f} ms off. That is learnt again at each start."
        )
    print(f"Saved {out}. Look at {picture} to judge it.")
