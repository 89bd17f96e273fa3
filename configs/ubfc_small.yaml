# The small RhythmFormer on the paper's split of UBFC-rPPG, for a CPU.
#   python train.py --config ubfc_small --data UBFC_FOLDER
task: video
needs: [data]
model: {width: 32, heads: 2, patch: 2, top_k: 40}
video:
  size: 64
  frames: 160
  fps: 30
  resample: false  # As in the paper's protocol.
  track: false
  normalise: clip
  band: [45, 150]  # The paper's, as is the estimator.
  estimator: published
optimiser: {epochs: 24, batch_size: 4, learning_rate: 9.0e-3, augment: true, time_weight: 0.2}
