# What a pulse model reads, what fools it, and when not to believe it. See docs/video-audit.md.
methods: [audit]  # timing_share; or gutek, for a model without gradients.
metrics: [audit, forecast, saco, skin_coverage]  # audit: cues, regions, their tests, and probes.
