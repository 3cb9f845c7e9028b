"""Other ways to register a pair. Each gives thermal to RGB pixels; if it fails, its guess."""

from collections.abc import Callable

import cv2
import numpy as np
import SimpleITK

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, resizing, size_of
from crack_inspect_ros.frames.levels import stretched
from crack_inspect_ros.registration.paper import paper_homography
from crack_inspect_ros.registration.search import same_width


def _on_one_grid(align: Callable[[Array, Array], Array]) -> Callable[[Frame, Frame], Array]:
    """`align` gets two uint8 images of one size, at most 640 px a side."""

    def method(rgb: Frame, thermal: Frame) -> Array:
        visible = stretched(rgb.small)
        enlarge, size = resizing(size_of(visible), rgb.size), size_of(visible)
        guess = same_width(size, thermal.size)
        warm = cv2.warpPerspective(
            stretched(thermal.grey), guess, size, borderMode=cv2.BORDER_REPLICATE
        )
        return enlarge @ align(visible, warm) @ guess

    return method


def _sift(visible: Array, thermal: Array) -> Array:
    sift = cv2.SIFT_create()
    (ends, wanted), (starts, offered) = (
        sift.detectAndCompute(each, None) for each in (visible, thermal)
    )
    if min(len(starts), len(ends)) < 4:
        return np.eye(3)
    pairs = cv2.BFMatcher().knnMatch(offered, wanted, 2)
    good = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(good) < 4:
        return np.eye(3)
    points = np.array([(starts[each.queryIdx].pt, ends[each.trainIdx].pt) for each in good])
    found = cv2.findHomography(points[:, 0], points[:, 1], cv2.RANSAC, 3.0)[0]
    return np.eye(3) if found is None else found


def _ecc(visible: Array, thermal: Array) -> Array:
    """On gradient magnitude, coarse to fine: a shift, then affine, then a homography."""

    def edges(image: Array, shrink: int) -> Array:
        small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        return cv2.magnitude(cv2.Sobel(small, cv2.CV_32F, 1, 0), cv2.Sobel(small, cv2.CV_32F, 0, 1))

    found, criteria = np.eye(3), (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)
    for shrink, motion in (
        (8, cv2.MOTION_TRANSLATION),
        (4, cv2.MOTION_AFFINE),
        (2, cv2.MOTION_HOMOGRAPHY),
    ):
        template, image = edges(thermal, shrink), edges(visible, shrink)
        enlarge = resizing(size_of(image), size_of(visible))
        matrix = (np.linalg.inv(enlarge) @ found @ enlarge).astype(np.float32)
        rows = 3 if motion == cv2.MOTION_HOMOGRAPHY else 2
        try:
            matrix[:rows] = cv2.findTransformECC(
                template, image, matrix[:rows].copy(), motion, criteria, None, 5
            )[1]
        except cv2.error:
            continue
        found = enlarge @ matrix @ np.linalg.inv(enlarge)
    return found


def _mutual_information(visible: Array, thermal: Array) -> Array:
    """Mattes mutual information, affine, over three resolutions."""
    fixed, moving = (
        SimpleITK.GetImageFromArray(each.astype(np.float32)) for each in (thermal, visible)
    )
    transform = SimpleITK.AffineTransform(2)
    transform.SetCenter([side / 2 for side in size_of(visible)])
    method = SimpleITK.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentagePerLevel([1.0, 0.3, 0.15], 1)
    method.SetInterpolator(SimpleITK.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 100)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([8, 4, 2])
    method.SetSmoothingSigmasPerLevel([3, 2, 1])
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(fixed, moving)
    except RuntimeError:
        return np.eye(3)
    found = np.eye(3)
    found[:2, :2] = np.reshape(transform.GetMatrix(), (2, 2))
    found[:2, 2] = transform.TransformPoint((0.0, 0.0))
    return found


SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
SimpleITK.ProcessObject.SetGlobalWarningDisplay(False)

PEERS = {
    "none": lambda rgb, thermal: same_width(rgb.size, thermal.size),
    "published": paper_homography,
    "SIFT": _on_one_grid(_sift),
    "SimpleITK MI": _on_one_grid(_mutual_information),
    "OpenCV ECC": _on_one_grid(_ecc),
}
