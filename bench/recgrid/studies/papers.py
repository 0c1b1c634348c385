"""Running a paper's experiment, and judging its claims."""

from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from recgrid.api import run_grid
from recgrid.options import Options, build
from recgrid.report.summary import Summary
from recgrid.report.tables import TextTable, figure
from recgrid.studies.study import write_page
from recgrid.terminal import paragraph, show

Folds = dict[str, list[float]]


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
    write_page(results, study["title"], sentences, tables)
    brief = [table.without(name for name in table.header if name.startswith("fold")).terminal() for table in tables[1:]]
    verdicts = "\n".join(paragraph(f"{verdict}: {claim} ({evidence})", "  ") for claim, verdict, evidence in claims)
    show("\n\n".join([study["title"], *map(paragraph, sentences), *brief, verdicts]))
    return int(bool(results.failed))


def judge(claim: dict[str, Any], folds: Folds) -> tuple[str, str]:
    """Whether a claim holds, and the evidence."""
    patterns, metric = claim.get("among", ["*"]), claim["metric"]
    means = {row: float(np.mean(own)) for row, own in folds.items() if any(fnmatchcase(row, each) for each in patterns)}
    subject = claim.get("lowest") or claim.get("highest")
    if not all(any(fnmatchcase(row, each) for row in means) for each in [*patterns, subject or "*"]):
        return "not tested", "a model that it needs has no figures"
    if subject:
        word = "lowest" if "lowest" in claim else "highest"
        found = sorted(means, key=lambda row: means[row])[0 if word == "lowest" else -1]
        holds = found == subject
        evidence = f"{word} {metric}: {found}, {means[found]:.4f}"
        if not holds:
            evidence += f"; {subject} has {means[subject]:.4f}"
    elif "near" in claim:
        holds = all(abs(mean - claim["near"]) <= claim["within"] for mean in means.values())
        evidence = f"{metric}: " + ", ".join(f"{row} {mean:.4f}" for row, mean in means.items())
    else:
        holds = all(np.ptp(folds[row]) < claim["varies_under"] for row in means)
        evidence = ", ".join(f"{row} {min(folds[row]):.4f} to {max(folds[row]):.4f}" for row in means)
    return "holds" if holds else "does not hold", evidence


def _folds(summary: Summary, metric: str) -> Folds:
    parts = ("fit_s", "score_s") if metric == "seconds" else (metric,)
    return {
        line.label: np.sum([line.by_fold(part) for part in parts], axis=0).tolist()
        for line in summary.ranked(parts[0])
        if line.status == "ok"
    }


def _beside(metric: str, published: dict[str, float], folds: Folds) -> TextTable:
    digits = 2 if metric == "seconds" else 4
    rows = [
        [row, str(published.get(row, "")), *(figure(value, digits) for value in (float(np.mean(own)), *own))]
        for row, own in folds.items()
    ]
    count = max(map(len, folds.values()), default=0)
    return TextTable(metric, ["adapter", "published", "measured", *(f"fold {n + 1}" for n in range(count))], rows)
