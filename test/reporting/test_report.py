import csv
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from crack_inspect_ros.frames.bearings import Fix
from crack_inspect_ros.frames.files import jpeg
from crack_inspect_ros.reporting.report import write_report
from crack_inspect_ros.results import ResultsFolder
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.surveyor import Surveyor

ABOUT = {"source": {"path": "<b>site</b>", "topics": {}}, "model": {"name": "m", "sha256": "0"}}
NAMES = ("=cmd()", "<script>alert(1)", '"><img src=x onerror=alert(1)>', "Brücke, {{ 1 }}")


def rows(folder, name="cracks.csv"):
    with (folder / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def opened(browser):
    """A report's page. It must raise no error or dialogue, and load nothing."""
    page, trouble = browser.new_page(), []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda each: trouble.append(each))
    page.on("request", lambda each: each.url.endswith("report.html") or trouble.append(each))
    yield lambda folder: page.goto((folder / "report.html").as_uri()) and page
    page.close()
    assert not trouble


@pytest.fixture
def results(tmp_path, wall_with):
    """A still for each name, with cracks 3, 5, 7 and 9 px wide."""
    settings = Settings(mm_per_px=0.25, second_look="none")
    with (
        closing(ResultsFolder(tmp_path, settings, ABOUT)) as folder,
        closing(Surveyor(settings, False, folder.journal)) as surveyor,
    ):
        for index, name in enumerate(NAMES):
            pair, _, mask = wall_with([((100, 100), (500 - 50 * index, 300), 3 + 2 * index)]).view()
            surveyor.add(
                replace(pair, name=name, fix=Fix(46.5, -7.9, None) if index else None), None, mask
            )
        surveyor.save(whole=True)
        yield tmp_path, surveyor


def test_run_reports_a_bag_in_millimetres_with_its_pose(command, bag, flight, tmp_path, opened):
    assert str(tmp_path / "report.html") in command("run", bag, "--out", tmp_path)
    cracks = rows(tmp_path)
    assert len(cracks) == 3
    for crack in cracks:
        assert (tmp_path / "masks" / f"{crack['frame']}.png").exists()
        assert float(crack["length_mm"]) / float(crack["length_px"]) == pytest.approx(
            flight.mm_per_px, rel=0.06
        )
        position_mm, _ = flight.pose(int(crack["stamp_ns"]) % 10**11 / 1e9)
        assert float(crack["pose_x_m"]) == pytest.approx(position_mm[0] / 1000, abs=1e-3)
    page = opened(tmp_path)
    assert "assumes a square-on view" in page.inner_text("#summary")
    assert page.locator("#mosaics svg a").count() == 3
    assert (
        page.evaluate("Promise.all([...document.images].map(i => i.decode())).then(a => a.length)")
        == 9
    )
    assert page.pdf().startswith(b"%PDF")
    written = {name: (tmp_path / name).read_bytes() for name in ("cracks.csv", "report.html")}
    for name in written:
        (tmp_path / name).unlink()
    command("report", tmp_path)
    assert written == {name: (tmp_path / name).read_bytes() for name in written}


def test_without_a_scale_there_are_only_pixels(command, folder, tmp_path):
    command("run", folder, "--sequence", "--out", tmp_path / "a")
    command("run", folder, "--sequence", "--out", tmp_path / "b", "--mm-per-px", 0.5)
    assert rows(tmp_path / "a")
    for plain, scaled in zip(rows(tmp_path / "a"), rows(tmp_path / "b"), strict=True):
        assert not any(cell for name, cell in plain.items() if name.endswith(("_mm", "class")))
        assert float(scaled["width_mean_mm"]) == pytest.approx(
            float(plain["width_mean_px"]) / 2, abs=1e-3
        )


def test_a_blind_camera_is_no_result_rather_than_no_cracks(command, tmp_path, opened):
    (tmp_path / "rgb").mkdir()
    cv2.imwrite(str(tmp_path / "rgb/1.png"), np.zeros((200, 200), np.uint8))
    assert "No result" in command("run", tmp_path, "--out", tmp_path / "out")
    assert "This report says nothing of the surface" in opened(tmp_path / "out").inner_text("#list")


def test_names_stay_text(results, opened):
    folder, _ = results
    write_report(folder)
    assert [each["frame"] for each in rows(folder)] == ["'=cmd()", *NAMES[1:]]
    page = opened(folder)
    assert page.locator("#cracks td.name").all_inner_texts() == list(NAMES[::-1])
    assert "<b>site</b>" in page.inner_text("header")
    assert "cut short" in page.inner_text("#summary")
    assert "under 0.3 mm: too fine to see" in page.inner_text("#summary")


def test_doubtful_marks_are_counted_and_shown_widest_first_but_in_no_total(results, opened):
    folder, surveyor = results
    for crack in surveyor.cracks():
        doubted = replace(crack, confidence=0.1, doubtful=crack.crack_id != 1)
        surveyor.journal.put_crack(doubted, surveyor.journal.crops(crack.crack_id))
    surveyor.journal.commit()
    gist = write_report(folder)
    assert gist.startswith("Cracks: 1. The widest is 0.")
    assert "doubtful.csv: 3." in gist
    assert [(each["crack_id"], each["confidence"]) for each in rows(folder)] == [("1", "0.1")]
    assert [each["crack_id"] for each in rows(folder, "doubtful.csv")] == ["4", "3", "2"]
    assert not (folder / "cracks.geojson").exists()
    page = opened(folder)
    assert page.locator("#cracks tbody tr, #mosaics svg a, article").count() == 3
    assert not page.is_visible(".marks img")
    page.click("#summary >> text=doubtful marks")
    assert page.locator(".marks b").all_inner_texts() == ["Mark 4", "Mark 3", "Mark 2"]
    assert page.is_visible(".marks img")
    assert NAMES[2] in page.inner_text(".marks")


@pytest.mark.parametrize(("model", "words"), [("default", "research"), ("open", "CC BY 4.0")])
def test_the_terms_of_use_are_stated_everywhere(command, folder, tmp_path, model, words):
    printed = command("run", folder, "--sequence", "--model", model, "--out", tmp_path)
    about = json.loads((tmp_path / "run.json").read_bytes())
    stated = (" ".join(about[each]["terms"]) for each in ("model", "second_look"))
    for text in (printed, (tmp_path / "report.html").read_text(), *stated):
        assert words in text
        assert ("For research" in text) == (model == "default")


def test_the_results_of_release_0_3_open_whole(results):
    folder, _ = results
    write_report(folder)
    expected, about = rows(folder), json.loads((folder / "run.json").read_bytes())
    for key in ("survey.second_look", "survey.min_confidence"):
        del about["settings"][key]
    del about["second_look"]
    about["model"]["origin"] = {"recipe": {"data": ["data/deepcrack"]}}
    (folder / "run.json").write_text(json.dumps(about))
    with closing(sqlite3.connect(folder / "survey.sqlite")) as journal:
        journal.executescript(
            "UPDATE cracks SET facts = json_remove(facts, '$.confidence', '$.doubtful', '$.part', "
            "'$.area_px2', '$.area_mm2');"
            "UPDATE stretches SET facts = json_remove(facts, '$.unseen');"
            "INSERT INTO stretches SELECT 9, json_set(facts, '$.state', 'dropped', '$.frames', 0) "
            "FROM stretches LIMIT 1;"
            "PRAGMA user_version = 1"
        )
    gist = write_report(folder)
    assert (gist.startswith("Cracks: 4."), "gaps in the recording: 1" in gist) == (True, True)
    assert rows(folder) == expected
    assert "For research" in (folder / "report.html").read_text()


def test_geojson_has_the_cracks_with_a_fix(results):
    folder, _ = results
    write_report(folder)
    features = json.loads((folder / "cracks.geojson").read_text())["features"]
    assert [each["properties"]["crack_id"] for each in features] == [2, 3, 4]
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [-7.9, 46.5]}
    assert rows(folder)[1]["longitude"] == "-7.9"


def test_two_thousand_cracks_open_and_sort(results, opened):
    folder, surveyor = results
    cracks, picture = surveyor.cracks(), jpeg(np.zeros((8, 8), np.uint8))
    for number in range(5, 2001):
        surveyor.journal.put_crack(
            replace(cracks[number % 3], crack_id=number), {"visible": picture}
        )
    surveyor.journal.commit()
    write_report(folder)
    page = opened(folder)

    def first():
        return page.inner_text("#cracks tbody td")

    assert (page.locator("#cracks tbody tr").count(), first()) == (2000, "4")
    for title, expected in (("Crack", "2000"), ("Crack", "1"), ("Length", "1"), ("Length", "4")):
        page.click(f"#cracks th >> text='{title}'")
        assert first() == expected
    page.click("#cracks tbody a")
    assert page.inner_text("article:target h3").startswith("Crack 4: up to 2.")


def test_a_journal_that_is_missing_damaged_or_newer_is_named(results, command, tmp_path):
    assert "has no survey.sqlite" in command("report", tmp_path / "masks", status=1)
    with closing(sqlite3.connect(tmp_path / "survey.sqlite")) as journal:
        journal.execute("PRAGMA user_version = 99")
    assert "newer release" in command("report", tmp_path, status=1)
    (tmp_path / "survey.sqlite").write_bytes(b"junk" * 999)
    assert "survey.sqlite failed" in command("report", tmp_path, status=1)
