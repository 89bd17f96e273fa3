# Tables 1 and 3 to 5 of "On the Granularity of Explanations", with the paper's "QA" model.
#   python evaluate.py --config quackie --data FOLDER
# FOLDER holds SQuAD 2.0 dev and any of the four SQuADShifts files. Needs the `baselines` extra.
# For the "Classif" columns, add: --ckpt a-ware/roberta-large-squad-classification
task: text
ckpt: twmkn9/albert-base-v2-squad2
segments: {splitter: punkt}
methods:
  - gutek
  - gutek_100
  - lime
  - lime_100
  - lime_max
  - lime_100_max
  - shap
  - shap_100
  - shap_max
  - shap_100_max
  - saliency
  - saliency_max
  - integrated_gradients
  - integrated_gradients_max
  - smoothgrad
  - smoothgrad_max
  - random
metrics: [iou, hpd, snr, hpd_rank, snr_scores]
