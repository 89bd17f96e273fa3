"""Which data set published weights were trained on. Nothing here imports torch."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

# Those of rPPG-Toolbox and of RhythmFormer's authors, by the start of `git hash-object FILE`.
PUBLISHED = {
    "BP4D": "b44a4fd2c9 a43ecc42f7 a2e4c7159f 791ba12616 f180366776 2ce3f1502e 75d6eb041b",
    "COHFACE": "92eee8b1f9",
    "MMPD": "72958053fb",
    "PURE": "b80b165d54 22693ce752 9f5894fa5a f6138b65b5 449867e42c a9460beb09 f1b1a363fc "
    "4d3c07ec2f 01165517bf 64a2218d1d",
    "SCAMPS": "f7593c6bc2 ee4bdc9b2e da4206bbe0 69fe0b9811 727af4f92c 3d159407fb",
    "UBFC-rPPG": "59d47d2dea 7f14d32746 f9f0b349ae c0befbda6a f48fc3c821 8355641a06 dac18e2504 "
    "5215c23316 7e53b11f4e 33a519868f 7a2c2461ba 0beb56b9e4 8c9246a2ec",
    "iBVP": "1e623c159f 9d0a0c19e7",
}
SPELLINGS = {
    "UBFC-PHYS": "ubfc[-_]?phys",
    "UBFC-rPPG": "ubfc(?:[-_]?rppg)?",
    "BP4D": "bp4d(?:plus)?(?:bigsmall)?",
    **{name: name for name in ("PURE", "MMPD", "COHFACE", "SCAMPS", "iBVP", "PhysDrive")},
}
FRAME_RATES = {"UBFC-PHYS": 35.0, "BP4D": 25.0, "COHFACE": 20.0}  # The others are at 30.
USUAL_FPS = 30.0


def training_set(weights: Path) -> str:
    """By the file's content, or else by its name. Empty if neither tells."""
    with suppress(OSError), weights.open("rb") as file:
        header = f"blob {weights.stat().st_size}\0".encode()
        found = hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False))
        for name, digests in PUBLISHED.items():
            if found.hexdigest()[:10] in digests.split():
                return name
    return named_set(weights.name) or named_set(weights.resolve().name)


def named_set(name: str) -> str:
    """The first data set in a name. As in PURE_UBFC-rPPG_TSCAN, that is the one for training."""
    places = {
        data_set: found.start()
        for data_set, spelling in SPELLINGS.items()
        if (found := re.search(rf"(?<![a-z]){spelling}(?![a-z])", name, re.IGNORECASE))
    }
    return min(places, key=places.__getitem__, default="")
