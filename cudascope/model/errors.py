"""Errors that the user can put right."""


class CudascopeError(Exception):
    """Bad usage or bad input that stops a run. `hint` says what to do about it."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint
