"""What explains the table: what the winner is, where it gains, and the shape of the data."""

from collections.abc import Iterator

from recgrid.report.content import PEOPLE, REPEATS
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
            for name in (*PEOPLE, *REPEATS)
            if name in winner.segments and name != "new users" and winner.segment(name, metric) >= 0
        ]
        if gaps:
            yield f"Where it stands against {baseline.label}, in {metric}: {'; '.join(gaps)}."


def _shape(summary: Summary) -> Iterator[str]:
    """Older folders have none of this."""
    if not (shape := summary.run["data"].get("shape")):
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
