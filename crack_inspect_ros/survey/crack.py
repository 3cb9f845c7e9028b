"""A crack as it is reported."""

from dataclasses import dataclass, replace
from itertools import pairwise

from crack_inspect_ros.frames.bearings import Fix, Pose


@dataclass(frozen=True)
class Size:
    """In one unit. A width that the pixels cannot support is None."""

    length: float
    """Tip to tip along the main path."""
    total_length: float
    """With the branches."""
    width_mean: float | None = None
    """Along the main path."""
    width_mean_uncertainty: float | None = None
    width_max: float | None = None
    """Of any short stretch, on a branch too."""
    width_max_uncertainty: float | None = None
    width_below: float | None = None
    """A bound on the mean, and on the maximum if that is None too."""


@dataclass(frozen=True)
class Crack:
    crack_id: int
    segment: int
    px: Size
    mm: Size | None
    scale: str
    """What the millimetres rest on."""
    width_class: int | None
    """0 for the narrowest. None without a width in millimetres that decides it."""
    branches: int
    orientation_deg: float
    """0 to 180, anticlockwise from the horizontal of the segment's mosaic."""
    frames: int
    """How many measured frames showed it."""
    first_stamp_ns: int
    frame: str
    """The best frame. The next four are that frame's."""
    stamp_ns: int
    at_px: tuple[float, float]
    pose: Pose | None
    fix: Fix | None
    cut_off: bool
    """A tip lies at the edge of all that was seen, so the crack may be longer."""
    on_mosaic: tuple[float, float]
    """The middle of its main path."""
    lines: list[list[list[float]]]
    """The main path, then each branch, as x and y on the mosaic."""
    profile: list[list[float | None]]
    """Along the main path: the distance, the width and its uncertainty, in mm if there are any.
    A width that is None lies below the third number, or is unknown if that is None too."""
    confidence: float | None = None
    """From 0 to 1, by the second look. None if it abstained or was off."""
    doubtful: bool = False
    """Its confidence is too low for the list and the totals."""
    area_px2: float | None = None
    area_mm2: float | None = None
    """If it is map cracking: the area that it covers."""
    part: int = 1
    """Of the results folder. A live node that starts again begins a new one."""

    def enlarged(self, factor: int) -> "Crack":
        """For a picture with so many times the pixels along each side."""
        if factor == 1:
            return self
        sizes = {name: value and factor * value for name, value in vars(self.px).items()}
        x, y = (factor * (each + 0.5) - 0.5 for each in self.at_px)
        in_px = 1 if self.mm else factor
        return replace(
            self,
            px=Size(**sizes),
            at_px=(round(x, 1), round(y, 1)),
            on_mosaic=(factor * self.on_mosaic[0], factor * self.on_mosaic[1]),
            lines=[[[factor * x, factor * y] for x, y in line] for line in self.lines],
            profile=[[cell and in_px * cell for cell in row] for row in self.profile],
            area_px2=self.area_px2 and factor**2 * self.area_px2,
        )

    @property
    def size(self) -> Size:
        return self.mm or self.px

    @property
    def unit(self) -> str:
        return "mm" if self.mm else "px"

    @property
    def width_status(self) -> str:
        if self.size.width_max is not None:
            return "measured"
        return "not measurable" if self.size.width_below is None else "below"

    @property
    def width_text(self) -> str:
        """The greatest width, for people."""
        return self._text(self.size.width_max, self.size.width_max_uncertainty)

    @property
    def mean_width_text(self) -> str:
        return self._text(self.size.width_mean, self.size.width_mean_uncertainty)

    def _text(self, width: float | None, uncertainty: float | None) -> str:
        if width is not None and uncertainty is not None:
            places = 1 if uncertainty >= 0.25 else 2 if uncertainty >= 0.025 else 3
            return f"{width:.{places}f} ± {uncertainty:.{places}f} {self.unit}"
        below = self.size.width_below
        return "not measurable" if below is None else f"below {below:g} {self.unit}"


def class_names(classes_mm: str) -> list[str]:
    edges = classes_mm.split()
    between = [f"{low} to {high} mm" for low, high in pairwise(edges)]
    return [f"under {edges[0]} mm", *between, f"{edges[-1]} mm or more"]


def class_colour(width_class: int | None, classes_mm: str) -> tuple[int, int, int]:
    """RGB, from green through yellow to red. Cyan for no class."""
    if width_class is None:
        return 0, 200, 235
    share = width_class / len(classes_mm.split())
    return round(min(40 + 520 * share, 255)), round(min(210, 20 + 380 * (1 - share))), 50
