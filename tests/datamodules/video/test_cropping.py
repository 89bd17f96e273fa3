import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.datamodules.video.frames import Box, Cropper, rgb_frame, yuv_to_rgb

PICTURE = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    box=st.builds(Box, *[st.integers(0, 20)] * 2, st.integers(16, 70), st.integers(16, 50)),
    turns=st.integers(0, 3),
)
def test_crops_equal_opencvs_unrounded_area_resize(box, turns):
    frame = rgb_frame(0, np.rot90(PICTURE, -turns))
    cropper = Cropper(frame.layout._replace(turns=turns), box, (12, 16))
    cuts = np.empty((1, *cropper.stored_shape), np.float32)
    cropper.cut(frame, cuts[0])
    part = PICTURE[box.top : box.top + box.height, box.left : box.left + box.width]
    expected = cv2.resize(part.astype(np.float32), (16, 12), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(cropper.to_rgb(cuts)[0].transpose(1, 2, 0), expected, atol=1e-2)


def test_a_box_grows_about_its_centre_and_stays_in_the_picture():
    assert Box(40, 40, 20, 20).grown(1.5, (100, 100)) == (35, 35, 30, 30)
    assert Box(0, 80, 20, 20).grown(1.5, (100, 100)) == (0, 70, 30, 30)
    assert Box(5, 5, 80, 80).grown(1.5, (100, 200)) == (0, 0, 120, 100)


def test_the_red_of_bt709():
    red = yuv_to_rgb(0.2126, 0.0722, full_range=False, bits=8) @ [63, 102, 240, 1]
    assert red == pytest.approx([255, 0, 0], abs=1)
