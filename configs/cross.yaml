# Cross-dataset testing at the paper's size: train on all of one data set, test on all of another.
#   python train.py --config cross --data PURE_FOLDER --split.test_data UBFC_FOLDER
# A fifth of the training subjects is held out, and picks the epoch.
task: video
needs: [data, split.test_data]
model: {width: 64, heads: 4, patch: 4, top_k: 40}
video:
  size: 128
  frames: 160
  fps: 30
  resample: true
  track: false
  normalise: clip
  band: [45, 150]  # The paper's, as is the estimator.
  estimator: published
split: {validation_share: 0.2}
optimiser: {epochs: 30, batch_size: 4, learning_rate: 9.0e-3, augment: true, time_weight: 0.2}
