"""Simulated flights through both networks and the survey."""

from bench.survey_truth import fly
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario


def test_a_dark_flight_through_the_whole_pipeline():
    found, segments = fly(Flight(Scenario(seed=41, cracks=4, rgb_hz=3, thermal_hz=3)))
    true = [each for each in found if each.true is not None]
    assert (sorted(each.true for each in true), segments) == ([0, 1, 2, 3], 1)
    assert len(found) <= 5
    for each in true:
        assert abs(each.crack.mm.width_mean - each.mean_mm) < each.crack.mm.width_mean_uncertainty
        assert each.crack.confidence > 0.8
