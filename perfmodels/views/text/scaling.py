"""What a scaling comes to, in sentences."""

from perfmodels.common.units import format_size
from perfmodels.prediction.results import ScalingLimits
from perfmodels.prediction.scaling import PAYING_EFFICIENCY


def sentences(limits: ScalingLimits) -> str:
    def at(count: float) -> str:
        beyond = " (extrapolated)" if count > limits.most_measured else ""
        return f"{limits.axis} = {format_size(count)}{beyond}"

    growing = ", with the work growing in proportion" if limits.weak else ""
    parts = [f"Speed-ups are over {at(limits.base)}{growing}."]
    if limits.pays_up_to is None:
        parts.append(f"The efficiency stays above {PAYING_EFFICIENCY:.0%} as far as the model can tell.")
    else:
        reason = f"the efficiency falls below {PAYING_EFFICIENCY:.0%}"
        parts.append(f"Adding more stops paying after {at(limits.pays_up_to)}: {reason}.")
    if limits.fastest_at is not None:
        parts.append(f"It is fastest at {at(limits.fastest_at)}, and slower with more.")
    return " ".join(parts)
