"""Where the templates are. A wheel has them inside the package; a checkout has them beside it."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
TEMPLATES = next(filter(Path.is_dir, [_PACKAGE / "templates", _PACKAGE.parent / "templates"]))
