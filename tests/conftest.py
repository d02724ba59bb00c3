import os
from pathlib import Path

# Kernels are kept between runs of the tests, but apart from the user's own.
os.environ.setdefault("NNCONTROL_CACHE", str(Path(__file__).parents[1] / ".pytest_cache/nncontrol"))
os.environ.setdefault("MPLBACKEND", "Agg")
