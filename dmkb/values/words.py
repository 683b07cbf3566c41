"""Counts, times and scores in words, for messages, the command and the pages alike."""

from collections.abc import Mapping, Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def enumerated(names: Sequence[str], most: int = 3, joiner: str = "and") -> str:
    """Name a few things, and count the rest.

    >>> enumerated("ab", joiner="or"), enumerated("abcd"), enumerated("abcde")
    ('a or b', 'a, b, c and d', 'a, b, c and 2 more')
    """
    # "1 more" would be no shorter than its name.
    shown = [*names] if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return f" {joiner} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def duration(seconds: float | None) -> str:
    """Round a time as far as it is uncertain.

    >>> [duration(seconds) for seconds in (0.02, 3.21, 47, 200, 30_000)]
    ['0.1 s', '3.2 s', '47 s', '3.3 min', '8.3 h']
    """
    if seconds is None:
        return ""
    unit, size = ("s", 1) if seconds < 90 else ("min", 60) if seconds < 5400 else ("h", 3600)
    amount = max(seconds / size, 0.1)
    return f"{amount:.{1 if amount < 10 else 0}f} {unit}"


def score(value: float | None) -> str:
    """Write a score of any scale with at least three digits that tell.

    >>> [score(value) for value in (0.9, 0.000_234, 12.345, 25_432.1, 0, None)]
    ['0.900', '0.000234', '12.35', '25,432', '0.000', '']
    """
    if value is None:
        return ""
    if 0 < abs(value) < 0.1 or abs(value) >= 1e15:
        return f"{value:#.3g}"
    return f"{value:,.{3 - sum(abs(value) >= limit for limit in (10, 100, 1000))}f}"


def recalls_in_words(recalls: Mapping[str, float], most: int = 10) -> str:
    """Give each class's recall, or of many classes the lowest.

    >>> recalls_in_words({"a": 0.9, "b": 0.5}, most=1)
    'Recall of the hardest classes: b 50%.'
    """
    lowest = sorted(recalls, key=recalls.__getitem__)[:most]
    shown = (f"{name} {it:.0%}" for name, it in recalls.items() if name in lowest)
    of = "each class" if len(lowest) == len(recalls) else "the hardest classes"
    return f"Recall of {of}: {', '.join(shown)}."
