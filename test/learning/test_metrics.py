import numpy as np
import pytest

from crack_inspect_ros.learning.metrics import count


def rows(first, last, width=200):
    image = np.zeros((100, 200), bool)
    image[first:last, :width] = True
    return image


def test_miou_is_the_mean_of_both_classes():
    assert count(rows(10, 20), rows(15, 25)).miou == pytest.approx((5 / 15 + 85 / 95) / 2)


def test_counts_are_pooled_not_averaged():
    assert (count(rows(0, 30), rows(0, 30)) + count(rows(0, 0), rows(0, 10))).crack_iou == 0.75


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (rows(44, 45), 1),
        (rows(62, 63), 0.97),
        (rows(70, 71), 0),
        (rows(50, 51, 90), 0.7),
        (rows(0, 0), 0),
    ],
)
def test_centreline_f1_forgives_width_but_not_place_or_length(mask, expected):
    assert count(mask, rows(40, 61)).centreline_f1 == pytest.approx(expected, abs=0.04)


def test_mpa_and_f1():
    counts = count(rows(10, 20), rows(15, 35))
    assert counts.mpa == pytest.approx((5 / 20 + 75 / 80) / 2)
    assert counts.f1 == pytest.approx(2 * 5 / 30)


def test_breaks_are_counted_on_the_cracks_that_were_found():
    label = rows(10, 13) | rows(40, 43) | rows(70, 73)
    mask = rows(10, 13) | rows(90, 93)
    mask[:, 50] = mask[:, 90] = mask[:, 130] = False
    assert count(mask | rows(40, 43), label).breaks_per_crack == 3 / 2
    assert count(rows(0, 0), label).breaks_per_crack is None


def test_false_alarms_are_counted_on_sound_frames_alone():
    cracked = count(rows(0, 50), rows(0, 1))
    total = cracked + count(rows(0, 2), rows(0, 0)) + count(rows(0, 0), rows(0, 0))
    assert (total.sound_frames, total.sound_frames_marked, total.sound_share_marked) == (2, 1, 0.01)
    assert cracked.sound_share_marked is None
