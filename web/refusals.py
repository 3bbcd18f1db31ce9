"""How the server says no."""

from msgspec import Struct


class Problem(Struct):
    """The body of every 4xx and 5xx answer."""

    error: str


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
