# One test of a pulse model, and a map of where it reads. `make demo` runs it:
#   python evaluate.py --config quick_audit --ckpt demo
task: video
experiment: audit
tests: [flicker]
methods: [audit]
metrics: none
render:
  recordings: 6
