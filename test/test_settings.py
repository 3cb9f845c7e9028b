from pathlib import Path

import pytest
from ruamel.yaml import YAML

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.version import VERSION
from scripts.write_settings import files

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("registration.methd", "paper", "Did you mean registration.method"),
        ("inference.backend", "cuda", "one of auto, tensorrt, onnxruntime, torch, not 'cuda'"),
        ("overlay.opacity", 7, "from 0 to 1"),
        ("overlay.opacity", "nan", "from 0 to 1"),
        ("overlay.opacity", True, "from 0 to 1"),
        ("inference.threads", "1.5", "a whole number"),
    ],
)
def test_a_refusal_says_what_is_allowed(key, value, message):
    with pytest.raises(InspectError, match=message):
        Settings.of({key: value})


@pytest.mark.parametrize("one", [1, "1", 1.0])
def test_a_whole_number_serves_as_a_float(one):
    assert repr(Settings.of({"overlay.opacity": one}).overlay_opacity) == "1.0"


def test_the_derived_files_are_current():
    assert all(path.read_text("utf-8") == text for path, text in files().items()), "make settings"


def test_the_shipped_parameters_are_the_defaults():
    shipped = YAML().load((ROOT / "config/params.yaml").read_bytes())["/**"]["ros__parameters"]
    assert Settings.of(shipped) == Settings()


def test_the_manifest_has_the_same_version():
    assert f"<version>{VERSION}</version>" in (ROOT / "package.xml").read_text("utf-8")


@pytest.mark.parametrize("given", ["0.2 1", "0.2,1", "0.2, 1.0", "[0.2, 1]", [0.2, 1.0]])
def test_width_classes_are_read_as_people_type_them(given):
    assert Settings.of({"survey.classes_mm": given}).classes_mm == "0.2 1"


@pytest.mark.parametrize("given", ["", "1 0.2", "0,3", "1,5 7", "1 nan", "1 inf", "-1", "1 mm"])
def test_doubtful_width_classes_are_refused(given):
    with pytest.raises(InspectError, match="rising numbers"):
        Settings.of({"survey.classes_mm": given})
