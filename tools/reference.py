"""Writes docs/reference.md from the package's docstrings."""

import argparse
import dataclasses
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import tempe

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"
HEAD = """# Python reference

Every public name of `tempe`. `tools/reference.py` writes this page from the docstrings, and `help` also
shows the types. [Coming from NumPy](coming-from-numpy.md) explains what they have in common.
"""


def modules() -> list[ModuleType]:
    """The package and its public modules."""
    members = (getattr(tempe, name) for name in tempe.__all__)
    return [tempe, *(member for member in members if isinstance(member, ModuleType))]


def members(cls: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that the package gives a class."""
    fields = getattr(cls, "__dataclass_fields__", ())
    for name, member in inspect.getmembers(cls):
        if name in fields:
            continue
        if not name.startswith("_") and not (issubclass(cls, tuple) and name in ("count", "index")):
            yield name, member


def is_described(value: Any) -> bool:
    """Whether it is one of the package's own functions or classes."""
    return callable(value) and value.__module__.startswith("tempe")


def description(value: Any) -> str:
    paragraphs = (inspect.getdoc(value) or "").split("\n\n")
    return " ".join(" ".join(paragraphs).split())


def entry(name: str, value: Any, is_method: bool = False) -> str:
    if inspect.isroutine(value):
        parameters = list(inspect.signature(value).parameters.values())[is_method:]
        name += str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    name = re.sub(r"<(?:class ')?([\w.]+)[^>]*>", r"\1", name)
    return f"- `{name}`: {description(value)}"


def class_section(name: str, cls: type) -> Iterator[str]:
    yield f"\n### `{name}`\n\n{description(cls)}\n"
    if issubclass(cls, tuple):
        yield f"A tuple of {', '.join(f'`{field}`' for field in cls.__annotations__)}."
    elif dataclasses.is_dataclass(cls):  # The models, whose methods are alike.
        parameters = (f"`{p.name}={p.default!r}`" for p in inspect.signature(cls).parameters.values())
        methods = (f"`{member}`" for member, _ in members(cls))
        yield f"Parameters: {', '.join(parameters)}. Methods: {', '.join(methods)}."
    else:
        yield from (entry(member, value, is_method=True) for member, value in members(cls))


def module_section(module: ModuleType) -> Iterator[str]:
    yield f"\n## `{module.__name__}`\n\n{description(module)}"
    values = {name: getattr(module, name) for name in sorted(module.__all__)}
    constants = [
        name for name, value in values.items() if not (is_described(value) or inspect.ismodule(value))
    ]
    if constants:
        yield f"\nTypes and constants: {', '.join(f'`{name}`' for name in constants)}."
    families = defaultdict(list)
    for name, value in values.items():
        if inspect.isroutine(value):
            families[value.__module__ if module is tempe else module.__name__].append(entry(name, value))
    for family, entries in sorted(families.items()):
        if module is tempe:
            title = family.rpartition(".")[2].strip("_").replace("_", " ").capitalize()
            yield f"\n### {title}\n\n{description(sys.modules[family])}"
        yield "\n" + "\n".join(entries)
    for name, value in values.items():
        if inspect.isclass(value) and is_described(value):
            yield from class_section(name, value)


def page() -> str:
    return HEAD + "".join(line + "\n" for module in modules() for line in module_section(module))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.write_text(page())
