# The public names. lazy_loader reads this file, and imports each name when it is first used.

from .catalog.catalog import load as load
from .catalog.selection import Selection as Selection
from .common.progress import Progress as Progress
from .comparison.api import compare as compare
from .comparison.hosts.fleet import Fleet as Fleet
from .comparison.ranking.best import Best as Best
from .comparison.ranking.dispatcher import Choice as Choice
from .comparison.ranking.rank import Ranking as Ranking
from .comparison.regression.gate import Changes as Changes
from .comparison.regression.trend import trends as trends
from .errors import CalibrationError as CalibrationError
from .errors import DataError as DataError
from .errors import InvalidFitError as InvalidFitError
from .errors import NewerFormatError as NewerFormatError
from .errors import NotFoundError as NotFoundError
from .errors import PerfModelError as PerfModelError
from .errors import PerfModelWarning as PerfModelWarning
from .exporting.api import Export as Export
from .exporting.portable.document import load_model as load_model
from .exporting.portable.runtime import ExportedModel as ExportedModel
from .fitting import Model as Model
from .fitting import OffsetPowerFit as OffsetPowerFit
from .fitting import PowerFit as PowerFit
from .fitting import Predictor as Predictor
from .fitting import TermModel as TermModel
from .fitting import fit as fit
from .fitting import fit_offset_power as fit_offset_power
from .fitting import fit_power as fit_power
from .fitting import fit_terms as fit_terms
from .importing.api import Imported as Imported
from .importing.api import import_files as import_files
from .measurements.entries import Entry as Entry
from .measurements.history import History as History
from .measurements.series import Series as Series
from .prediction.predicting import predict as predict
from .prediction.scaling import Scaling as Scaling
from .prediction.scaling import scaling as scaling
from .sums.totals import Totals as Totals
from .sums.totals import predict_sum as predict_sum
from .views.report.api import write_report as write_report

__version__: str
