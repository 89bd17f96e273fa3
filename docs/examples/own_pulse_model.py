"""Explain a pulse model of your own: one clip, a loader in your own Trainer, and then videos."""

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

import attriscope


class TopLeftGreen(pl.LightningModule):
    """A toy that reads the green channel, more and more towards the top left."""

    def __init__(self) -> None:
        super().__init__()
        fading = torch.exp(-torch.arange(32) / 8)
        self.weights = torch.nn.Parameter(fading[:, None] * fading)

    def forward(self, video: Tensor) -> Tensor:  # [B, T, 3, H, W] to [B, T]
        return (video[:, :, 1] * self.weights).sum((2, 3))

    def predict_step(self, batch: list[Tensor]) -> Tensor:
        return self(batch[0])


torch.manual_seed(0)
labels = torch.sin(2 * torch.pi * 1.2 * torch.arange(160) / 30).expand(6, -1)
clips = torch.randn(6, 160, 3, 32, 32) + 0.1 * labels[:, :, None, None, None]
model = TopLeftGreen()

found = attriscope.explain_video(model, clips[0], methods=["pulse_gradient", "gutek"])
for method, explanation in found.items():
    print(f"{method}: SaCo {explanation.scores['saco']:.2f}")

explainer = attriscope.PulseExplainer("runs/own-model", metrics=["saco", "deletion", "checks"])
trainer = pl.Trainer(devices=1, logger=False, callbacks=[explainer])
trainer.predict(model, DataLoader(TensorDataset(clips, labels), batch_size=2))

# Declared as a PulseModel, it gets our readers too. With no `data`, the faces are rendered.
declared = attriscope.PulseModel(model, size=32, frames=160, preprocess="clip")
run = attriscope.evaluate(declared, methods=["timing_share"], limit=1, out="runs/declared")
print(f"The shares sum to {run.summary['timing_share/total']:.2f}")
