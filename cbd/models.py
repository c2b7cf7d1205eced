"""In a checkout, this loads the top-level folder models/ as the package `cbd.models`.

A wheel holds that folder as cbd/models/, which Python prefers to this file.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

spec = spec_from_file_location(__name__, Path(__file__).parents[1] / "models" / "__init__.py")
assert spec and spec.loader
package = module_from_spec(spec)
sys.modules[__name__] = package
spec.loader.exec_module(package)
