"""The cracks in a frame, as a CrackArray and as rviz markers."""

import array
import math
from itertools import pairwise
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from crack_inspect_ros.msg import Centreline, Crack, CrackArray
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.account import Account
from crack_inspect_ros.survey.crack import class_colour, class_names
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.scale import square_on
from crack_inspect_ros.survey.segment import Seen
from crack_inspect_ros.survey.surveyor import View

_COPIED = ("crack_id", "width_status", "scale", "branches", "cut_off", "frames", "frame")


def cracks_message(header: Any, view: View, account: Account, settings: Settings) -> CrackArray:
    return CrackArray(
        header=header,
        coverage=view.coverage,
        narrowest_px=_number(view.narrowest_px),
        narrowest_mm=_number(view.narrowest_mm),
        segment=view.segment,
        doubtful=len(view.doubtful),
        frame_states=list(account.frames),
        frame_counts=list(account.frames.values()),
        cracks=[_crack(seen, view.look, settings) for seen in view.cracks],
    )


def _crack(seen: Seen, look: Look, settings: Settings) -> Crack:
    crack = seen.crack
    message = Crack(
        **{name: getattr(crack, name) for name in _COPIED},
        **{
            f"{name}_{unit}": _number(getattr(size, name, None))
            for unit, size in (("px", crack.px), ("mm", crack.mm))
            for name in vars(crack.px)
        },
        width=crack.width_text,
        confidence=_number(crack.confidence),
        area_px2=_number(crack.area_px2),
        area_mm2=_number(crack.area_mm2),
        orientation_deg=float(crack.orientation_deg),
        latitude=_number(crack.fix.latitude if crack.fix else None),
        longitude=_number(crack.fix.longitude if crack.fix else None),
    )
    if crack.width_class is not None:
        message.width_class = class_names(settings.classes_mm)[crack.width_class]
    header, pose = message.pose.header, message.pose.pose
    header.stamp.sec, header.stamp.nanosec = divmod(crack.stamp_ns, 10**9)
    if crack.pose:
        header.frame_id, pose.position = crack.pose.frame_id, _point(crack.pose.position_m)
        pose.orientation = Quaternion(**dict(zip("xyzw", crack.pose.orientation, strict=True)))
    for is_branch, points, widths in seen.lines:
        x, y, width = (array.array("f", each.tolist()) for each in (*look.raw(points).T, widths))
        message.centrelines.append(Centreline(is_branch=is_branch, x_px=x, y_px=y, width=width))
    return message


def markers_message(header: Any, view: View, settings: Settings) -> MarkerArray:
    """In the camera's optical frame: on the surface if its distance is known, else a metre away."""
    look, markers = view.look, [Marker(header=header, action=Marker.DELETEALL)]
    focal_px = look.camera.matrix(look.size)[0, 0] if look.camera else look.size[0]
    scale = view.scale() or square_on(look, 1000 / focal_px, focal_px)
    frame_m = look.size[0] * scale.distance_mm / scale.matrix[0, 0] / 1000
    for seen in view.cracks:
        crack = seen.crack
        red, green, blue = np.divide(
            class_colour(crack.width_class, settings.classes_mm), 255
        ).tolist()
        shared = {
            "header": header,
            "id": crack.crack_id,
            "color": ColorRGBA(r=red, g=green, b=blue, a=1.0),
        }
        line = Marker(**shared, ns="cracks", type=Marker.LINE_LIST)
        line.scale.x = frame_m / 200
        for _, points, _ in seen.lines:
            at_mm = scale.surface(np.vstack([points[:-1:5], points[-1:]]))[0]
            ends = [_point(each) for each in (at_mm[np.isfinite(at_mm).all(1)] / 1000).tolist()]
            line.points += [end for pair in pairwise(ends) for end in pair]
        if line.points:
            # rviz's font has no ±.
            text = f"{crack.crack_id}: {crack.width_text.replace('±', '+/-')}"
            label = Marker(**shared, ns="widths", type=Marker.TEXT_VIEW_FACING, text=text)
            label.pose.position, label.scale.z = line.points[len(line.points) // 2], frame_m / 30
            label.scale.x = label.scale.z / 3  # the width of a space, or else rviz takes a metre
            markers += [line, label]
    return MarkerArray(markers=markers)


def _point(xyz: Any) -> Point:
    return Point(x=xyz[0], y=xyz[1], z=xyz[2])


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)
