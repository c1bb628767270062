"""The files of a user's module, and of the user's other modules that it has imported."""

import ast
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages"}


def sources_of(module: str, known_packages: Collection[str]) -> list[bytes]:
    """Imports are followed neither into known packages nor into installed ones, apart from the module's own."""
    found: dict[str, bytes] = {}
    waiting, own_package = [module], module.partition(".")[0]
    while waiting:
        name = waiting.pop()
        file, package = Path(getattr(sys.modules.get(name), "__file__", None) or ""), name.partition(".")[0]
        is_library = package in known_packages or (package != own_package and _INSTALLED.intersection(file.parts))
        if name not in found and not is_library and file.is_file():
            found[name] = file.read_bytes()
            waiting += [name.rpartition(".")[0], *_imports(found[name], sys.modules[name].__package__)]
    return list(found.values())


def _imports(source: bytes, package: str | None) -> Iterator[str]:
    """Some of these names may be no modules."""
    with suppress(SyntaxError, ValueError):  # it is compiled code
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):  # a relative one, in a file that is run as a script
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
