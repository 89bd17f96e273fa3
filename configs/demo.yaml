# The model that ships as `--ckpt demo`: the small RhythmFormer, on rendered video only.
#   python train.py --config demo --data PHOTOS
task: video
video:
  band: [45, 150]  # Of its loss. An evaluation reads 36 to 200.
  estimator: published
render:
  train_clips: 240
  train_frames: 80
  pulse_strength: [0.13, 0.65]
  head_start: 6.0
  compressed_share: 0.85
optimiser:
  epochs: 12
  batch_size: 4
  time_weight: 1.0
  augment: false  # The renderer mirrors faces and varies the rate itself.
