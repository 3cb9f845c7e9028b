#!/usr/bin/env bash
# Makes .venv/, with the ROS 2 that is sourced or, if there is none, with ROS 2 from wheels.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "${ROS_VERSION:-}" = 2 ]; then
  python3 -m venv --system-site-packages .venv
  .venv/bin/pip install --quiet --upgrade pip
  # What the system already has is left alone.
  .venv/bin/pip install --quiet -r requirements/robot.txt jinja2 pillow scikit-image colcon-common-extensions
  .venv/bin/python -c 'import cv2' 2>/dev/null || .venv/bin/pip install --quiet 'opencv-python-headless<4.12'
  .venv/bin/pip install --quiet --no-deps --editable .
  printf '[install]\nconstraint = %s\n' "$PWD/requirements/robot.txt" > .venv/pip.conf
else
  python3 -m venv .venv
  .venv/bin/pip install --quiet --upgrade pip
  .venv/bin/pip install --quiet -r requirements/ros-wheels.txt --editable .
  # The wheels name include folders of the machine that built them.
  includes=$(.venv/bin/python -c 'import numpy, sysconfig; print(sysconfig.get_path("include"), numpy.get_include(), sep=";")')
  sed -i "s|INTERFACE_INCLUDE_DIRECTORIES \".*\"|INTERFACE_INCLUDE_DIRECTORIES \"$includes\"|" \
    .venv/share/*/cmake/*generator_pyExport.cmake
fi
