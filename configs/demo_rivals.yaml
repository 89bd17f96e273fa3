# The model that ships as `--ckpt demo_rivals`: the demo model, trained on against rivals.
#   python train.py --config demo_rivals --data PHOTOS --ckpt demo
task: video
needs: [ckpt]
seed: 1  # Other clips than the first training saw.
video:
  normalise: steady
  band: [45, 150]  # Of its loss. An evaluation reads 36 to 200.
  estimator: published
render:
  train_clips: 240
  train_frames: 80
  pulse_strength: [0.1, 0.6]
  compressed_share: 0.85
optimiser:
  epochs: 10
  batch_size: 4
  learning_rate: 0.004
  time_weight: 1.0
  augment: false  # The renderer mirrors faces and varies the rate itself.
  rivals: true
