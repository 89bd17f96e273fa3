# What `train.py --ckpt OLD --fix RUN` starts from for a text model.
optimiser: {epochs: 2, batch_size: 8, learning_rate: 3.0e-5}
