# The video paper's protocol on UBFC-rPPG: 30 subjects train, and 41-49, 5, 8 and 9 test.
#   python train.py --config ubfc --data UBFC_FOLDER --trainer.devices 4
# The paper also picks its epoch on the test subjects: add --optimiser.pick_on_test true for that.
task: video
needs: [data]
model: {width: 64, heads: 4, patch: 4, top_k: 40}
video:
  size: 128
  frames: 160
  fps: 30
  resample: false  # The protocol takes every video as 30 fps, even subjects 25 to 27 at 23.3.
  track: false  # It also keeps the first frame's box.
  normalise: clip
  band: [45, 150]  # The paper's, as is the estimator.
  estimator: published
optimiser: {epochs: 30, batch_size: 4, learning_rate: 9.0e-3, augment: true, time_weight: 0.2}
