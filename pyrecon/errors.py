"""What pyrecon raises and warns."""


class InputError(ValueError):
    """The data, a file or an option cannot be used. The message names the cause and what to try."""


class ConvergenceWarning(UserWarning):
    """An iteration stopped at `max_iter` before it met its tolerance."""
