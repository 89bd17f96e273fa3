# Copies of a text model, fine-tuned on labelled --data, with and without a planted shortcut.
limit: 800
corpus: {held_out: 0.4}
classifier: {max_tokens: 128}
optimiser: {epochs: 2, batch_size: 8, learning_rate: 5.0e-5}
