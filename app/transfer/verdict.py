"""Whether the sources helped, in plain words."""

import numpy as np

from app.methods.comparison import compare, gain, rmse
from app.methods.scaling import spread_of
from app.methods.transfer import Transfer
from app.transfer.report import Verdict

# Two fits that differ only by chance can differ this much.
LEAST_GAIN = 0.03
EVEN, SURE = 0.5, 0.95


def judge(found: Transfer) -> Verdict:
    # A slip would swamp both errors alike.
    residuals = found.residuals - found.slips, found.target_only - found.slips
    sample, share = found.search.sample, gain(*residuals)
    low, high, probability = compare(*residuals, sample.groups)
    if found.control:
        # Two chains also differ by their luck, which the rows' bootstrap cannot see.
        control = compare(*found.control, sample.groups)
        low, probability = min(low, control.low), min(probability, control.probability)
    subject = "The source" if len(found.gains) == 1 else "The sources"
    ours, alone = map(rmse, residuals)
    errors = f"{ours:.3g}, against {alone:.3g} from your rows alone"
    errors += " (with the outliers drawn in)" if np.any(found.slips) else ""
    likely = f"The true gain is likely between {low:z.0%} and {high:z.0%}."
    figures = {"gain": share, "gain_interval": (low, high), "probability": probability}
    if share < LEAST_GAIN or probability < EVEN or not spread_of(sample.sources).any():
        text = f"{subject} did not help enough to count: the held-out RMSE is {errors}. {likely}"
        return Verdict(outcome="no_help", text=text, **figures)
    lower = f"the held-out RMSE is {errors}, which is {share:.0%} lower"
    if probability < SURE:
        text = f"{subject} may have helped, but it could be chance: {lower}. {likely}"
        return Verdict(outcome="unclear", text=text, **figures)
    return Verdict(outcome="helped", text=f"{subject} helped: {lower}. {likely}", **figures)
