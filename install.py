"""Set up .venv with recgrid and the extras named, as in `python install.py lightfm tune`.

It runs before anything is installed, so it uses the standard library alone, in syntax that old Pythons can parse.
"""

import configparser
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

OLDEST = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
PROBE_SECONDS = 3
COMPILED = ("lightfm", "bayes")
"""Extras that some platforms must build from source. Each serves one model, which is skipped without it."""


def main(extras: "list[str]") -> None:
    if sys.version_info < OLDEST:
        found = ".".join(map(str, sys.version_info[:2]))
        sys.exit(f"recgrid needs Python 3.11 or later, not {found}; name one, as in: make run PYTHON=python3.12")
    wanted = requirements(extras)
    optional = [extra for extra in COMPILED if set(requirements([extra])) <= set(wanted)]
    required = [each for each in wanted if each not in requirements(optional)]

    make_venv()
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        install_cpu_torch(os.environ.get("RECGRID_TORCH_INDEX"))
    say("Installing recgrid and its libraries")
    if not pip("--editable", str(ROOT), *required):
        sys.exit("The set-up failed; pip gives the reason above.")
    for extra in optional:
        install_if_possible(extra)


def requirements(extras: "list[str]") -> "list[str]":
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg", encoding="utf-8")
    known = config["options.extras_require"]
    for extra in extras:
        if extra not in known:
            sys.exit(f"There is no extra {extra!r}; choose from: {', '.join(known)}")
    return [line for extra in extras for line in known[extra].splitlines() if line]


def make_venv() -> None:
    """One that an old Python made, or that was left half made, is replaced."""
    is_usable = f"import pip, sys; sys.exit(sys.version_info < {OLDEST})"
    if PYTHON.exists() and subprocess.run([PYTHON, "-c", is_usable], stderr=subprocess.DEVNULL).returncode == 0:
        return
    say(f"Making {VENV}")
    if subprocess.run([sys.executable, "-m", "venv", "--clear", VENV]).returncode:
        sys.exit("The set-up failed; venv gives the reason above.")


def install_cpu_torch(own_index: "str | None") -> None:
    """The usual Linux build brings gigabytes of CUDA, which are of no use without a GPU."""
    if pip("--no-index", "--no-deps", "torch", log=VENV / "torch.log"):  # it is installed, or on this disk
        return
    say("No GPU found: installing torch's CPU build")
    # An index that the user named may hold a password, so only pip, which hides that, contacts it or names it.
    is_worth_trying = own_index or answers(f"{CPU_INDEX}/torch/")
    if not (is_worth_trying and pip("--index-url", own_index or CPU_INDEX, "--no-deps", "torch")):
        source = "$RECGRID_TORCH_INDEX" if own_index else CPU_INDEX
        say(f"Nothing came from {source}; torch will come from your usual index, perhaps with about 3 GB of CUDA")


def answers(address: str) -> bool:
    try:
        with urllib.request.urlopen(address, timeout=PROBE_SECONDS):
            return True
    except OSError:
        return False


def install_if_possible(extra: str) -> None:
    say(f"Installing the extra {extra}")
    log = VENV / f"{extra}.log"
    if not pip(*requirements([extra]), log=log):
        say(
            f"Left out {extra}, so its model will be skipped: pip could not build or fetch it (see {log}). "
            f"It may need a C compiler; then run: python install.py {extra}"
        )


def pip(*words: str, log: "Path | None" = None) -> bool:
    """Whether the install worked. Its progress is shown, unless it goes to a log."""
    command = [str(PYTHON), "-m", "pip", "install", "--constraint", "constraints.txt", *words]
    if log is None:
        return subprocess.run(command, cwd=ROOT).returncode == 0
    with log.open("wb") as stream:
        return subprocess.run(command, cwd=ROOT, stdout=stream, stderr=stream).returncode == 0


def say(text: str) -> None:
    print(f"==> {text}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
