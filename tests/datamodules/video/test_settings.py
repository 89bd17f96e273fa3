import pytest

from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("size", 0),
        ("frames", 1),
        ("fps", float("nan")),
        ("band", [150, 45]),
        ("band", [45, 1000]),
        ("box", [0, 0, 0, 10]),
        ("box", [1, 2, 3]),
        ("label_rate", -1),
    ],
)
def test_a_bad_value_names_its_flag(name, value):
    with pytest.raises(InputError, match=f"--video.{name}"):
        VideoSettings(**{name: value})
