"""Markers for RViz."""

from collections.abc import Iterable
from typing import Any

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

_GREY, _ORANGE = (0.6, 0.6, 0.65), (1.0, 0.6, 0.1)


def lines(
    name: str, kind: int, points_m: Iterable[Any], width_m: float, rgb: tuple[float, ...] = _GREY
) -> Marker:
    marker = Marker(ns=name, type=kind, color=colour(rgb))
    marker.header.frame_id, marker.scale.x = "world", width_m
    marker.points = [Point(x=float(x), y=float(y), z=float(z)) for x, y, z in points_m]
    return marker


def colour(rgb: tuple[float, ...]) -> ColorRGBA:
    return ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=1.0)


def harness(centerline: Any, name: str, width_m: float) -> MarkerArray:
    points_m = list(zip(centerline.x_m, centerline.y_m, centerline.z_m, strict=False))
    marker = lines(name, Marker.LINE_STRIP, points_m[:: 1 + len(points_m) // 60], width_m, _ORANGE)
    marker.header.frame_id = centerline.header.frame_id
    return MarkerArray(markers=[marker])
