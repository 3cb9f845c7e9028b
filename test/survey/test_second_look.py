"""What the survey does with a second look's answers. A stand-in gives those, by position."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.inference.second_look import SecondLook
from crack_inspect_ros.registration.result import Registration, Status
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.centrelines import STEP_PX
from crack_inspect_ros.survey.surveyor import Surveyor
from crack_inspect_ros.survey.verdicts import CUT_COST, best_labels

CRACK, JOINT = ((60, 200), (400, 200), 4), ((400, 20), (400, 490), 6)


@pytest.fixture
def answering(monkeypatch):
    """Takes a function of x and y. It gives the list of how many points were asked about."""

    def install(is_crack):
        asked = []

        def judge(_, pixels, points, half_px):
            asked.append(len(points))
            return np.where(is_crack(*points.T), 0.95, 0.03)

        monkeypatch.setattr(SecondLook, "judge", judge)
        return asked

    return install


def lengths(views, **settings):
    """Of the listed cracks, and of the doubtful ones."""
    surveyor = Surveyor(Settings(**settings), sequence=len(views) > 1)
    for view in views:
        surveyor.add(*view)
    return [
        sorted(each.px.total_length for each in surveyor.cracks(doubtful))
        for doubtful in (False, True)
    ]


def about(*lengths_px):
    return pytest.approx(list(lengths_px), abs=20)


@given(
    st.lists(
        st.tuples(st.floats(-90, 90), st.integers(-1, 6), st.booleans()), min_size=1, max_size=8
    )
)
def test_the_labels_are_the_best_of_all(points):
    evidence = np.array([each for each, _, _ in points])
    tied = [(i, to, gap) for i, (_, to, gap) in enumerate(points) if 0 <= to < i]
    links, gaps = np.hsplit(np.array(tied, int).reshape(-1, 3), [2])

    def score(labels):
        cut = labels[links[:, 0]] != labels[links[:, 1]]
        return STEP_PX * evidence @ labels - np.where(gaps[:, 0], CUT_COST / 3, CUT_COST) @ cut

    best = max(score(np.array(each)) for each in product((False, True), repeat=len(points)))
    assert score(best_labels(evidence, links, gaps[:, 0] > 0)) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("frames", [1, 30])
def test_the_joint_that_a_crack_runs_into_is_cut_off_and_kept(wall_with, answering, frames):
    answering(lambda x, y: x < 392)
    wall = wall_with([CRACK, JOINT])
    assert lengths([wall.view(index=index) for index in range(frames)]) == [about(335), about(480)]


def test_a_short_poor_stretch_does_not_break_a_crack(wall_with, answering):
    answering(lambda x, y: abs(x - 230) > 25)
    assert lengths([wall_with([CRACK]).view()]) == [about(340), []]


@pytest.mark.parametrize(("is_crack", "times"), [(True, 1), (False, 2)])
def test_a_mark_is_judged_in_a_few_frames_only(wall_with, answering, is_crack, times):
    asked, wall = answering(lambda x, y: np.full(len(x), is_crack)), wall_with([CRACK])
    assert lengths([wall.view(index=index) for index in range(90)])[not is_crack] == about(340)
    assert len(asked) == times


def test_a_better_view_overrules_a_poor_one(wall_with, answering):
    wall, surveyor = wall_with([CRACK]), Surveyor()
    answering(lambda x, y: x < 0)
    surveyor.add(*wall.view(level=10))
    (doubted,) = surveyor.cracks(doubtful=True)
    answering(lambda x, y: x > 0)
    for index in (1, 2):
        surveyor.add(*wall.view(index=index))
    assert [each.crack_id for each in surveyor.cracks()] == [doubted.crack_id]
    assert not surveyor.cracks(doubtful=True)


def test_it_abstains_where_it_cannot_see_and_the_crack_stays_listed(wall_with, answering):
    asked, surveyor = answering(lambda x, y: x < 0), Surveyor(sequence=False)
    pair, _, mask = wall_with([CRACK]).view()
    surveyor.add(*wall_with([CRACK]).view(level=4))
    blind = replace(pair, rgb=Frame(0 * pair.rgb.pixels), thermal=pair.rgb)
    surveyor.add(blind, Registration(np.eye(3), Status.HELD), mask)
    assert ([each.confidence for each in surveyor.cracks()], asked) == ([None, None], [])


@pytest.mark.parametrize("settings", [{"second_look": "none"}, {"min_confidence": 0}])
def test_every_mark_can_be_listed(wall_with, answering, settings):
    answering(lambda x, y: x < 0)
    assert lengths([wall_with([CRACK]).view()], **settings) == [about(340), []]


@pytest.mark.parametrize(
    ("other", "is_crack", "rows"),
    [
        (((600, 200), (1100, 200), 4), True, 1),  # behind something 100 px wide
        (((600, 200), (1100, 200), 4), False, 0),
        (((600, 280), (1100, 280), 4), True, 2),  # a neighbour
        (((600, 20), (600, 490), 4), True, 2),
        (((600, 200), (700, 200), 4), True, 2),  # too short to vouch for so long a gap
    ],
)
def test_cracks_that_run_on_in_one_line_are_one_row(wall_with, answering, other, is_crack, rows):
    answering(lambda x, y: np.full(len(x), is_crack))
    wall = wall_with([((20, 200), (500, 200), 4), other], (1200, 512))
    listed, doubtful = lengths([wall.view(size=(1200, 512))])
    assert (len(listed), len(doubtful)) == (rows, 0 if is_crack else 2)
