"""Helpers for tests of accounts."""


def get_link_code(link):
    """Return the one-time code at the end of the sign-in `link`."""
    return link.strip().rpartition("/")[2]
