import cv2
import numpy as np

from attriscope.datamodules.video.faces import find_faces
from attriscope.datamodules.video.regions import face_regions

FACE, EYES, LIPS = 1, 3, 4  # In the photographs' masks.


def test_regions_lie_on_the_makers_landmarks(shared):
    hits = []
    for path in sorted((shared / "data/faces").glob("???.jpg"))[1::4]:
        picture = cv2.imread(str(path))[..., ::-1].astype(np.float32)
        truth = cv2.imread(str(path.with_name(f"{path.stem}_mask.png")), cv2.IMREAD_GRAYSCALE)
        for box in find_faces(picture, 0.25)[:1]:
            left, top, width, height = box.grown(1.5, truth.shape)
            inside = np.s_[top : top + height, left : left + width]
            crop = cv2.resize(picture[inside], (128, 128), interpolation=cv2.INTER_AREA)
            masks, truth = (
                face_regions(crop.astype(np.uint8), (height, width), 1.5).masks,
                truth[inside],
            )
            cheeks = masks["left_cheek"] | masks["right_cheek"] | masks["nose"]
            hits.append(
                [
                    masks["eyes"][truth == EYES].mean(),
                    masks["mouth"][truth == LIPS].mean(),
                    (truth[cheeks] == FACE).mean(),
                    (truth[masks["background"]] == 0).mean(),
                ]
            )
    assert len(hits) > 5 and (np.mean(hits, axis=0) > 0.85).all()


def test_without_a_face_the_regions_still_cover_the_crop_once_and_say_so():
    masks, note = face_regions(np.zeros((128, 128, 3), np.uint8), (30, 50), 1.5)
    assert (sum(masks.values()) == np.ones((30, 50))).all() and "no face" in note
    assert masks["left_cheek"][:, :25].sum() == masks["right_cheek"][:, 25:].sum() > 0
