"""Writes config/params.yaml and docs/settings.md from settings.py."""

import json
from pathlib import Path

from crack_inspect_ros.settings import SPECS

ROOT = Path(__file__).parents[1]


def files() -> dict[Path, str]:
    params = "# Every setting at its default. Copy it, edit it, and launch with params:=FILE.\n"
    params += "/**:\n  ros__parameters:\n"
    page = (
        "# Settings\n\n"
        "Give them to the nodes with `params:=FILE` (start from "
        "[config/params.yaml](../config/params.yaml))\n"
        "or `--ros-args -p KEY:=VALUE`, to the command with `--set KEY=VALUE`, and to Python with\n"
        "`Settings.of({KEY: VALUE})`. An unknown name or a value out of range is refused.\n\n"
        "The live ones can be changed while running, and the others are read at the start:\n\n"
        "    ros2 param set /crack_inspect/segmentation inference.threshold 0.6\n\n"
        "| setting | default | allowed | live | meaning |\n|---|---|---|---|---|\n"
    )
    for spec in SPECS:
        default = json.dumps(spec.default)
        params += f"    # {spec.help}\n    # Takes {spec.allowed}.\n    {spec.key}: {default}\n"
        page += (
            f"| `{spec.key}` | `{default}` | {spec.allowed} | {'yes' * spec.live} | {spec.help} |\n"
        )
    return {ROOT / "config" / "params.yaml": params, ROOT / "docs" / "settings.md": page}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
