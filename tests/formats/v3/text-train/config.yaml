task: text
experiment: null
ckpt: null
data: null
out: /example/text-train
methods: null
metrics: null
tests: null
budget: null
baseline: null
require: null
fix: null
limit: null
seed: 0
resume: false
text: null
question: null
include_trained: false
verbose: false
video:
  size: 64
  frames: 160
  fps: 30.0
  resample: true
  steady: false
  normalise: clip
  band:
  - 36.0
  - 200.0
  estimator: fundamental
  box: null
  crop: true
  box_scale: 1.5
  track: true
  image_fps: null
  label_column: null
  label_rate: null
  metadata: null
  cache_frames: null
  cache_labels: null
split:
  test_share: 0.3
  validation_share: 0.0
  test_data: null
  by_folder: false
render:
  train_clips: 64
  train_frames: null
  recordings: 3
  pulse_strength:
  - 0.5
  - 2.0
  head_start: 1.0
  compressed_share: 0.25
  planted: false
  test_faces: test
model:
  width: 32
  heads: 2
  patch: 2
  top_k: 40
toolbox:
  path: null
  config: null
explain:
  groups: 8
  steps: 20
  top_k: []
  flow_solver: dinic
  layer: null
  memory_mb: 2000
skin:
  weights: null
  download: false
twins:
  shortcuts:
  - lamp
  - nod
  - cheek
  steps: 120
  learning_rate: 0.02
  lamp: 10.0
  nod: 0.5
  cheek: 1.0
ablate:
  clips: []
  worst: 0
  frames: []
corpus:
  text_column: null
  label_column: null
  question_column: null
  subset: null
  split: null
  held_out: 0.2
  pair_column: null
  rationale_column: null
  spans_column: null
  label_kind: auto
  missing_labels: null
  sheet: null
  encoding: null
  separator: null
  quoting: null
  header: null
classifier:
  encoder: encoder
  max_tokens: 128
  batch_tokens: 4096
  outputs: auto
  classes: []
  candidates: []
  template: This example is {}.
  prompt: null
segments:
  unit: sentence
  language: en
  splitter: null
  side: second
  at_least: 1
  zoom: false
  zoom_at: null
  label: null
phrases:
  suspect: []
  fair: []
  second_opinion: false
  nominating: 24
  candidates: 12
  trials: 64
shortcuts:
  kinds:
  - word
  - phrase
  - sentence
  - pair
  repeats: 1
  texts: 16
shift:
  encoders: []
  removals:
  - sentence
  - matched_words
  - few_words
  - published_sentence
  - published_words
  - rejoined
optimiser:
  epochs: 1
  batch_size: 8
  learning_rate: 3.0e-05
  max_steps: null
  augment: true
  rivals: false
  time_weight: 0.2
  pick_on_test: false
trainer:
  accelerator: auto
  devices: 1
  nodes: 1
  precision: 32-true
  workers: 0
report:
  private: false
  samples: []
  most: null
wandb:
  mode: disabled
  project: null
  entity: null
  name: null
  personal: false
  log_checkpoint: false
