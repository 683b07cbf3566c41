"""The names of dmkb's own spaces, which a user's space must not take."""

# Each with the release that brought it. A store from before may hold a user's space of that name.
OUR_SPACES = {
    **dict.fromkeys(("general", "landmarking", "paper"), "0.1.0"),
    **dict.fromkeys(("classification", "regression", "grown", "planned"), "0.2.0"),
}


def users_space(name: str) -> str:
    """Return the name under which a user's space is stored.

    >>> users_space("regression"), users_space("team")
    ('my-regression', 'team')
    """
    return f"my-{name}" if name in OUR_SPACES else name


def names_behind(space: str) -> list[str]:
    """Return the names that a user may have given to a stored space.

    >>> names_behind("my-regression"), names_behind("regression"), names_behind("my-team")
    (['my-regression', 'regression'], [], ['my-team'])
    """
    return sorted(it for it in {space, space.removeprefix("my-")} if users_space(it) == space)
