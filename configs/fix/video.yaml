# What `train.py --ckpt OLD --fix RUN` starts from for a pulse model.
optimiser: {epochs: 2, learning_rate: 1.0e-3, time_weight: 1.0}
