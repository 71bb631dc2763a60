"""Where the kernels, the pages and the manual are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = _PACKAGE / "_app"

ROOT = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parents[1]
APP = ROOT / "app.py"
DOCS = ROOT / "docs"
KERNELS = ROOT / "kernels"
PAGES = ROOT / "pages"
