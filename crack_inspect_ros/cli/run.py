"""`crack-inspect run`."""

import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from crack_inspect_ros.ahead import lead, mapped
from crack_inspect_ros.cli.options import settings_of, source_of, with_progress
from crack_inspect_ros.cli.report import report
from crack_inspect_ros.errors import InspectError, Loss
from crack_inspect_ros.frames.files import new_folder
from crack_inspect_ros.inference.second_look import terms_text
from crack_inspect_ros.pipeline import Pipeline, Result
from crack_inspect_ros.results import ResultsFolder
from crack_inspect_ros.survey.surveyor import Surveyor


def main(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    source = source_of(arguments, arguments.source, settings)
    new_folder(arguments.out)  # refused now, not after minutes of building an engine
    with closing(Pipeline(settings, source.sequence)) as pipeline:
        about = {
            "source": {
                "path": str(source.path),
                "sequence": source.sequence,
                "topics": source.topics,
            },
            "model": pipeline.model.summary(),
            "backend": pipeline.segmenter.backend.name,
            "precision": pipeline.segmenter.backend.precision,
        }
        every = arguments.labelme_every or int(arguments.labelme)
        folder = ResultsFolder(arguments.out, settings, about, every)
        surveyor = Surveyor(settings, source.sequence, folder.journal)
        print(terms_text(settings))
        started, complete = time.perf_counter(), False
        with closing(folder), closing(surveyor):
            try:
                _write(with_progress(pipeline.run(source), source.length), folder, surveyor)
                complete = True
            finally:
                folder.conclude(complete, source.skipped, list(source.pairer.notes.values()))
                surveyor.save(whole=True)
                folder.list_cracks()

    totals, seconds = folder.totals, time.perf_counter() - started
    frames, seen = totals["frames"], totals["frames"] - totals["unusable"]
    if not frames:
        raise InspectError(f"No RGB frame of {source.path} could be read, for the reasons above.")
    print(f"Frames: {frames}, at {frames / seconds:.1f} a second. Results are in {arguments.out}.")
    if seen:
        print(
            f"Marks in {totals['with_cracks']} of the {seen} with signal; thermal used in "
            f"{totals['with_thermal']}."
        )
    if every:
        print(
            f"Model-labelled frames to correct in {arguments.out / 'labelme'}: {totals['labelme']}"
        )
    if totals["thermal_only"]:
        print(f"Frames seen by thermal alone, which misses many cracks: {totals['thermal_only']}")
    if totals["unusable"]:
        print(f"NOT INSPECTED, frames in which no camera had signal: {totals['unusable']}")
    for cause in source.skipped:
        if isinstance(cause, Loss):
            print(f"NOT INSPECTED: {cause}")
    if frames < source.length:
        print(f"NOT INSPECTED, frames that could not be read: {source.length - frames}")
    report(arguments.out)


def _write(results: Iterable[Result], folder: ResultsFolder, surveyor: Surveyor) -> None:
    """Frames are drawn, written and surveyed while later ones are computed."""

    def keep(drawn: tuple[Result, tuple[bytes, bytes]]) -> None:
        result = drawn[0]
        surveyor.add(
            replace(result.pair, name=folder.add(*drawn)), result.registration, result.mask
        )
        if surveyor.save():
            folder.list_cracks()

    def ahead(result: Result) -> int:
        return lead(result.pair.rgb.size, share=0.5)

    drawn = mapped(lambda each: (each, folder.pictures(each)), results, ahead)
    deque(mapped(keep, drawn, lambda each: ahead(each[0]), threads=1), maxlen=0)
