import pytest
from hypothesis import settings

from crack_inspect_ros.cli.__main__ import main
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag, write_folder
from crack_inspect_ros.simulation.scenario import Scenario

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def flight():
    return Flight(Scenario(seed=7))


@pytest.fixture(scope="session")
def bag(flight, tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "night bag"
    write_bag(flight, 20, path)
    return path


@pytest.fixture(scope="session")
def folder(flight, tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "Brücke 1"
    write_folder(flight, 4, path)
    return path


@pytest.fixture
def command(capsys):
    """Runs crack-inspect, checks its exit status, and gives all that it printed."""

    def run(*words, status=0):
        found = main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run
