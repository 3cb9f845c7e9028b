"""The command line. Nothing heavy is imported here, so that --help is instant."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crack_inspect_ros.learning.recipe import NETWORKS, PRESETS, Recipe
from crack_inspect_ros.settings import SPECS
from crack_inspect_ros.simulation.scenario import SURFACES, Scenario
from crack_inspect_ros.version import VERSION


def parser() -> ArgumentParser:
    top = ArgumentParser(
        "crack-inspect", description="Find cracks with an RGB and a thermal camera."
    )
    top.add_argument("--version", action="version", version=VERSION)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, describe in (
        ("run", _run),
        ("report", _report),
        ("calibrate", _calibrate),
        ("explain", _explain),
        ("simulate", _simulate),
        ("train", _train),
        ("export", _export),
        ("evaluate", _evaluate),
        ("doctor", _doctor),
    ):
        summary = describe.__doc__
        describe(
            commands.add_parser(
                name, help=summary, description=summary, formatter_class=RawDescriptionHelpFormatter
            )
        )
    return top


def _run(command: ArgumentParser) -> None:
    """Find, measure and report the cracks in a bag or a folder of images."""
    _source(command)
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new or empty folder"
    )
    _segmenting(command)
    command.add_argument(
        "--mm-per-px",
        type=_within(float, 1e-4, 1000),
        metavar="X",
        help="the size of a pixel on the surface, if there is no depth or range to tell it",
    )
    command.add_argument(
        "--labelme", action="store_true", help="also write LabelMe files, to correct and train on"
    )
    command.add_argument(
        "--labelme-every",
        type=_within(int, 1, 10**9),
        metavar="N",
        help="write them for one frame in N",
    )


def _report(command: ArgumentParser) -> None:
    """Write cracks.csv and report.html again, as after a power loss."""
    command.add_argument("folder", type=Path, metavar="DIR", help="of run, or of the survey node")


def _calibrate(command: ArgumentParser) -> None:
    """Learn how the two cameras are mounted, from any few seconds of their pictures."""
    _source(command)
    command.add_argument(
        "--out",
        type=Path,
        default=Path("rig.yaml"),
        metavar="FILE",
        help="(rig.yaml); its picture goes beside it",
    )
    command.add_argument(
        "--frames", type=_within(int, 1, 10**9), default=600, help="the most to read (600)"
    )


def _explain(command: ArgumentParser) -> None:
    """Draw how one pair is registered or, with --score-cam, what the network looks at."""
    _source(command)
    command.add_argument(
        "--out", type=Path, default=Path("explain.png"), metavar="FILE", help="(explain.png)"
    )
    command.add_argument(
        "--frame", metavar="NAME", help="a file's stem or a stamp in ns (the first pair)"
    )
    command.add_argument("--method", choices=("adaptive", "paper"), help="(registration.method)")
    command.add_argument(
        "--score-cam", action="store_true", help="at the deepest encoder layer; needs torch"
    )
    command.add_argument("--model", metavar="FILE", help="for --score-cam (default)")


def _simulate(command: ArgumentParser) -> None:
    """Make a night inspection with true masks and homographies."""
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new or empty folder"
    )
    command.add_argument("--format", choices=("bag", "folder"), default="bag", help="(bag)")
    command.add_argument("--surface", choices=SURFACES, help="(concrete)")
    command.add_argument(
        "--frames", type=_within(int, 1, 10**6), default=150, help="RGB frames (150)"
    )
    _fields(
        command,
        Scenario(),
        seed=(_within(int, 0, 2**32), "picks the wall, the path and the mounting"),
        rgb_size=(_size, "WIDTHxHEIGHT"),
        thermal_size=(_size, "WIDTHxHEIGHT"),
        rgb_hz=(_within(float, 0.1, 240), "frame rate"),
        thermal_hz=(_within(float, 0.1, 240), "frame rate, in a bag"),
        grey_level=(_within(float, 0, 255), "brightness in the lamp's beam, of 255"),
        thermal_zoom=(_within(float, 0.3, 3), "how much narrower the thermal view is"),
        thermal_k1=(_within(float, -0.6, 0.6), "radial distortion, negative for a barrel"),
        thermal_roll_deg=(_within(float, -360, 360), "180 for a camera that is upside down"),
        thermal_lag_ms=(_within(float, -2000, 2000), "how late thermal frames are stamped"),
        sway=(_within(float, 0, 0.4), "the share by which the distance varies"),
        yaw_deg=(_within(float, -50, 50), "how obliquely the rig faces the wall"),
        blur_px=(_within(float, 0.1, 20), "the RGB lens's blur, as a standard deviation"),
        wall_frames=(_within(float, 3, 40), "the wall's length, in frames"),
        cracks=(
            _within(int, 0, 100),
            "so many that do not touch, on concrete; 0 leaves it to chance",
        ),
        depth_hz=(_within(float, 0, 240), "the rate of a depth camera, if any"),
    )


def _train(command: ArgumentParser) -> None:
    """Fine-tune the shipped model on your labels, or train afresh. Run it again to resume."""
    command.add_argument(
        "data",
        nargs="*",
        metavar="SET",
        help="a folder of LabelMe files, or with rgb/, mask/ and perhaps thermal/; it is split "
        "7:2:1 unless it has those under train/ and val/",
    )
    command.add_argument(
        "--coarse",
        action="append",
        metavar="SET",
        help="a set whose labels are wider than its cracks",
    )
    for name, text in (
        ("sound", "a folder of pictures that show no crack; it needs no labels"),
        ("unlabelled", "a folder of pictures for --teacher to label"),
    ):
        command.add_argument(f"--{name}", action="append", metavar="SET", help=text)
    command.add_argument("--teacher", metavar="MODEL", help="a second look, or any other model")
    command.add_argument(
        "--terms", metavar="TEXT", help="the data's terms of use, to be stated with every result"
    )
    command.add_argument(
        "--marks-of", metavar="MODEL", help="the model whose marks a second look learns to judge"
    )
    command.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the checkpoint, the curves and best.safetensors",
    )
    _label(command)
    command.add_argument("--rig", metavar="FILE", help="from calibrate (learnt from the set)")
    command.add_argument(
        "--preset",
        choices=PRESETS,
        default="default",
        help="fine-tune (default), train afresh, fine-tune the second look, or follow the paper",
    )
    command.add_argument(
        "--start",
        metavar="MODEL",
        help="default, open (for paid work), simulated, a model of yours, or random; for a second "
        "look, default-second-look, open-second-look, one of yours, or pretrained",
    )
    command.add_argument("--network", choices=NETWORKS, help="the layers, when training afresh")
    command.add_argument("--fusion", choices=("channels", "paper"), help="their input")
    command.add_argument(
        "--compile", action="store_true", help="about twice as fast; needs a C++ compiler"
    )
    _fields(
        command,
        Recipe(),
        width=(_within(int, 2, 256), "the first stage's channels; the others scale with it"),
        depth=(_within(int, 0, 8), "residual convolutions for the decoder, if it has fewer"),
        simulated=(_within(int, 0, 10_000), "simulated frames to add"),
        steps=(_within(int, 1, 10**7), "batches to learn from"),
        epochs=(_within(int, 1, 10**4), "or this many crops of each image"),
        batch=(_within(int, 1, 1024), "crops in a batch, on each GPU"),
        crop=(_crop, "their side, a multiple of 32"),
        learning_rate=(_within(float, 1e-7, 1), "at its peak"),
        topology=(_within(float, 0, 10), "the weight of the loss's topological term"),
        seed=(_within(int, 0, 2**32), "for the weights and the crops"),
        validations=(_within(int, 1, 1000), "how often the run is scored"),
    )
    command.epilog = "The values in brackets are those of the default preset."


def _export(command: ArgumentParser) -> None:
    """Turn trained weights into a model file."""
    command.add_argument("weights", type=Path, help="best.safetensors from train")
    command.add_argument("--out", type=Path, required=True, metavar="FILE", help="ending in .onnx")
    command.add_argument(
        "--threshold",
        type=_within(float, 0.01, 0.99),
        metavar="X",
        help="in place of the one that training chose",
    )


def _evaluate(command: ArgumentParser) -> None:
    """Score the masks and the list of cracks against each SOURCE's mask/ or LabelMe files."""
    _source(command, "+")
    _segmenting(command)
    _label(command)
    command.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for scores.json and a contact sheet of the worst frames",
    )
    command.add_argument(
        "--test-of",
        type=Path,
        metavar="DIR",
        help="score only the frames that this training run held out",
    )
    command.add_argument(
        "--only", default="*", metavar="PATTERN", help="the frames to score, such as 'dark_*'"
    )


def _doctor(command: ArgumentParser) -> None:
    """Check the install and, given a bag or live topics, the cameras."""
    _source(command, "?", "a bag")
    command.add_argument(
        "--live", action="store_true", help="listen to live cameras, as naming their topics does"
    )
    command.add_argument(
        "--seconds",
        type=_within(float, 1, 86_400),
        help="how much to examine (5 live, 60 of a bag)",
    )
    command.add_argument(
        "--build-engine",
        action="store_true",
        help="build the TensorRT engines now, not at the first start",
    )
    _model_and_rig(command)


def _label(command: ArgumentParser) -> None:
    command.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="NAME",
        help="a LabelMe label that means crack (crack); shapes with others are then ignored",
    )


def _source(
    command: ArgumentParser,
    count: str | None = None,
    text: str = "a bag, a video, or a folder with rgb/ and perhaps thermal/",
) -> None:
    command.add_argument(
        "source",
        type=Path,
        nargs=count,
        metavar="SOURCE",
        help=text,
    )
    for name in ("rgb", "thermal", "range", "depth", "pose", "gps"):
        command.add_argument(
            f"--{name}", default="", metavar="TOPIC", help="where the topics leave doubt"
        )
    command.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, as below"
    )
    command.epilog = "settings:\n" + "\n".join(
        f"  {spec.key}={spec.default}  ({spec.allowed})\n      {spec.help}" for spec in SPECS
    )


def _segmenting(command: ArgumentParser) -> None:
    command.add_argument(
        "--sequence",
        action="store_true",
        help="the folder holds one rig's frames in order, not unrelated stills",
    )
    command.add_argument(
        "--camera-mask",
        metavar="FILE",
        help="an image that is black on what is fixed to the camera",
    )
    _model_and_rig(command)


def _model_and_rig(command: ArgumentParser) -> None:
    command.add_argument("--rig", metavar="FILE", help="from calibrate")
    command.add_argument(
        "--model", metavar="FILE", help="from export, or default, open or simulated (default)"
    )
    command.add_argument(
        "--second-look", metavar="FILE", help="from export, or none to list every mark (auto)"
    )


def _fields(
    command: ArgumentParser, defaults: object, **options: tuple[Callable[[str], Any], str]
) -> None:
    for name, (kind, text) in options.items():
        default = getattr(defaults, name)
        shown = "x".join(map(str, default)) if isinstance(default, tuple) else default
        flag, text = "--" + name.replace("_", "-"), text if default is None else f"{text} ({shown})"
        command.add_argument(flag, type=kind, metavar="X", help=text)


def _within(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return kind(text)

    return number


def _size(text: str) -> tuple[int, int]:
    sides = text.lower().replace("×", "x").split("x")
    if len(sides) != 2 or not all(side.isdecimal() and 32 <= int(side) <= 6000 for side in sides):
        raise ArgumentTypeError(f"must be like 640x512, with sides of 32 to 6000, not {text}")
    return int(sides[0]), int(sides[1])


def _crop(text: str) -> int:
    if not text.isdecimal() or int(text) % 32 or int(text) < 64:
        raise ArgumentTypeError(f"must be a multiple of 32 from 64 up, not {text}")
    return int(text)
