"""Every score's column in metrics.csv, in order, with its title and its better direction."""

from typing import Literal, NamedTuple


class Score(NamedTuple):
    title: str
    better: Literal["higher", "lower"] | None  # None for a fact that is recorded, not ranked
    meaning: str


SCORES: dict[str, Score] = {
    "objective_before": Score("Objective before", "lower", "The objective before refinement."),
    "objective": Score("Objective", "lower", "Mean squared distance to the centres: J, or J_m."),
    "psnr": Score("PSNR", "higher", "Peak signal-to-noise ratio of the segmented image, in dB."),
    "ssim": Score("SSIM", "higher", "Structural similarity of the segmented image; at most 1."),
    "fsim": Score("FSIM", "higher", "Feature similarity of the segmented image; at most 1."),
    "fsimc": Score("FSIMc", "higher", "Feature similarity with colour; at most 1."),
    "vpc": Score("Vpc", "higher", "Partition coefficient: 1 when every membership is crisp."),
    "vpe": Score("Vpe", "lower", "Partition entropy: 0 when every membership is crisp."),
    "f": Score("F", "lower", "Liu and Yang's colour error over connected regions."),
    "f_prime": Score("F'", "lower", "F, with a penalty for many small regions of one size."),
    "q": Score("Q", "lower", "Borsotti's balance of colour error and small regions."),
    "f_squared": Score("F (squared)", "lower", "F from sums of squared distances."),
    "f_prime_squared": Score("F' (squared)", "lower", "F' from sums of squared distances."),
    "q_squared": Score("Q (squared)", "lower", "Q from sums of squared distances."),
    "accuracy": Score(
        "Accuracy", "higher", "Share of the reference, or sampled map, that is right."
    ),
    "kappa": Score("Kappa", "higher", "Cohen's kappa: accuracy beyond chance; at most 1."),
    "miou": Score("Mean IoU", "higher", "Intersection over union, averaged over true classes."),
    "ari": Score("ARI", "higher", "Adjusted Rand index: 0 by chance, 1 for the same partition."),
    "pri": Score("PRI", "higher", "Rand index of the regions, averaged over annotators."),
    "voi": Score("VoI", "lower", "Variation of information to the annotators' regions, in bits."),
    "data_range": Score("Data range", None, "The range of values that the scores assume."),
}

ALWAYS = ("objective_before", "objective", "data_range")
REGION_SCORES = ("f", "f_prime", "q", "f_squared", "f_prime_squared", "q_squared")
TRUTH_SCORES = ("accuracy", "kappa", "miou", "ari", "pri", "voi")
