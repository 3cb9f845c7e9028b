import base64
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import write_image
from crack_inspect_ros.frames.labelme import LabelMe, write_labelme
from crack_inspect_ros.frames.labels import Labels
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.settings import Settings

SIZE = (80, 60)
PICTURE = np.arange(60 * 80, dtype=np.uint8).reshape(60, 80)
BOX = [[10, 10], [29, 10], [29, 19], [10, 19]]


def shape(points=BOX, kind="polygon", label="crack", **more):
    return {"label": label, "points": points, "shape_type": kind, **more}


def png(image):
    return base64.b64encode(cv2.imencode(".png", image)[1]).decode()


def saved(folder, *shapes, encoding="utf-8", **changes):
    document = {"shapes": shapes, "imagePath": "a.png", "imageData": png(PICTURE)}
    document |= {"imageWidth": 80, "imageHeight": 60} | changes
    (folder / "a.json").write_text(
        json.dumps(document, ensure_ascii=False, indent=1), encoding, newline="\r\n"
    )
    return folder / "a.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_polygon_fills_its_outline_however_the_file_was_saved(tmp_path, encoding):
    saved(tmp_path, shape(label=" Crack", description="Riß"), encoding=encoding)
    label = Labels(tmp_path).read("a", SIZE)
    assert label.mask[10:20, 10:30].all()
    assert (label.mask.sum(), label.rough.sum()) == (200, 0)


def test_a_line_strip_says_where_but_not_how_wide(tmp_path):
    saved(tmp_path, shape([[5, 30], [40, 30], [70, 30]], "linestrip"))
    label = Labels(tmp_path).read("a", SIZE)
    assert (label.mask[:, 20].sum(), label.rough[:, 20].sum()) == (3, 11)


def test_a_brushed_mask_is_put_in_its_box(tmp_path):
    saved(tmp_path, shape([[7, 9], [10, 12]], "mask", mask=png(np.eye(4, dtype=np.uint8))))
    assert np.argwhere(Labels(tmp_path).read("a", SIZE).mask).tolist() == [
        [9 + i, 7 + i] for i in range(4)
    ]


def test_other_labels_are_refused_until_the_cracks_are_named(tmp_path):
    saved(tmp_path, shape(label="裂缝"), shape([[0, 0], [70, 50]], "rectangle", "joint"))
    with pytest.raises(InspectError, match=r"a\.json.*裂缝.*--label"):
        Labels(tmp_path).read("a", SIZE)
    assert Labels(tmp_path, ["裂缝"]).read("a", SIZE).mask.sum() == 200


@pytest.mark.parametrize("stated", ["..\\photos\\b.png", "C:\\Users\\Zoë\\b.png", "/gone/b.png"])
def test_the_picture_is_found_by_a_windows_path_or_beside_the_file(tmp_path, stated):
    for name in ("labels", "photos"):
        (tmp_path / name).mkdir()
    saved(tmp_path / "labels", imagePath=stated, imageData=None)
    with pytest.raises(InspectError, match=r"b\.png, which is missing"):
        LabelMe(tmp_path / "labels/a.json").picture()
    write_image(tmp_path / ("photos" if "photos" in stated else "labels") / "b.png", PICTURE)
    (pair,) = Source(tmp_path / "labels", Settings())
    assert (pair.name, pair.rgb.pixels.tolist()) == ("a", PICTURE.tolist())


@pytest.mark.parametrize(
    ("shapes", "changes", "cause"),
    [
        ([shape(BOX[:2])], {}, "too few points"),
        ([shape(BOX[:2], "rectangle")], {}, "a rectangle does not outline"),
        ([shape([[0, 0], [1e12, 5], [5, 5]])], {}, "far outside"),
        ([shape([[0, 0], [float("nan"), 5], [5, 5]])], {}, "far outside"),
        ([shape("abc")], {}, "not a LabelMe file"),
        ([{"points": BOX}], {}, "has no 'label'"),
        ([shape()], {"imageWidth": 160}, "drawn on 160×60"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, shapes, changes, cause):
    saved(tmp_path, *shapes, **changes)
    with pytest.raises(InspectError, match=rf"a\.json.*{cause}"):
        Labels(tmp_path).read("a", SIZE)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(PICTURE % 3, "several classes"), (255 * (PICTURE > 9).astype("u1"), "mostly white")],
)
def test_an_ambiguous_mask_is_named(tmp_path, mask, cause):
    (tmp_path / "mask").mkdir()
    write_image(tmp_path / "mask/a.png", mask)
    with pytest.raises(InspectError, match=cause):
        Labels(tmp_path).read("a", SIZE)
    saved(tmp_path)
    with pytest.raises(InspectError, match="Keep only one"):
        Labels(tmp_path).read("a", SIZE)


@given(st.integers(0, 10**6))
def test_a_written_mask_reads_back_with_its_holes_and_islands(tmp_path_factory, seed):
    field = cv2.resize(
        np.random.default_rng(seed).normal(size=(7, 9)), SIZE, interpolation=cv2.INTER_CUBIC
    )
    mask, path = np.abs(field) < 0.4, tmp_path_factory.getbasetemp() / "v1.2 round trip.json"
    write_labelme(path, PICTURE, mask)
    back, square = LabelMe(path).drawn(SIZE, ())[0], np.ones((5, 5))
    assert (back >= cv2.erode(mask.astype("u1"), square)).all()
    assert (back <= cv2.dilate(mask.astype("u1"), square)).all()
    assert (back ^ mask).mean() < 0.05
    assert LabelMe(path).picture().shape == PICTURE.shape
