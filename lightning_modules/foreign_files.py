"""Model files that the user must load: they can run code, or need a runtime of their own."""

import zipfile
from contextlib import suppress
from pathlib import Path

from attriscope.errors import InputError

PICKLE = ("a pickle, which can run code when it is loaded", "joblib.load(PATH)")
KERAS = ("a Keras model", "keras.saving.load_model(PATH).predict")
TORCHSCRIPT = ("a TorchScript model, which holds code", "torch.jit.load(PATH)")
# What each is, and the Python that loads it.
BY_SUFFIX = {
    ".onnx": (
        "an ONNX model",
        "lambda x: session.run(None, {session.get_inputs()[0].name: x})[0], with session = "
        "onnxruntime.InferenceSession(PATH)",
    ),
    ".pt2": ("a program of torch.export", "torch.export.load(PATH).module()"),
    ".skops": ("a model of skops", "skops.io.load(PATH)"),
    ".safetensors": (
        "weights without their network",
        "your network, after load_state_dict(safetensors.torch.load_file(PATH))",
    ),
    **dict.fromkeys((".joblib", ".pkl", ".pickle", ".sav"), PICKLE),
    **dict.fromkeys((".keras", ".h5", ".hdf5"), KERAS),
    **dict.fromkeys(
        (".tflite", ".pb", ".engine", ".ort", ".mlmodel", ".gguf", ".ftz"),
        ("a model for another runtime", "a function that calls it"),
    ),
}


def refuse_foreign(path: Path) -> None:
    """For a file that did not load as a checkpoint. Says how to use it, if its kind is known."""
    suffixes = [suffix.lower() for suffix in reversed(path.suffixes)]  # As in model.joblib.gz.
    found = next((BY_SUFFIX[suffix] for suffix in suffixes if suffix in BY_SUFFIX), None)
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if any(name.endswith("/constants.pkl") for name in archive.namelist()):
            found = TORCHSCRIPT
    if found:
        raise InputError(
            path,
            f"this is {found[0]}, so it is not opened for you",
            f"In wrap.py, let a function `model` return {found[1]}; for a pulse model, inside "
            "attriscope.PulseModel(..., size=72, frames=160) with its own size and frames. Then "
            "give --ckpt wrap.py:model",
        )
