"""One line of a checkup."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """ERROR stops an inspection. WARN limits it."""

    level: Literal["OK", "WARN", "ERROR"]
    subject: str
    text: str
