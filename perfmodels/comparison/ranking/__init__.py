"""Architectures, implementations or kernels side by side: which is fastest where?"""

from perfmodels.comparison.ranking.rank import Ranking

__all__ = ["Ranking"]
