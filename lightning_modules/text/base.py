"""Text models as a Trainer takes them."""

from typing import Any

import pytorch_lightning as pl

from attriscope.lightning_modules.text.functions import FunctionModel
from attriscope.lightning_modules.text.model import TextModel


class TextModule(TextModel, pl.LightningModule):
    def predict_step(self, batch: Any, batch_idx: int = 0) -> Any:
        """No work: a callback chooses the texts to score, and would score these again."""
        return batch


class FunctionModule(FunctionModel, TextModule):
    """The Trainer never reaches the user's model, so it neither moves it nor changes its mode."""
