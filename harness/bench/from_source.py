"""Importing a project's modules with no stored byte code, inside a worker.

A working tree has byte code and a fresh checkout has none. A first call that imports would be slower on that side.
"""

import sys
from importlib.machinery import EXTENSION_SUFFIXES, SOURCE_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType


class _Compiler(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def compile_afresh(project: Path) -> None:
    """Have each later import from a folder compile its source. Packages that are installed below it are left alone."""

    def finder_for(entry: str) -> FileFinder:
        folder = Path(entry)
        is_installed = "site-packages" in folder.parts or folder.is_relative_to(sys.base_prefix)
        if is_installed or not folder.is_relative_to(project) or not folder.is_dir():
            raise ImportError  # Python then tries its own finders.
        return FileFinder(entry, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_Compiler, SOURCE_SUFFIXES))

    sys.path_hooks.insert(0, finder_for)
    sys.path_importer_cache.clear()
