"""Where code lives that isn't the user's: ours, Python's and that of installed packages."""

import os
import site
import sysconfig
from importlib.util import find_spec

_ENGINE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_NUMBA = find_spec("numba")
_OUR_NEEDS = [os.path.dirname(os.path.dirname(_NUMBA.origin))] if _NUMBA and _NUMBA.origin else []
"""`pip install --target` puts packages where `site` doesn't look."""

LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (
        _ENGINE,
        *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
        *(folder for folder in site.getsitepackages() if folder.endswith("-packages")),
        site.getusersitepackages(),
        *_OUR_NEEDS,
    )
)
