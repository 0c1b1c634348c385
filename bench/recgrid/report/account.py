"""The report's account of a run: its protocol, its notes, and what made it."""

from collections import defaultdict

from recgrid.report.row import Row, some_of
from recgrid.report.summary import Summary


def protocol(summary: Summary) -> list[str]:
    run, rules = summary.run, summary.protocol
    minimum = f", --min-interactions {rules.min_interactions}" if rules.min_interactions > 1 else ""
    hit = "any held-out item" if rules.relevant is None else f"a held-out item rated at least {rules.relevant:g}"
    sentences = [
        f"Data: {run['data']['name']}; {run['data']['summary']}.",
        f"Protocol: {rules.split}, seed {rules.seed}{minimum}. A hit is {hit}. {_lists(summary)}",
    ]
    if run["periods"]:
        sentences.append(f"Held out: {'; '.join(f'{first} to {last}' for first, last in run['periods'])}.")
    return [*sentences, _counts(run["folds"])]


def _lists(summary: Summary) -> str:
    split = summary.protocol.split
    ranked = "all training items that the user has not seen"
    if split.cold == "items":
        ranked = "the fold's new items"
    elif summary.protocol.seen == "allow":
        ranked = "all training items, seen ones too"
    who = "users with a history"
    if split.stepwise:
        who = "each held-out event that has a history"
    elif split.hides_histories:
        who = "the held-out users, who have no history"
    return f"Lists rank {ranked}, for {who}."


def _counts(folds: list[dict[str, int]]) -> str:
    means = {name: sum(fold[name] for fold in folds) / len(folds) for name in folds[0]}
    parts = [f"{name} {mean:,.0f}" if mean >= 10 else f"{name} {mean:.2g}" for name, mean in means.items() if mean]
    return f"{'Mean per fold' if len(folds) > 1 else 'Counts'}: {'; '.join(parts)}."


def notes(summary: Summary) -> list[str]:
    """One for each distinct note, with the models that it is about. Skipped default models share one."""
    lines = sorted(summary.lines, key=lambda line: (line.status == "ok", line.label))
    unasked = [line for line in lines if line.status == "skipped" and line.spec.default]
    about: dict[str, list[Row]] = defaultdict(list)
    for line in lines:
        if line.status == "ok":
            for note in line.notes:
                about[note].append(line)
        elif line not in unasked:
            about[f"{line.status}: {line.note}"].append(line)
    found = [f"{note} ({some_of(own)})" for note, own in about.items()]
    return [*summary.damage, *_unasked(unasked), *found, *_runs(lines)]


def _unasked(lines: list[Row]) -> list[str]:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for line in lines:
        names[line.note][line.spec.name] = None
    reasons = "; ".join(f"{note} ({', '.join(own)})" for note, own in names.items())
    return [f"default models skipped: {reasons}"] if lines else []


def _runs(lines: list[Row]) -> list[str]:
    by_runs = defaultdict(list)
    for line in lines:
        if line.mean and line.runs > 1:
            by_runs[line.runs].append(line)
    return [f"the mean of {runs} runs ({some_of(own)})" for runs, own in by_runs.items()]


def provenance(summary: Summary) -> list[str]:
    """How the data was read, what was chosen to suit it, and what it all ran on."""
    return list(filter(None, [*summary.run["data"]["notes"], summary.run["defaults"], _versions(summary)]))


def _versions(summary: Summary) -> str:
    results = (result for line in summary.lines if line.mean for result in line.cells.values())
    libraries = {item for result in results for item in result.code.libraries.items()}
    named = [*summary.run["versions"].items(), *sorted(libraries)]
    return f"{summary.run['machine']}; " + ", ".join(f"{name} {version}" for name, version in named)


def commands(summary: Summary) -> list[str]:
    """Those that made the stored cells."""
    return sorted({command for line in summary.lines for command in line.commands}) or [summary.run["command"]]
