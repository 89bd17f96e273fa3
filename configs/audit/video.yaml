# What a pulse model reads, what fools it, and when not to believe it. See docs/video-audit.md.
# `audit` stands for cues, cue_tests, regions, region_tests and probes.
metrics: [audit, forecast, saco, skin_coverage]
