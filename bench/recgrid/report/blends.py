"""What each blend is made of."""

from collections import Counter

from recgrid.report.row import Row
from recgrid.report.summary import Summary
from recgrid.report.tables import TextTable

SHARE = "Shares go by what each member adds to all the others on validation data."


def blend_tables(summary: Summary) -> list[TextTable]:
    return [_members(line) for line in summary.lines if line.mean and line.blendings]


def _members(line: Row) -> TextTable:
    count = len(line.blendings)
    rows = [
        [label, f"{share:.0%}", f"{sum(label in each.shares for each in line.blendings)} of {count}"]
        for label, share in line.shares.items()
    ]
    caption = [*_methods(line), SHARE, *_left_out(line)]
    return TextTable(f"Members of {line.label}", ["model", "share", "fits that kept it"], rows, " ".join(caption))


def _methods(line: Row) -> list[str]:
    uses = Counter(each.method for each in line.blendings).most_common()
    if len(uses) == 1:
        return [f"It is {uses[0][0]}."]
    return [f"In {count} of {len(line.blendings)} fits it is {method}." for method, count in uses]


def _left_out(line: Row) -> list[str]:
    faults = {label: fault for each in line.blendings for label, fault in each.faults.items()}
    sentences = [f"{label} was left out: {fault}." for label, fault in faults.items()]
    if idle := len(line.spec.members) - len(line.shares.keys() | faults.keys()):
        sentences.append(f"Of its {len(line.spec.members)} models, it left out {idle} that added nothing sure.")
    return sentences
