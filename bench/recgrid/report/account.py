"""The report's account of its figures: what lies behind them, the protocol, the notes, and what made them."""

from collections import defaultdict
from collections.abc import Iterator

from recgrid.report.content import REPEATS, SEGMENTS
from recgrid.report.row import Row, some_of
from recgrid.report.summary import OFTEN, Summary

SHORT_HISTORY = 5
"""With fewer items than this, a typical user gives a model little to go on."""


def background(summary: Summary) -> list[str]:
    return [*_winner(summary), *_shape(summary), *_held_out(summary)]


def _winner(summary: Summary) -> Iterator[str]:
    winner, baseline = summary.winner, summary.baseline("ranking")
    if not winner or winner.is_baseline:
        return
    if about := summary.described(winner).get("about"):
        yield f"How {winner.spec.name} works: {about}"
    if baseline:
        metric = summary.headlines["ranking"]
        gaps = [
            f"{name} {winner.segment(name, metric):.3f} against {baseline.segment(name, metric):.3f}"
            for name in (*SEGMENTS, *REPEATS)
            if name in winner.segments and name != "new users" and winner.segment(name, metric) >= 0
        ]
        if gaps:
            yield f"Where it stands against {baseline.label}, in {metric}: {'; '.join(gaps)}."


def _shape(summary: Summary) -> Iterator[str]:
    """Older folders have none of this."""
    if not (shape := summary.record["data"].get("shape")):
        return
    typical, split = shape["median_items"], summary.protocol.split
    effect = " That gives a model little to go on." if typical < SHORT_HISTORY else ""
    yield (
        f"The typical user has {typical:,g} of the items, and {100 * shape['density']:.2g}% of all pairs of a user "
        f"and an item occur.{effect}"
    )
    if shape["one_event_users"] >= OFTEN:
        yield (
            f"{shape['one_event_users']:.0%} of users have only one event. It can be learned from or held out, "
            "never both, so the figures say nothing of personal lists for them."
        )
    if shape["span"]:
        ignores_time = split.moves_pairs and not split.cold
        effect = " This split ignores time, so models learn from later events too; --split time is nearer to live use."
        yield f"The events run from {shape['span'][0]} to {shape['span'][1]}.{effect if ignores_time else ''}"


def _held_out(summary: Summary) -> Iterator[str]:
    if "ranking" not in summary.headlines:
        return
    held, dropped = summary.total("held-out rows"), summary.total("held-out repeats dropped as already seen")
    if (share := summary.total("held-out repeats") / held) >= OFTEN:
        yield (
            f"{share:.0%} of held-out items are repeats of what the user already had. They count as hits, which "
            "favours models that list them; --seen hide tests only for new items."
        )
    if (share := dropped / (held + dropped)) >= OFTEN:
        yield f"{share:.0%} of held-out items are repeats, and are left out; --seen allow counts them as hits."
    unknown = summary.total("held-out rows of items unknown to training") / held
    if unknown >= OFTEN and summary.protocol.split.cold != "items":
        yield f"{unknown:.0%} of held-out items never occur in training. No model can list them, so all score lower."


def protocol(summary: Summary) -> list[str]:
    record, rules = summary.record, summary.protocol
    minimum = f", --min-interactions {rules.min_interactions}" if rules.min_interactions > 1 else ""
    hit = "any held-out item" if rules.relevant is None else f"a held-out item rated at least {rules.relevant:g}"
    sentences = [
        f"Data: {record['data']['name']}; {record['data']['summary']}.",
        f"Protocol: {rules.split}, seed {rules.seed}{minimum}. A hit is {hit}. {_lists(summary)}",
    ]
    if record["periods"]:
        sentences.append(f"Held out: {'; '.join(f'{first} to {last}' for first, last in record['periods'])}.")
    return [*sentences, _counts(record["folds"])]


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
    rows = sorted(summary.rows, key=lambda row: (row.status == "ok", row.label))
    unasked = [row for row in rows if row.status == "skipped" and row.spec.default]
    about: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.status == "ok":
            for note in row.notes:
                about[note].append(row)
        elif row not in unasked:
            about[f"{row.status}: {row.note}"].append(row)
    found = [f"{note} ({some_of(noted)})" for note, noted in about.items()]
    return [*summary.damage, *_unasked(unasked), *found, *_runs(rows)]


def _unasked(rows: list[Row]) -> list[str]:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        names[row.note][row.spec.name] = None
    reasons = "; ".join(f"{note} ({', '.join(adapters)})" for note, adapters in names.items())
    return [f"default models skipped: {reasons}"] if rows else []


def _runs(rows: list[Row]) -> list[str]:
    by_runs = defaultdict(list)
    for row in rows:
        if row.mean and row.runs > 1:
            by_runs[row.runs].append(row)
    return [f"the mean of {runs} runs ({some_of(repeated)})" for runs, repeated in by_runs.items()]


def provenance(summary: Summary) -> list[str]:
    """How the data was read, what was chosen to suit it, and what it all ran on."""
    return list(filter(None, [*summary.record["data"]["notes"], summary.record["defaults"], _versions(summary)]))


def _versions(summary: Summary) -> str:
    results = (result for row in summary.rows if row.mean for result in row.cells.values())
    libraries = {item for result in results for item in result.code.libraries.items()}
    named = [*summary.record["versions"].items(), *sorted(libraries)]
    return f"{summary.record['machine']}; " + ", ".join(f"{name} {version}" for name, version in named)


def commands(summary: Summary) -> list[str]:
    """The commands that made the stored cells."""
    return sorted({command for row in summary.rows for command in row.commands}) or [summary.record["command"]]
