import numpy as np
import pytest

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.registration.rig_file import describe, load_rig, save_rig

VERSION_1 = """\
format: 1
rgb_size: [640, 512]
thermal_size: [320, 256]
rgb_from_thermal:
- [-2.0, 0.0, 648.5]
- [0.0, -2.0, 510.5]
- [1e-07, 0.0, 1.0]
range_m: 0.6
parallax_px_m: [25.0, -1.0]
thermal_lens:
  image_width: 320
  image_height: 256
  camera_matrix: {rows: 3, cols: 3, data: [400, 0, 160, 0, 400, 128, 0, 0, 1]}
  distortion_model: plumb_bob
  distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0, 0, 0, 0]}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens_whole_and_survives_saving(tmp_path, encoding):
    (tmp_path / "old.yaml").write_text(VERSION_1, encoding, newline="\r\n")
    save_rig(load_rig(tmp_path / "old.yaml"), tmp_path / "new.yaml")
    rig = load_rig(tmp_path / "new.yaml")
    assert np.array_equal(rig.rgb_from_thermal, [[-2, 0, 648.5], [0, -2, 510.5], [1e-7, 0, 1]])
    assert (rig.range_m, rig.parallax_px_m.tolist(), rig.thermal_lens.d[0]) == (0.6, [25, -1], -0.3)
    assert "upside down, 1.00 times as wide" in describe(rig)
    assert "(+10, " in describe(rig)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format: 1", "format: 2", "format is 2"),
        ("rgb_size", "rgb_sise", "'rgb_sise' is not one of"),
        ("range_m: 0.6\n", "", "no 'range_m'"),
        ("range_m: 0.6", "range_m: 0.6\nrange_m: 2", "duplicate key"),
        ("648.5", "648,5", "3 rows of 3 plain numbers"),
        ("648.5", ".nan", "3 rows of 3 plain numbers"),
        ("[0.0, -2.0, 510.5]", "[0, 0, 0]", "flattens"),
        ("plumb_bob", "fov", "'fov' with 5 coefficients is unknown"),
        ("[640, 512]", "[640, 512", "line"),
        (VERSION_1, "", "it is empty"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, cause):
    (tmp_path / "rig.yaml").write_text(VERSION_1.replace(old, new), "utf-8")
    with pytest.raises(InspectError, match=rf"rig\.yaml.*{cause}"):
        load_rig(tmp_path / "rig.yaml")
