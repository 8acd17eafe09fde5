"""Phrases for a methods section."""

from typing import Any

from cohortfit.registry import of_kind


def cited(kind: Any, name: str) -> str:
    found = {each.name: each for each in of_kind(kind)}.get(name)
    return name + (aside(found.citation) if found else "")


def aside(*parts: str | None) -> str:
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


def settings_text(options: dict[str, Any]) -> str:
    """What is too long to read, such as a whole prior, stays in the store."""
    texts = {name: str(value) for name, value in options.items() if value not in (None, {}, [])}
    return ", ".join(f"{n} = {t if len(t) < 120 else 'as stored'}" for n, t in texts.items())
