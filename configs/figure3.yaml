# The GUTEK paper's Figure 3: sentences beside words, for a TF-IDF random forest on film reviews.
#   evaluate.py --config figure3 --data polarity-v2.zip
task: forest
methods: [gutek_100, lime_5000]  # LIME's own default is 5,000 samples.
segments:
  splitter: punkt
limit: 3  # Held-out reviews to explain. The paper's is among them, where the data has it.
