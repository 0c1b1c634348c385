"""Setting a blend beside the published figures that we found, on each of a study's data sets."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recgrid.api import Results, run_grid
from recgrid.errors import RecgridError, unknown
from recgrid.options import Options, build
from recgrid.read.named import folder_of
from recgrid.report.row import Row
from recgrid.report.tables import TextTable, figure
from recgrid.studies.study import write_page
from recgrid.terminal import paragraph, say, show

CAVEAT = (
    "The published figures are those that we found, and there may be better ones. Only first-hand figures count as "
    "the best; second-hand ones come mostly from notes that a language model wrote. They are of single models, and "
    "ours is a blend of several. Its members and their settings were picked beforehand, on validation data, and its "
    "time leaves out that search."
)


@dataclass(frozen=True)
class Published:
    model: str
    value: float
    source: str
    second_hand: bool = False
    """It was not read in its authors' own paper, logs or repository."""
    margin: float = 0
    """Half the width of its 95% interval, where it was measured on another sample of users than ours."""

    @property
    def name(self) -> str:
        return f"{self.model} (second-hand)" if self.second_hand else self.model


def reproduce_records(study: dict[str, Any], overrides: dict[str, Any]) -> int:
    """Each data set has a folder of its own below `out`, with `reproduction.md`. Returns the exit code."""
    only, failed = overrides.pop("dataset", None), False
    if only is not None and only not in study["sets"]:
        raise unknown("data set of this study", only, study["sets"])
    show(f"{study['title']}\n{paragraph(CAVEAT)}\n")
    for name in [only] if only else study["sets"]:
        own = study["sets"][name]
        files = {option: folder_of(name) / file for option, file in own.get("files", {}).items()}
        if not all(path.is_file() for path in files.values()):
            advice = (
                f"{name} cannot be downloaded. {own['obtain']} Save them as {' and '.join(map(str, files.values()))}"
            )
            if only:
                raise RecgridError(advice)
            say(advice)
            continue
        options = {"dataset": name, "blend": True} | study["options"] | own["options"] | files | overrides
        results = run_grid(build(Options, options | {"out": Path(overrides["out"], name)}))
        _set_beside(results, f"{study['title']}: {name}", own)
        failed = failed or bool(results.failed)
    return int(failed)


def _set_beside(results: Results, title: str, own: dict[str, Any]) -> None:
    report, metric = results.report, own["metric"]
    lines = [line for line in report.summary.ranked(metric) if line.status == "ok"]
    published = sorted((Published(**entry) for entry in own["published"]), key=lambda entry: -entry.value)
    measured = [
        [line.label, figure(line.mean[metric]), figure(line.estimates[metric].margin), figure(line.seconds, 0)]
        for line in lines
    ]
    cited = [[entry.name, entry.source, f"{entry.value:g}"] for entry in published]
    tables = [
        TextTable("Published", ["model", "source", metric], cited, own["protocol"], text_columns=2),
        TextTable("Measured", ["model", metric, "±", "seconds"], measured, "The blend's seconds include its members'."),
        *report.blends,
    ]
    verdict = _verdict(next((line for line in lines if line.spec.members), None), metric, published)
    write_page(results, title, [verdict, CAVEAT, *report.protocol[:2], *report.notes, report.provenance[-1]], tables)
    show(
        "\n\n".join([title, paragraph(verdict), *(table.terminal() for table in tables), *map(paragraph, report.notes)])
    )


def _verdict(blend: Row | None, metric: str, published: list[Published]) -> str:
    if blend is None:
        return "The blend has no figures; the notes say why."
    value, margin = blend.mean[metric], blend.estimates[metric].margin
    cost = f"It took {blend.seconds / 60:.1f} minutes and {blend.mean['peak_mb'] / 1000:.1f} GB."
    return f"The blend has {metric} {value:.4f}. {standing(value, margin, published)} {cost}"


def standing(value: float, margin: float, published: list[Published]) -> str:
    """Against the best first-hand figure, and against the highest figure if that is second-hand."""
    ranked = sorted(published, key=lambda entry: -entry.value)
    sentences = ["We found no first-hand figure."]
    if best := next((entry for entry in ranked if not entry.second_hand), None):
        sentences = [f"It {_against(value, margin, best)}, the best first-hand figure."]
    if ranked[0].second_hand:
        sentences.append(f"It {_against(value, margin, ranked[0])}.")
    return " ".join(sentences)


def _against(value: float, margin: float, entry: Published) -> str:
    """A gap within its 95% interval is a tie."""
    gap, theirs = value - entry.value, f"the {entry.value:g} of {entry.name}"
    if abs(gap) <= math.hypot(margin, entry.margin):
        return f"ties with {theirs}"
    return f"is {abs(gap) / entry.value:.1%} {'above' if gap > 0 else 'below'} {theirs}"
