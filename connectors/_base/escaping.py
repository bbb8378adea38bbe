"""Keeping users' text as text."""


def printable(value: object) -> str:
    """For a terminal: nothing is left that it would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def inert(text: str) -> str:
    """For a spreadsheet: a cell that would run as a formula gets a leading apostrophe."""
    return (
        f"'{text}"
        if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r")
        else text
    )
