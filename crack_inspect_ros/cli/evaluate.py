"""`crack-inspect evaluate`."""

from argparse import Namespace
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

from crack_inspect_ros.cli.options import settings_of, source_of, with_progress
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.labels import Labels
from crack_inspect_ros.learning.metrics import Counts, count
from crack_inspect_ros.pipeline import Pipeline


def main(arguments: Namespace) -> None:
    rows = [(path, *_score(arguments, path)) for path in arguments.source]
    print("frames   mIoU  crack IoU  centreline F1  source")
    for path, frames, counts in rows:
        print(
            f"{frames:6}  {counts.miou:.3f}  {counts.crack_iou:9.3f}  {counts.centreline_f1:13.3f} "
            f" {path}"
        )


def _score(arguments: Namespace, path: Path) -> tuple[int, Counts]:
    settings = settings_of(arguments)
    source, labels = source_of(arguments, path, settings), Labels(path)
    frames, total = 0, Counts()
    with closing(Pipeline(settings, source.sequence)) as pipeline:
        for result in with_progress(pipeline.run(source), source.length):
            pair = result.pair
            if fnmatchcase(pair.name, arguments.only):
                total += count(result.mask > 0, labels.read(pair.name, pair.rgb.size))
                frames += 1
    if not frames:
        raise InspectError(f"No frame of {path} has a name like {arguments.only!r}. Check --only.")
    return frames, total
