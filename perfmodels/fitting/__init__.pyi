# lazy_loader reads this file, and imports each name when it is first used.

from .growth import Growth as Growth
from .model import DEVIATIONS as DEVIATIONS
from .model import LEVEL as LEVEL
from .model import Formula as Formula
from .model import Model as Model
from .offset_power import OffsetPowerFit as OffsetPowerFit
from .offset_power import fit_offset_power as fit_offset_power
from .power import PowerFit as PowerFit
from .power import fit_power as fit_power
from .predictor import Predictor as Predictor
from .predictor import fit as fit
from .regimes import Regime as Regime
from .surface import fit_surface as fit_surface
from .term_syntax import Term as Term
from .terms import TermModel as TermModel
from .terms import fit_terms as fit_terms
