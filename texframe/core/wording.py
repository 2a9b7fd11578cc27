"""How messages give options, counts and names."""


def option(name: str, value: object) -> str:
    """An option as error messages write it, with quotes around a value that has spaces."""
    return f'`{name}="{value}"`' if " " in str(value) else f"`{name}={value}`"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}es" if noun.endswith("s") else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 image" or "1,344 images"."""
    return f"{count:,} {plural(noun, count)}"


def some(names: list[str], most: int = 3) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")
