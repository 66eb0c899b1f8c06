# The public names. lazy_loader reads this file, and imports each name when it is first used.

from .api import calibrate as calibrate
from .definition import Kernel as Kernel
from .definition import kernel as kernel
from .growth.api import check_growth as check_growth
from .paired.api import measure as measure
from .paired.bisecting import bisect as bisect
from .recording.recorder import Recorder as Recorder
