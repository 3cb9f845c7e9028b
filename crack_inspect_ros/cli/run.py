"""`crack-inspect run`."""

import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterable
from contextlib import closing

from crack_inspect_ros.ahead import lead, mapped
from crack_inspect_ros.cli.options import settings_of, source_of, with_progress
from crack_inspect_ros.cli.report import report
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import new_folder
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.inference.second_look import terms_text
from crack_inspect_ros.pipeline import Pipeline, Result
from crack_inspect_ros.recorder import Recorder


def main(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    source = source_of(arguments, arguments.source, settings)
    new_folder(arguments.out)  # refused now, not after minutes of building an engine
    with closing(Pipeline(settings, source.sequence)) as pipeline:
        facts = {
            "path": str(source.path),
            "sequence": source.sequence,
            "topics": source.topics,
            "frames": source.length,
        }
        backend, every = (
            pipeline.segmenter.backend,
            arguments.labelme_every or int(arguments.labelme),
        )
        about = {"backend": backend.name, "precision": backend.precision}
        recorder = Recorder(
            settings, pipeline.model, arguments.out, facts, about, labelme_every=every
        )
        print(terms_text(settings))
        started = time.perf_counter()
        with closing(recorder):
            _record(source, with_progress(pipeline.run(source), source.length), recorder)

    totals, seconds = recorder.totals, time.perf_counter() - started
    frames, seen = totals["frames"], totals["frames"] - totals["unusable"]
    if not frames:
        raise InspectError(f"No RGB frame of {source.path} could be read, for the reasons above.")
    print(f"Frames: {frames}, at {frames / seconds:.1f} a second. Results are in {arguments.out}.")
    if seen:
        print(
            f"Marks in {totals['with_cracks']} of the {seen} with signal; thermal used in "
            f"{totals['with_thermal']}."
        )
    if every and recorder.folder:
        count = recorder.folder.labelme_files
        print(f"Model-labelled frames to correct in {arguments.out / 'labelme'}: {count}")
    if totals["thermal_only"]:
        print(f"Frames seen by thermal alone, which misses many cracks: {totals['thermal_only']}")
    report(arguments.out)


def _record(source: Source, results: Iterable[Result], recorder: Recorder) -> None:
    """Frames are drawn, written and surveyed while later ones are computed."""
    folder = recorder.folder
    assert folder

    recorder.listen(source.skipped, source.pairer.notes)

    def keep(drawn: tuple[Result, tuple[bytes, bytes]]) -> None:
        recorder.add_with_files(*drawn)
        recorder.save()

    def ahead(result: Result) -> int:
        return lead(result.pair.rgb.size, share=0.5)

    try:
        drawn = mapped(lambda each: (each, folder.pictures(each)), results, ahead)
        deque(mapped(keep, drawn, lambda each: ahead(each[0]), threads=1), maxlen=0)
    except BaseException:
        print(f"Cut short. {recorder.account.text}")
        recorder.save(whole=True)
        raise
    recorder.surveyor.miss(*source.missed)
    recorder.finish()
