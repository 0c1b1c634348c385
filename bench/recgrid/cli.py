"""The command line. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, CycloptsError
from cyclopts import Parameter as Flag

from recgrid.config import apply_config
from recgrid.errors import DetailedError, RecgridError
from recgrid.exchange.options import SplitOptions
from recgrid.options import FLAT, Options, checked_device
from recgrid.serving.options import FitOptions, RecommendOptions, SimilarOptions
from recgrid.terminal import say, show
from recgrid.version import VERSION

AdapterDirs = Annotated[tuple[Path, ...], Flag(help="A folder of your own adapters. Repeats.", show_default=False)]
Charts = Annotated[bool, Flag(help="Draw the charts and report.html.", negative="--no-charts")]
STUDY_DATASET = "For next-item, graph and baskets: run only this set. For the others: a local copy of the paper's data."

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
    from recgrid.contract.needs import check_device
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


@app.command
def fit(options: Annotated[FitOptions | None, FLAT] = None) -> int:
    """Fit one model, or a blend, on all the data, and save it."""
    from recgrid.serving.api import fit_and_save

    options = options or FitOptions()  # with no flags, it says which are needed
    if options.out is None:
        raise RecgridError("say where to save the model, as in --out shop.recgrid")
    fit_and_save(options)
    return 0


@app.command
def recommend(options: Annotated[RecommendOptions | None, FLAT] = None) -> int:
    """Show or export lists: from a saved model, or from one that is fitted now."""
    from recgrid.serving.api import recommendations
    from recgrid.serving.export import deliver

    options = options or RecommendOptions()
    deliver(recommendations(options), options.out)
    return 0


@app.command
def similar(options: Annotated[SimilarOptions | None, FLAT] = None) -> int:
    """Show or export the items that are most like an item."""
    from recgrid.serving.api import similarities
    from recgrid.serving.export import deliver

    options = options or SimilarOptions()
    deliver(similarities(options), options.out)
    return 0


@app.command
def split(options: Annotated[SplitOptions, FLAT]) -> int:
    """Write the folds of a run as CSV files, for other frameworks."""
    from recgrid.exchange.folds import write_split

    write_split(options)
    return 0


@app.command
def report(
    *folders: Annotated[Path, Flag(help="Results folders.", required=True)],
    metric: Annotated[
        tuple[str, ...],
        Flag(help="Print this metric, as ndcg@10, or ndcg for all cut-offs. Repeats.", show_default=False),
    ] = (),
    latex: Annotated[bool, Flag(help="Print only a paper's table, as LaTeX.", show_default=False)] = False,
    against: Annotated[
        str | None, Flag(help="With --latex: test against this model, and not the best.", metavar="MODEL")
    ] = None,
    label: Annotated[
        tuple[str, ...], Flag(help="With --latex: rename a model. Repeats.", metavar="MODEL=NAME", show_default=False)
    ] = (),
    charts: Charts = True,
    examples: Annotated[
        bool, Flag(help="Show three users' histories and lists in report.html, without ids.", show_default=False)
    ] = False,
) -> int:
    """Rebuild tables and charts from stored cells. Given several folders, show how the order changes."""
    from recgrid.plugins.staleness import Staleness
    from recgrid.report.latex import paper_table
    from recgrid.report.publish import Report
    from recgrid.report.summary import stored_metrics, summarise
    from recgrid.store.folder import open_existing

    if not latex and (against is not None or label):
        raise RecgridError("--against and --label shape a paper's table; add --latex")
    reports = {}
    for folder in folders:
        with open_existing(folder.expanduser()) as store:
            reports[str(folder)] = Report(summarise(store, Staleness(), {}), examples)
            reports[str(folder)].publish(store, charts)
    summaries = {folder: built.summary for folder, built in reports.items()}
    metrics = stored_metrics(metric, summaries.values())
    if latex:
        show(paper_table(summaries, metrics, against, label))
        return 0
    for built in reports.values():
        show(built.terminal(metrics))
    if len(summaries) > 1:
        from recgrid.report.order import order_tables

        for table in order_tables(summaries):
            show(table.terminal() + "\n")
    return 0


@app.command
def reproduce(
    study: Literal["ratings", "topn", "next-item", "graph", "baskets"],
    /,
    *,
    dataset: Annotated[str | None, Flag(help=STUDY_DATASET, metavar="NAME|PATH")] = None,
    out: Annotated[Path | None, Flag(help="By default results/reproduce/STUDY.", metavar="DIR")] = None,
    jobs: Annotated[int | None, Flag(help="Cells at once.")] = None,
    charts: Charts = True,
) -> int:
    """Run a published experiment, and set its figures beside the measured ones."""
    from recgrid.studies.reproduce import run_study

    given = {"dataset": dataset, "out": out or Path("results", "reproduce", study), "jobs": jobs, "charts": charts}
    return run_study(study, {key: value for key, value in given.items() if value is not None})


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
