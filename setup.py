"""`pip install .` gives the core and the command. The nodes and messages come from colcon."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name=manifest.findtext("name"),
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["crack_inspect_ros*"]),
    package_data={"crack_inspect_ros": ["models/*", "reporting/page.*"]},
    install_requires=[
        "av>=14.1",
        "jinja2>=3",
        "mcap>=1.2",
        "numpy>=1.21",
        "onnx>=1.16",
        "onnxruntime>=1.18",
        "opencv-python-headless>=4.5",
        "pillow>=9",
        "protobuf>=4.21",
        "rosbags>=0.11",
        "ruamel.yaml>=0.17",
        "scikit-image>=0.18",
        "scipy>=1.8",
        "tqdm>=4.60",
        "zstandard>=0.19",
    ],
    extras_require={
        "train": [
            "huggingface-hub>=0.20",
            "joblib>=1.2",
            "torch>=2.9",
            "safetensors>=0.4",
            "lightning>=2.6",
            "matplotlib>=3.7",
        ]
    },
    entry_points={"console_scripts": ["crack-inspect = crack_inspect_ros.cli.__main__:main"]},
)
