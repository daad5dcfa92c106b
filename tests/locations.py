"""Where the tests find things."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CSKIT_BUILD") or REPOSITORY / "build").resolve()
# The build that the unit and command tests run.
VARIANT = BUILD / os.environ.get("CSKIT_VARIANT", "")
CORPUS = Path(os.environ.get("CSKIT_CORPUS") or REPOSITORY.parent / "shared/corpus").resolve()
