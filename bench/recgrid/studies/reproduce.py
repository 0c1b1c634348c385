"""Running a study from its saved config: judging a paper's claims, or setting a blend beside published figures."""

import math
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.api import Results, run_grid
from recgrid.errors import RecgridError, unknown
from recgrid.options import Options, build
from recgrid.read.named import folder_of
from recgrid.report.row import Row
from recgrid.report.summary import Summary
from recgrid.report.tables import TextTable, figure, markdown
from recgrid.store.folder import open_existing
from recgrid.terminal import paragraph, say, show

Folds = dict[str, list[float]]
CAVEAT = (
    "The published figures are those that we found, and there may be better ones. Only first-hand figures count as "
    "the best; second-hand ones come mostly from notes that a language model wrote. They are of single models, and "
    "ours is a blend of several. Its members and their settings were picked beforehand, on validation data, and its "
    "time leaves out that search."
)


def run_study(name: str, overrides: dict[str, Any]) -> int:
    """Returns the exit code."""
    study = load_study(name)
    return compare_with_published(study, overrides) if "sets" in study else reproduce_paper(study, overrides)


def load_study(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def _write_page(results: Results, title: str, sentences: list[str], tables: list[TextTable]) -> None:
    page = [f"# {title}", *map(markdown, sentences), *(table.markdown() for table in tables)]
    with open_existing(results.path) as store:
        store.publish({"reproduction.md": "\n\n".join(page) + "\n"})


def reproduce_paper(study: dict[str, Any], overrides: dict[str, Any]) -> int:
    """Print the comparison and write it as `reproduction.md`; the exit code."""
    results = run_grid(build(Options, study["options"] | overrides))
    summary = results.report.summary
    claims = [[claim["text"], *judge(claim, _folds(summary, claim["metric"]))] for claim in study["claims"]]
    tables = [
        TextTable("Claims", ["claim", "verdict", "measured"], claims, text_columns=3),
        *(_beside(metric, published, _folds(summary, metric)) for metric, published in study["published"].items()),
    ]
    sentences = [*results.report.protocol[:2], *study["remarks"], *results.report.notes]
    _write_page(results, study["title"], sentences, tables)
    brief = [table.without(name for name in table.header if name.startswith("fold")).terminal() for table in tables[1:]]
    verdicts = "\n".join(paragraph(f"{verdict}: {claim} ({evidence})", "  ") for claim, verdict, evidence in claims)
    show("\n\n".join([study["title"], *map(paragraph, sentences), *brief, verdicts]))
    return int(bool(results.failed))


def judge(claim: dict[str, Any], folds: Folds) -> tuple[str, str]:
    """Whether a claim holds, and the evidence."""
    patterns, metric = claim.get("among", ["*"]), claim["metric"]
    among = (label for label in folds if any(fnmatchcase(label, each) for each in patterns))
    means = {label: float(np.mean(folds[label])) for label in among}
    subject = claim.get("lowest") or claim.get("highest")
    if not all(any(fnmatchcase(label, each) for label in means) for each in [*patterns, subject or "*"]):
        return "not tested", "a model that it needs has no figures"
    if subject:
        word = "lowest" if "lowest" in claim else "highest"
        found = sorted(means, key=lambda label: means[label])[0 if word == "lowest" else -1]
        holds = found == subject
        evidence = f"{word} {metric}: {found}, {means[found]:.4f}"
        if not holds:
            evidence += f"; {subject} has {means[subject]:.4f}"
    elif "near" in claim:
        holds = all(abs(mean - claim["near"]) <= claim["within"] for mean in means.values())
        evidence = f"{metric}: " + ", ".join(f"{label} {mean:.4f}" for label, mean in means.items())
    else:
        holds = all(np.ptp(folds[label]) < claim["varies_under"] for label in means)
        evidence = ", ".join(f"{label} {min(folds[label]):.4f} to {max(folds[label]):.4f}" for label in means)
    return "holds" if holds else "does not hold", evidence


def _folds(summary: Summary, metric: str) -> Folds:
    parts = ("fit_s", "score_s") if metric == "seconds" else (metric,)
    return {
        row.label: np.sum([row.by_fold(part) for part in parts], axis=0).tolist()
        for row in summary.ranked(parts[0])
        if row.status == "ok"
    }


def _beside(metric: str, published: dict[str, float], folds: Folds) -> TextTable:
    digits = 2 if metric == "seconds" else 4
    rows = [
        [label, str(published.get(label, "")), *(figure(value, digits) for value in (float(np.mean(values)), *values))]
        for label, values in folds.items()
    ]
    count = max(map(len, folds.values()), default=0)
    return TextTable(metric, ["adapter", "published", "measured", *(f"fold {n + 1}" for n in range(count))], rows)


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


def compare_with_published(study: dict[str, Any], overrides: dict[str, Any]) -> int:
    """Each data set has a folder of its own below `out`, with `reproduction.md`. Returns the exit code."""
    only, failed = overrides.pop("dataset", None), False
    if only is not None and only not in study["sets"]:
        raise unknown("data set of this study", only, study["sets"])
    show(f"{study['title']}\n{paragraph(CAVEAT)}\n")
    for name in [only] if only else study["sets"]:
        config = study["sets"][name]
        files = {option: folder_of(name) / file for option, file in config.get("files", {}).items()}
        if not all(path.is_file() for path in files.values()):
            advice = (
                f"{name} cannot be downloaded. {config['obtain']} Save them as {' and '.join(map(str, files.values()))}"
            )
            if only:
                raise RecgridError(advice)
            say(advice)
            continue
        options = {"dataset": name, "blend": True} | study["options"] | config["options"] | files | overrides
        results = run_grid(build(Options, options | {"out": Path(overrides["out"], name)}))
        _set_beside(results, f"{study['title']}: {name}", config)
        failed = failed or bool(results.failed)
    return int(failed)


def _set_beside(results: Results, title: str, config: dict[str, Any]) -> None:
    report, metric = results.report, config["metric"]
    rows = [row for row in report.summary.ranked(metric) if row.status == "ok"]
    published = sorted((Published(**entry) for entry in config["published"]), key=lambda entry: -entry.value)
    measured = [
        [row.label, figure(row.mean[metric]), figure(row.estimates[metric].margin), figure(row.seconds, 0)]
        for row in rows
    ]
    cited = [[entry.name, entry.source, f"{entry.value:g}"] for entry in published]
    tables = [
        TextTable("Published", ["model", "source", metric], cited, config["protocol"], text_columns=2),
        TextTable("Measured", ["model", metric, "±", "seconds"], measured, "The blend's seconds include its members'."),
        *report.blends,
    ]
    verdict = _verdict(next((row for row in rows if row.spec.members), None), metric, published)
    _write_page(results, title, [verdict, CAVEAT, *report.protocol[:2], *report.notes, report.provenance[-1]], tables)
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
