"""What became of every frame. The terminal, run.json, the topics and the report all show this."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from crack_inspect_ros.frames.frame import DROPPED, UNREADABLE

INSPECTED, PARTLY, FROZEN, NOT_REACHED = "inspected", "partly inspected", "frozen", "not reached"


@dataclass
class Account:
    frames: Counter[str] = field(default_factory=Counter)
    """By state."""
    unseen: dict[str, float] = field(default_factory=dict)
    """By cause, the area that frames which were inspected, wholly or partly, did not show. A whole
    frame's area is 1."""

    def add(self, state: str, frames: int, unseen: dict[str, float]) -> None:
        self.frames[state] += frames
        for cause, area in unseen.items():
            self.unseen[cause] = self.unseen.get(cause, 0) + area

    def with_remainder(self, expected: int, complete: bool) -> "Account":
        """With those of a source's `expected` frames that never came to the survey."""
        left = expected - (self.total - self.frames[DROPPED])
        remainder = Counter({UNREADABLE if complete else NOT_REACHED: max(left, 0)})
        return Account(self.frames + remainder, dict(self.unseen))

    @property
    def total(self) -> int:
        return self.frames.total()

    @property
    def shown(self) -> int:
        """The frames that were inspected, wholly or partly."""
        return self.frames[INSPECTED] + self.frames[PARTLY]

    @property
    def area_share(self) -> float:
        """What was inspected, of the area of all frames."""
        return (self.shown - sum(self.unseen.values())) / max(self.total, 1)

    @property
    def count_text(self) -> str:
        partly = f", and {self.frames[PARTLY]} in part" if self.frames[PARTLY] else ""
        return f"{self.frames[INSPECTED]} of {self.total}{partly}"

    @property
    def missed_text(self) -> str:
        """All that was not inspected. Empty if there is nothing."""
        lost = (each for each in self.frames.items() if each[0] not in (INSPECTED, PARTLY))
        frames = ", ".join(f"{count} {state}" for state, count in sorted(lost) if count)
        parts = shares_text(self.unseen, self.shown)
        whose = (
            "the other frames'" if frames else "the frames'" if self.shown > 1 else "the frame's"
        )
        return "; ".join(filter(None, (frames, parts and f"of {whose} area, {parts}")))

    @property
    def text(self) -> str:
        missed = f" NOT INSPECTED: {self.missed_text}." if self.missed_text else ""
        return f"Frames inspected: {self.count_text}.{missed}"

    def facts(self) -> dict[str, Any]:
        return {
            "total": self.total,
            "frames": dict(sorted((+self.frames).items())),
            "unseen_area": {cause: round(area, 4) for cause, area in sorted(self.unseen.items())},
            "area_share": round(self.area_share, 4),
        }


def shares_text(unseen: dict[str, float], frames: int) -> str:
    """Such as "12% glare, under 1% too dark"."""
    shares = sorted(((area / frames, cause) for cause, area in unseen.items()), reverse=True)
    return ", ".join(
        f"{share:.0%} {cause}" if share >= 0.01 else f"under 1% {cause}" for share, cause in shares
    )
