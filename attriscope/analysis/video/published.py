"""The values in "Explaining RhythmFormer", for UBFC-rPPG's 141 test clips of 12 subjects."""

# The stages, parts and levels of the paper's methods, which its figures do not show as methods.
VARIANTS = (
    *("raw_pre", "rollout_pre", "flow_pre", "bi_perception", "bi_feedback"),
    *(f"beyond_intuition_{name}" for name in ("level1", "level2", "black", "noise")),
)

TEST_SUBJECTS = {f"subject{number}" for number in (5, 8, 9, *range(41, 50))}
READING = (45, 150), "published"  # The band and the estimator.

# Table 1: MAE, RMSE, MAPE and ρ.
HEART_RATE = {
    "RhythmFormer, on UBFC-rPPG": (0.50, 0.78, 0.47, 0.99),
    "Explaining RhythmFormer, on UBFC-rPPG": (0.45, 0.76, 0.46, 0.997),
}

# Table 2: medians.
SKIN_COVERAGE = {
    "raw_pre": 0.35,
    "raw": 0.59,
    "rollout_pre": 0.67,
    "rollout": 0.57,
    "flow_pre": 0.64,
    "flow": 0.46,
    "bi_perception": 0.68,
    "bi_feedback": 0.66,
    "beyond_intuition": 0.83,
}
SACO = {"raw": 0.85, "rollout": 0.85, "flow": 0.84, "beyond_intuition": 0.92}

# Section 5.2: skin coverage, refined less pre.
REFINED_LESS_PRE = {"raw": 0.22, "rollout": -0.12, "flow": -0.17}

# Table 3, subject 46 clip 11: before and after.
ABLATION = {
    "saco": {
        "raw": (0.038, 0.835),
        "rollout": (0.032, 0.802),
        "flow": (0.146, 0.864),
        "beyond_intuition": (-0.533, 0.760),
    },
    "skin_coverage": {
        "raw": (0.542, 0.621),
        "rollout": (0.113, 0.390),
        "flow": (0.238, 0.328),
        "beyond_intuition": (0.698, 0.761),
    },
}

# Table 4: the median gain in skin coverage. Every clip improved in each.
DECOMPOSITION = {
    ("bi_perception", "rollout"): 0.15,
    ("beyond_intuition", "bi_perception"): 0.15,
    ("beyond_intuition", "bi_feedback"): 0.17,
}

# Section 5.3.
LEAKAGE = {
    "zeros_layer1": "2,036",
    "zeros_total": "4,197",
    "restored_level1": "0.98 to 1",
    "restored_level2": "0.98 to 1",
    "restored_level3": "0.98 to 1",
    "restored_share": "1",
    "restored_median": "0.0106",
    "restored_p99": "0.0392",
    "kept_median": "0.0192",
    "restored_mass": "0.48",
}

# Figures 5 to 7: Spearman's ρ.
CORRELATIONS = {
    ("hr_error", "saco"): {
        "raw": "within ±0.04",
        "rollout": "within ±0.04",
        "flow": "within ±0.04",
        "beyond_intuition": "0.00 (p = 0.98)",
    },
    ("hr_error", "skin_coverage"): {
        "raw": "−0.06 (p = 0.51)",
        "rollout": "−0.22 (p = 0.009)",
        "flow": "−0.17 (p = 0.05)",
        "beyond_intuition": "−0.16 (p = 0.07)",
    },
    ("waveform_pearson", "skin_coverage"): {
        "raw": "−0.02 (p = 0.79)",
        "rollout": "0.31 (p < 0.001)",
        "flow": "0.15 (p = 0.08)",
        "beyond_intuition": "0.24 (p = 0.004)",
    },
}
