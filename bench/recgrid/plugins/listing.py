"""The text of `recgrid list`."""

from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.grammar import Parameter, Search, parameters, spell
from recgrid.contract.needs import missing_library
from recgrid.plugins.discovery import Registry
from recgrid.terminal import paragraph


def listing(registry: Registry) -> str:
    return "\n\n".join(_entry(registry.adapters[name]()) for name in sorted(registry.adapters))


def _entry(adapter: Adapter) -> str:
    facts = [missing_library(adapter) or "available"]
    if adapter.default_rows:
        facts.append("in the default grid")
    if adapter.predicts_ratings:
        facts.append("predicts ratings")
    if provides(adapter, "score_histories"):
        facts.append("scores new histories")
    facts += [f"needs {need}" for need in adapter.needs]
    lines = [paragraph(f"{adapter.name} ({', '.join(facts)})", "  ")]
    if about := (type(adapter).__doc__ or "").strip():
        lines.append(paragraph(f"  {about.splitlines()[0]}", "  "))
    lines += [_parameter(each, adapter.ranges.get(name)) for name, each in parameters(type(adapter)).items()]
    return "\n".join(lines)


def _parameter(parameter: Parameter, search: Search | None) -> str:
    values = " | ".join(parameter.choices) or parameter.kind.__name__
    if search:
        values += ", tuned" + ("" if parameter.choices else f" from {search.low:g} to {search.high:g}")
    return f"    {f'{parameter.name}={spell(parameter.default)}':<20} {values}"
