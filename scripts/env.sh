# Source this, from bash or zsh, to run the checkout's nodes and command: . scripts/env.sh
_root=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")/.." && pwd)
if [ ! -f "$_root/.venv/bin/activate" ]; then
  echo "Nothing is set up yet. Run 'make setup' first." >&2
  return 1
fi
. "$_root/.venv/bin/activate"
if [ -d "$VIRTUAL_ENV/share/ament_index" ]; then  # ROS 2 from wheels
  export AMENT_PREFIX_PATH="$VIRTUAL_ENV${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
  export CMAKE_PREFIX_PATH="$VIRTUAL_ENV${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
fi
if [ -f "$VIRTUAL_ENV/ws/install/local_setup.sh" ]; then
  COLCON_CURRENT_PREFIX="$VIRTUAL_ENV/ws/install" . "$VIRTUAL_ENV/ws/install/local_setup.sh"
fi
# The sources come first, so that edits take effect. The messages are still found in the build.
export PYTHONPATH="$_root${PYTHONPATH:+:$PYTHONPATH}"
unset _root
