"""Arrays nested in dicts, lists and tuples. None stands for no array."""

from __future__ import annotations

from typing import Any

from tempe import _core

leaves, layout, rebuilt = _core.tree_leaves, _core.tree_layout, _core.rebuilt_tree


def named(tree: Any) -> dict[str, Any]:
    """The leaves in order, each under its keys and positions joined by dots, as PyTorch names weights."""
    found: dict[str, Any] = {}
    _add_named(tree, "", found)
    return found


def _add_named(tree: Any, name: str, found: dict[str, Any]) -> None:
    if isinstance(tree, dict | list | tuple):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            _add_named(item, f"{name}.{key}" if name else str(key), found)
    elif name in found:
        raise ValueError(f"two arrays have the name {name!r}")
    elif tree is not None:
        found[name] = tree


def matching(shapes: dict[str, tuple[int, ...]], given: dict[str, Any], what: str) -> list[Any]:
    """The given arrays in the order of `shapes`, whose names and shapes they must have."""
    if shapes.keys() != given.keys():
        missing = [name for name in shapes if name not in given]
        extra = [name for name in given if name not in shapes]
        problems = [f"lacks {_listed(missing)}"] * bool(missing) + [
            f"has the unknown {_listed(extra)}"
        ] * bool(extra)
        raise ValueError(f"{what} {', and '.join(problems)}")
    for name, shape in shapes.items():
        if (found := getattr(given[name], "shape", ())) != shape:
            raise ValueError(f"{what} has {name!r} of shape {found}, not {shape}")
    return [given[name] for name in shapes]


def shapes(tree: Any) -> dict[str, tuple[int, ...]]:
    """The shape of each leaf, by its name."""
    return {name: getattr(x, "shape", ()) for name, x in named(tree).items()}


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
