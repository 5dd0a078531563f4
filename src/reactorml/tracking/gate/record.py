"""How a version did on data that came after it."""

from pydantic import BaseModel


class Entry(BaseModel):
    """A version's scores on one batch of new data.

    Attributes
    ----------
    data : the batch in words.
    digest : a hash of its cases, by which it is entered once.
    stale : whether the error is far above the one at registration.
    """

    data: str
    digest: str
    scores: dict[str, float]
    stale: bool
