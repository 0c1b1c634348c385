"""Time recgrid beside its peers: `python bench/peers/compare.py [JOB...]`.

The peers are installed into build/peers, an environment that also sees this one's packages.
"""

import argparse
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parents[1] / "build" / "peers"
JOBS = (
    "cosine",
    "ease",
    "knn",
    "evaluator",
    "surprise",
    "irspack",
    "reading",
    "commands",
    "scale",
    "memory",
    "rp3beta",
    "edlae",
    "filters",
    "sasrec",
    "tifu",
    "serving",
    "features",
    "log",
)


def with_peers() -> Path:
    """The interpreter that has them."""
    paths = sysconfig.get_paths("venv", {"base": str(ENVIRONMENT), "platbase": str(ENVIRONMENT)})
    python = Path(paths["scripts"], Path(sys.executable).name)
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
    lines = (f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    Path(paths["purelib"], "outer.pth").write_text("".join(lines))
    subprocess.run([python, "-m", "pip", "install", "-qq", "-r", HERE / "requirements.txt"], check=True)
    return python


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; by default all")
    parser.add_argument("--ml-100k", default="ml-100k", help="a local copy")
    parser.add_argument("--ml-1m", default="ml-1m", help="a local copy")
    parser.add_argument("--steam", help="steam-200k.csv; its rows are left out without it")
    parser.add_argument("--runs", type=int, default=5, help="each time is the median of this many; 3 for slow jobs")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown job {unknown.pop()}")
    if Path(sys.prefix) != ENVIRONMENT:
        return subprocess.run([with_peers(), __file__, *sys.argv[1:]]).returncode

    import graphs
    import logs
    import models
    import processes
    import scale
    import sequences
    import serving
    from timing import Bench

    from recgrid import machine

    bench = Bench(arguments.ml_100k, arguments.ml_1m, arguments.steam, arguments.runs)
    modules = (models, graphs, sequences, processes, scale, serving, logs)
    print(machine.description())
    for job in arguments.jobs or JOBS:
        print(f"\n## {job}\n", flush=True)
        next(getattr(module, job) for module in modules if hasattr(module, job))(bench)
    return 0


if __name__ == "__main__":
    sys.exit(main())
