"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """An option, file or component cannot be used. The message names the cause.

    It writes options in backticks, as `folds` or `folds=3`, which the command line shows as its own flags.
    """


class ImageError(InputError):
    """One image cannot be read or described; others may still be fine."""


class BadImages(InputError):
    """Every image of a job that could not be used, in ``messages``, out of ``total``."""

    def __init__(self, messages: Iterable[str], total: int) -> None:
        self.messages, self.total = list(messages), total
        super().__init__(self.messages, total)

    def __str__(self) -> str:
        if len(self.messages) == 1:
            return self.messages[0]
        return "\n  ".join([f"{len(self.messages)} images cannot be used:", *self.messages])


def unknown(what: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among the valid ones, with the nearest match."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return InputError(f"unknown {what} {name!r}.{hint} Valid: {', '.join(by_lower_case.values()) or 'none'}")


def summarise(error: BaseException) -> str:
    """An exception from other people's code, on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


@contextmanager
def blame(component: object) -> Iterator[None]:
    """Turn a failure inside a component into an error that names it."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{component} failed with {summarise(error)}") from error
