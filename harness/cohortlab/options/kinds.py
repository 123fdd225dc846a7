"""The kinds of option. Each reads a command line's text or a Python value, and raises ValueError with what is wrong."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any, dataclass_transform

from cohortlab.errors import LabError


def option(help: str, metavar: str | None = None, read: Callable[[Any], object] = str, **parsing: object) -> Any:
    """`parsing` is for argparse, apart from any `aliases`."""
    default = {"append": (), "store_true": False}.get(str(parsing.get("action")))
    return dataclasses.field(default=default, metadata={"read": read, "help": help, "metavar": metavar, **parsing})


def argument(help: str, metavar: str, read: Callable[[Any], object] = str, *, kw_only: bool, **more: Any) -> Any:
    """One that goes by its place. With a `default`, it may be left out."""
    default = more.pop("default", dataclasses.MISSING)
    metadata = {"read": read, "help": help, "metavar": metavar, "nargs": {None: "?", (): "*"}.get(default), **more}
    return dataclasses.field(default=default, kw_only=kw_only, metadata=metadata)


def flag(help: str) -> Any:
    def read(value: object) -> object:
        return _require(isinstance(value, bool), value, "is True or False")

    return option(help, read=read, action="store_true")


def selector(help: str, *aliases: str) -> Any:
    """It repeats, or takes commas. In Python it is a text or a list."""
    return option(help, read=names, action="append", aliases=aliases)


def number(kind: type[int | float], metavar: str | None, help: str, *aliases: str) -> Any:
    def read(value: object) -> object:
        with contextlib.suppress(ValueError):
            if 0 < (parsed := kind(str(value))) < math.inf:
                return parsed
        raise ValueError(f"must be more than 0, and a {'whole ' * (kind is int)}number")

    return option(help, metavar, read, aliases=aliases)


def several(value: Any) -> list[Any]:
    """An empty list would select everything, and spend on it."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return _require(bool(values), values, "is empty")


def names(value: object) -> list[str]:
    parts = [[name.strip() for name in run_name(each).split(",") if name.strip()] for each in several(value)]
    return _require(all(parts), [name for part in parts for name in part], "is empty")


def run_name(value: object) -> str:
    """Or the run itself, as `Lab.run` returned it."""
    name = str(getattr(value, "name", value))
    return _require(bool(name), name, "is empty")


def one_command(value: object) -> str:
    """An empty one would leave the suite's agents to run, and spend. A second would hide the first."""
    first, *others = dict.fromkeys(map(str, several(value)))
    _require(bool(first.strip()), first, "is empty")
    return _require(not others, first, "is given twice. To compare commands, make each an experiment")


def swaps(value: object) -> list[str]:
    from cohortlab.lab.packages import read_swap

    return list(map(read_swap, several(value)))


def whole(value: object) -> int:
    return int(_require(str(value).isdecimal(), str(value), "is a whole number, from 0"))


def rate(value: Any) -> float:
    return _require(0 <= float(value) <= 1, float(value), "is a pass rate from 0 to 1, such as 0.8")


def bands(value: Any) -> tuple[float, float]:
    with contextlib.suppress(ValueError, TypeError):
        weak, validated = map(float, value.split(",") if isinstance(value, str) else value)
        if 0 <= weak < validated <= 100 and validated >= 1:
            return weak / 100, validated / 100
    raise ValueError("takes two numbers of points, the smaller first, such as 10,30")


def _require[T](holds: bool, value: T, problem: str) -> T:
    if not holds:
        raise ValueError(problem)
    return value


def spelling(field: dataclasses.Field[Any]) -> str:
    """On the command line."""
    name = field.name.rstrip("_").replace("_", "-")
    return "-" * min(2, len(name)) + name if field.kw_only else str(field.metadata["metavar"])


@dataclass_transform(kw_only_default=True, field_specifiers=(argument,))
class Options:
    """Each field is a keyword of a method of Lab, and an option of its command. A plain one is for Python alone."""

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or dataclass would make one up, which doubles its time
        dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)

    def checked(self: Any) -> Any:
        """With each value that was given in the form that the harness uses. Raises LabError for an unusable one."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            try:
                if field.default is not dataclasses.MISSING and (value is None or value is field.default):
                    setattr(self, field.name, field.default)
                elif read := field.metadata.get("read"):
                    setattr(self, field.name, read(value))
                    choices = field.metadata.get("choices")
                    _require(not choices or value in choices, value, f"is one of: {', '.join(choices or ())}")
            except (ValueError, TypeError, LabError) as error:
                raise LabError(f"{spelling(field)}: {error}") from None
        return self
