"""Every public name is described and typed."""

import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

reference = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "tools" / "reference.py"))


def public_values():
    for module in reference.modules():
        yield module.__name__, module
        for name in module.__all__:
            value = getattr(module, name)
            if callable(value):
                yield name, value
            if inspect.isclass(value) and value.__module__.startswith("tempe"):
                yield from ((f"{name}.{member}", value) for member, value in reference.members(value))


def lacks_types(value):
    function = value.fget if isinstance(value, property) else value
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return False  # The extension's are in its stub.
    signature = inspect.signature(function)
    types = [p.annotation for p in signature.parameters.values() if p.name != "self"]
    return signature.empty in (*types, signature.return_annotation)


def test_every_public_name_has_a_docstring():
    assert [name for name, value in public_values() if not value.__doc__] == []


def test_every_public_function_has_types():
    assert [name for name, value in public_values() if lacks_types(value)] == []
    assert Path(reference.tempe.__file__).with_name("py.typed").exists()


def test_the_reference_is_current():
    is_current = reference.PAGE.read_text() == reference.page()
    assert is_current, "run `./dev exec python tools/reference.py`"
