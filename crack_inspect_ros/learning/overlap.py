"""Which pictures show the same surface."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, Size, corners, size_of
from crack_inspect_ros.fusion.channels import visible_contrast

SIDE_PX, FEATURES = 320, 600
CANDIDATES, LEAST_MATCHES = 4, 9


@dataclass(frozen=True)
class View:
    """A picture's SIFT features, found small, where a dark frame's noise has averaged out."""

    size: Size
    points: Array
    descriptors: Array

    @classmethod
    def of(cls, grey: Array) -> "View":
        shrink = min(SIDE_PX / max(grey.shape), 1)
        small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        sift = cv2.SIFT_create(FEATURES, contrastThreshold=0.005, edgeThreshold=20)
        found, descriptors = sift.detectAndCompute(visible_contrast(small), None)
        points = np.array([each.pt for each in found], np.float32).reshape(-1, 2)
        return cls(size_of(small), points, descriptors if found else np.zeros((0, 128), np.float32))


def shared_with(views: list[View], others: list[View]) -> Array:
    """For each view, the largest share of it that one of the others shows too."""
    shares = np.zeros(len(views))
    owners = np.repeat(np.arange(len(others)), [len(each.points) for each in others])
    if len(owners) < LEAST_MATCHES:
        return shares
    cv2.setRNGSeed(0)
    every = np.vstack([each.descriptors for each in others])
    index = cv2.flann_Index(every, {"algorithm": 1, "trees": 4})  # k-d trees, not every pair
    for at, view in enumerate(views):
        if len(view.points) >= LEAST_MATCHES:
            nearest, distances = index.knnSearch(view.descriptors, 1, params={"checks": 64})
            closest = nearest[np.argsort(distances[:, 0])[:60], 0]
            candidates = np.argsort(-np.bincount(owners[closest]), kind="stable")[:CANDIDATES]
            shares[at] = max(_share(view, others[each]) for each in candidates)
    return shares


def _share(view: View, other: View) -> float:
    if len(other.points) < LEAST_MATCHES:
        return 0
    matches = cv2.BFMatcher(crossCheck=True).match(other.descriptors, view.descriptors)
    matches = sorted(matches, key=lambda each: each.distance)[:80]
    if len(matches) < LEAST_MATCHES:
        return 0
    there = other.points[[each.queryIdx for each in matches]]
    here = view.points[[each.trainIdx for each in matches]]
    motion, inliers = cv2.estimateAffinePartial2D(there, here, ransacReprojThreshold=3)
    if motion is None or len(np.unique(here[inliers[:, 0] > 0] // 4, axis=0)) < LEAST_MATCHES:
        return 0
    outline = corners(view.size).astype(np.float32)
    moved = cv2.transform(corners(other.size).astype(np.float32)[None], motion)[0]
    return float(cv2.intersectConvexConvex(outline, moved)[0] / cv2.contourArea(outline))
