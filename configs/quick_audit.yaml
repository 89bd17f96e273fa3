# One test of a pulse model, with no explanation. `make demo` runs it:
#   python evaluate.py --config quick_audit --ckpt demo
task: video
experiment: audit
tests: [flicker]
methods: none
metrics: none
limit: 8
render:  # Without --data: a clip each of eight faces.
  recordings: 8
  pulse_strength: [0.2, 0.4]  # Near real skin's.
  compressed_share: 0
