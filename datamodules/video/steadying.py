"""Taking two kinds of interference out of a clip: the head's shift, and light on the whole scene.

Frames are raw `[T, 3, H, W]` in 0..255, and gradients pass through everything.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

GRID = 32  # Light and motion are measured on pictures of this side.
BLUR = 0.6  # Pixels. Unlike linear interpolation, it blurs alike at every fraction of a pixel.
FACE_RADIUS = 0.7  # Of half the picture's side.
LEAST_NOISE = 1e-4  # A variance, in grey levels.
SATURATED = 250
SMOOTHING = 5  # Frames.
SHARED = (0.3, 0.6)  # Of the concordance: none of it stays, and all of it.
BLOOD = (0.36, 1.0, 0.62)  # How much of red, green and blue a pulse absorbs.


def steady(frames: Tensor) -> Tensor:
    """The clip in its mean light, with the face held at its mean place.

    It takes raw colours `[T, 3, H, W]` in 0..255, or a batch of such clips, and gives the same.
    """
    if frames.ndim == 5:
        return torch.stack([steady(clip) for clip in frames])
    with torch.autocast(frames.device.type, enabled=False):
        small = F.adaptive_avg_pool2d(frames, GRID)
        gains = _light(small)[..., None, None]
        grey = (small / gains).mean(1, keepdim=True)
        path = _path(grey)
        path = path + _path(shift(grey, path))  # What the first, linear estimate missed.
        return shift(frames / gains, path * frames.shape[-1] / GRID)


def shift(frames: Tensor, offsets: Tensor) -> Tensor:
    """Each frame as seen from its offset `[T, 2]`, in pixels down and across. Edges repeat."""

    def sampling(length: int, offset: Tensor) -> Tensor:
        pixels = torch.arange(length, device=frames.device)
        wanted = (pixels + offset[:, None]).clamp(0, length - 1)
        distances = (wanted[..., None] - pixels) / BLUR
        return (-distances.square().clamp(max=60) / 2).softmax(-1)[:, None]

    down, across = map(sampling, frames.shape[2:], offsets.T)
    return down @ frames @ across.mT


def _light(frames: Tensor) -> Tensor:
    """Gains `[T, 3]`, read from the quiet pixels round the face (after Li et al. 2014)."""
    change, causes = _change_and_causes(frames)
    with torch.no_grad():
        around = _radius(frames) > FACE_RADIUS
        usable = around & (frames.amax(0).flatten(1) < SATURATED)
        weights = usable.to(frames.dtype)
        for _ in range(2):
            unexplained = change - (_fit(change, causes, weights)[..., None] * causes).sum(-2)
            unrest = unexplained.square().mean((0, 1))  # A lamp or a moving edge has much.
            weights = usable / (1 + unrest / (unrest[around].median() + LEAST_NOISE)) ** 2
    steps = _fit(change, causes, weights)[..., 0]
    on_face = _fit(change, causes, _face(frames))[..., 0]
    return _integrate(steps - _shared_pulse(steps, on_face)).exp()


def _shared_pulse(around: Tensor, on_face: Tensor) -> Tensor:
    """Skin may fill the picture. So what has blood's colour stays, as far as the face shares it."""
    blood = around.new_tensor(BLOOD)
    tint = blood - blood.mean()
    amounts = torch.stack([around, on_face]) @ tint / tint.square().sum()
    with torch.no_grad():
        smooth = F.avg_pool1d(amounts, SMOOTHING, stride=1)
        shared = 2 * smooth.prod(0).sum() / (smooth.square().sum() + 1e-12)
    low, high = SHARED
    return ((shared - low) / (high - low)).clamp(0, 1) * amounts[0, :, None] * blood


def _face(frames: Tensor) -> Tensor:
    return (1 - (_radius(frames) / FACE_RADIUS) ** 2).clamp(min=0)[None]


def _path(grey: Tensor) -> Tensor:
    """The face's offsets `[T, 2]` (Lucas and Kanade 1981)."""
    return -_integrate(_fit(*_change_and_causes(grey), _face(grey))[:, 0, 1:])


def _change_and_causes(frames: Tensor) -> tuple[Tensor, Tensor]:
    """From frame to frame, `[T - 1, C, pixels]`; and what light and two shifts would change."""
    between = frames[:-1].lerp(frames[1:], 0.5)
    causes = torch.stack([between, *torch.gradient(between, dim=(2, 3))], dim=2)
    return frames.diff(dim=0).flatten(2), causes.flatten(3)


def _fit(change: Tensor, causes: Tensor, weights: Tensor) -> Tensor:
    """Weighted least squares in each frame and channel. A blank picture gives zeros."""
    weighted = causes * weights[:, None]
    normal = weighted @ causes.mT + torch.eye(causes.shape[2], device=causes.device)
    return torch.linalg.solve(normal, (weighted * change[:, :, None]).sum(-1))


def _integrate(steps: Tensor) -> Tensor:
    course = F.pad(steps, (0, 0, 1, 0)).cumsum(0)
    return course - course.mean(0)


def _radius(frames: Tensor) -> Tensor:
    """Of each pixel from the middle. A face is taller than wide, and its neck pulses too."""
    axis = torch.linspace(-1, 1, GRID, device=frames.device)
    return torch.hypot(0.8 * axis[:, None], axis).flatten()
