SHELL := bash
ENV := . scripts/env.sh &&
WS := .venv/ws

.PHONY: setup demo test bench paper gpu-check settings

setup: $(WS)/built

demo: setup
	$(ENV) python -m bench.demo

test: setup .venv/test.installed
	$(ENV) ruff check . && ruff format --check . && mypy && lint-imports && pytest $(ARGS)

# DATA is a folder of real sets, laid out as docs/benchmarks.md says. Without it, their rows are left out.
bench: setup .venv/test.installed .venv/bench.installed $(if $(ARGS),,.venv/paper/installed)
	$(ENV) python -m bench $(if $(DATA),--data "$(DATA)") $(ARGS)

# The paper's tables. The baselines need a torchvision that fits their torch, hence their own venv.
paper: .venv/paper/installed
	.venv/paper/bin/python -m bench.paper --data "$(or $(DATA),$(error Give DATA=folder))" $(ARGS)

.venv/paper/installed: requirements/paper.txt setup.py
	python3 -m venv .venv/paper
	.venv/paper/bin/pip install --quiet -r $< --editable '.[train]'
	touch $@

# On a machine with an NVIDIA GPU and TensorRT. Here a missing GPU fails rather than skips.
gpu-check: setup .venv/test.installed
	$(ENV) OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=4 python -m bench.gpu && pytest test/inference

# After changing settings.py.
settings: setup
	$(ENV) python scripts/write_settings.py

.venv/installed: scripts/setup.sh setup.py requirements/robot.txt requirements/ros-wheels.txt
	scripts/setup.sh
	touch $@

.venv/%.installed: requirements/%.txt .venv/installed
	.venv/bin/pip install --quiet -r $<
	touch $@

# Built from a copy: CMake refuses include folders, such as NumPy's, that lie inside the source.
$(WS)/built: .venv/installed CMakeLists.txt package.xml $(wildcard msg/* launch/*.py config/*.* config/cameras/* examples/*.py)
	rm -rf $(WS)/src && mkdir -p $(WS)/src
	cp -a -t $(WS)/src CMakeLists.txt package.xml config crack_inspect_ros examples launch msg scripts
	$(ENV) cd $(WS) && colcon build --paths src \
		--cmake-args -Wno-dev --no-warn-unused-cli "-DPython3_EXECUTABLE=$$VIRTUAL_ENV/bin/python" \
		> build.log 2>&1 || { cat build.log; exit 1; }
	touch $@
