import pytest

from attriscope.errors import InputError
from attriscope.settings.rendering import RenderSettings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("train_clips", 0),
        ("recordings", 10**9),
        ("train_frames", 81),
        ("pulse_strength", [1.0]),
        ("pulse_strength", [2.0, 1.0]),
        ("pulse_strength", [float("nan"), 1.0]),
        ("head_start", 0.5),
        ("compressed_share", 50),
    ],
)
def test_an_impossible_value_is_refused_by_its_flag(name, value):
    with pytest.raises(InputError, match=f"^--render.{name}: "):
        RenderSettings(**{name: value})
