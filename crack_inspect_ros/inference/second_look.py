"""The larger model that judges marks, in colour and in context."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.special import expit, logit

from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.inference.backend import LEVELS
from crack_inspect_ros.inference.model import Model, load_model
from crack_inspect_ros.inference.runner import Runner
from crack_inspect_ros.inference.terms import RESEARCH, combined
from crack_inspect_ros.inference.windows import WINDOW_PX, context_factor, reduction_for, toned
from crack_inspect_ros.settings import Settings

CONTEXT_PX = 28
"""A window answers only for points that are this far inside it, or at the frame's own edge."""


def second_look_model(settings: Settings) -> Model | None:
    """None if it is off. Unasked, it never adds to the restrictions on the masks' model."""
    name = settings.second_look
    if name == "auto":
        research = RESEARCH in load_model(settings.model).terms
        name = "default-second-look" if research else "open-second-look"
    return None if name == "none" else load_model(name, role="second look")


def terms_text(settings: Settings) -> str:
    """Both models and their terms of use, for the terminal."""
    models = [each for each in (load_model(settings.model), second_look_model(settings)) if each]
    terms = combined(sentence for model in models for sentence in model.terms)
    remedy = ["For paid work, use the model named open."] * (RESEARCH in terms)
    names = " and ".join(model.path.stem for model in models)
    return " ".join([f"Terms of use of {names}:", *terms, *remedy])


class SecondLook(Runner):
    def judge(self, pixels: Array, points: Array, half_px: Array) -> Array:
        """For each of N×2 points on marks of those half-widths, the probability of a crack.

        Close up, a formwork line can look just like a crack, so each point is also judged in a
        wider view. Their log odds are averaged, and the model's threshold is made the even chance.
        """
        close = reduction_for(half_px)
        odds = self._log_odds(pixels, points, close)
        if (wider := context_factor(size_of(pixels))) > 1:
            odds = (odds + self._log_odds(pixels, points, np.maximum(close, wider))) / 2
        return expit(odds - logit(self.model.threshold))

    def _log_odds(self, pixels: Array, points: Array, reductions: Array) -> Array:
        found = np.empty(len(points))
        for reduction in np.unique(reductions).tolist():
            chosen = np.flatnonzero(reductions == reduction)
            size = np.maximum(np.array(size_of(pixels)) // reduction, 1)
            at = np.clip((points[chosen] + 0.5) // reduction, 0, size - 1).astype(int)
            for corner, held in windows_over(at, size):
                levels = self.levels(_window(pixels, corner, reduction))
                x, y = (at[held] - corner).T
                found[chosen[held]] = cv2.dilate(levels, np.ones((3, 3)))[y, x]
        return logit(np.clip(found - 1, 1, LEVELS - 1) / LEVELS)


def windows_over(points: Array, size: Array) -> Iterator[tuple[Array, Array]]:
    """Few windows on a picture of that size: each one's corner, and the points that it judges."""
    order, last = np.argsort(points[:, 0], kind="stable"), np.maximum(size - WINDOW_PX, 0)
    points, waiting = points[order], np.ones(len(points), bool)
    reach = WINDOW_PX - 2 * CONTEXT_PX - 1
    for first in range(len(points)):
        if not waiting[first]:
            continue
        end = points[:, 0].searchsorted(points[first, 0] + WINDOW_PX)
        strip = first + np.flatnonzero(waiting[first:end])
        near = points[strip][(np.abs(points[strip] - points[first]) <= reach).all(1)]
        near = near[near[:, 1] <= near[:, 1].min() + reach]
        corner = np.clip((near.min(0) + near.max(0) + 1 - WINDOW_PX) // 2, 0, last)
        low, high = (
            corner + CONTEXT_PX * (corner > 0),
            corner + WINDOW_PX - CONTEXT_PX * (corner < last),
        )
        held = strip[((points[strip] >= low) & (points[strip] < high)).all(1)]
        waiting[held] = False
        yield corner, order[held]


def _window(pixels: Array, corner: Array, reduction: int) -> Array:
    """A picture that is smaller than a window is mirrored, as in training."""
    (left, top), (right, bottom) = corner * reduction, (corner + WINDOW_PX) * reduction
    part = pixels[top:bottom, left:right].astype(np.float32)
    width, height = (max(side // reduction, 1) for side in size_of(part))
    part = part[: height * reduction, : width * reduction]
    window = toned(cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA))
    return cv2.copyMakeBorder(
        window, 0, WINDOW_PX - height, 0, WINDOW_PX - width, cv2.BORDER_REFLECT
    )
