"""The command line. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError
from cyclopts import Parameter as Flag

from recgrid.config import apply_config
from recgrid.errors import DetailedError, RecgridError
from recgrid.exchange.command import split
from recgrid.options import FLAT, Options, checked_device
from recgrid.report.command import report
from recgrid.serving.commands import MODEL_COMMANDS
from recgrid.studies.command import reproduce
from recgrid.terminal import say, show
from recgrid.version import VERSION

AdapterDirs = Annotated[tuple[Path, ...], Flag(help="A folder of your own adapters. Repeats.", show_default=False)]

app = App(
    name="recgrid",
    help="Benchmark recommenders on the same folds, under one evaluator. With no command, it runs a grid.",
    version=VERSION,
    help_format="plaintext",
    config=apply_config,
    default_parameter=Flag(negative=(), json_list=False),
)


@app.default
def grid(
    options: Annotated[Options, FLAT],
    *,
    config: Annotated[
        Path | None, Flag(help="A TOML file of these options; flags override it.", metavar="FILE")
    ] = None,
) -> int:
    from recgrid.api import run_grid

    results = run_grid(options, lambda report: show(report.terminal()))
    return int(bool(results.failed))


@app.command(name="list")
def list_adapters(*, adapter_dir: AdapterDirs = ()) -> int:
    """Show every adapter, its parameters and defaults, and whether it can run here."""
    from recgrid.plugins.discovery import discover
    from recgrid.plugins.listing import listing

    show(listing(discover(adapter_dir)))
    return 0


@app.command
def check(
    adapter: str,
    /,
    *,
    adapter_dir: AdapterDirs = (),
    device: Annotated[str, Flag(help="Where torch adapters work: cpu or cuda.")] = "cpu",
) -> int:
    """Test an adapter against the contract, on small synthetic data."""
    from recgrid.cell.device import check_device
    from recgrid.contract.spec import Spec
    from recgrid.plugins.conformance import check_adapter
    from recgrid.plugins.discovery import discover
    from recgrid.plugins.source import Source

    registry, faults = discover(adapter_dir), 0
    models = registry.expand(adapter)
    check_device(checked_device(device), models)
    for model in models:
        show(str(model))
        source = Source.of(model, registry.origins[type(model)])
        for name, fault in check_adapter(partial(source.build, Spec.of(model)), device):
            show(f"  FAIL  {name}: {fault}" if fault else f"  ok    {name}")
            faults += bool(fault)
    return int(bool(faults))


for command in (*MODEL_COMMANDS, split, report, reproduce):
    app.command(command)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    # Imports make many lasting objects. Collecting among them, and again at exit, is much of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        command, bound, _ = app.parse_args(words, print_error=False, exit_on_error=False)
        return int(command(*bound.args, **bound.kwargs) or 0)
    except DetailedError as error:
        for line in f"error: {error}".split("\n"):
            say(line)
    except (RecgridError, CycloptsError, OSError) as error:
        say(f"error: {error}")
    except MemoryError:
        say("error: out of memory; use less data, or a larger machine")
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130
    return 2
