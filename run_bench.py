"""Run recgrid from a checkout: the same program as the `recgrid` command."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent / "bench"))
    from recgrid.cli import main

    sys.exit(main())
