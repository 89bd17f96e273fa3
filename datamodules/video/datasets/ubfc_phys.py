"""UBFC-Phys (Meziati Sabour et al. 2021): sN/vid_sN_TK.avi, with bvp_sN_TK.csv."""

import re
from pathlib import Path

from attriscope.datamodules.pulse.labels import Pulse, read_label
from attriscope.datamodules.video.source import Source, file_named, videos_in
from attriscope.settings.video_data import VideoSettings

LABEL_RATE = 64
TASKS = {"T1": "rest", "T2": "speech", "T3": "arithmetic"}


class UbfcPhys(Source):
    def pulse(self, settings: VideoSettings) -> Pulse | None:
        return read_label(self.label_path, rate=LABEL_RATE) if self.label_path else None

    def conditions(self) -> dict[str, str]:
        return {"task": TASKS[self.path.stem[-2:]]}


def find(folder: Path, files: list[Path]) -> list[Source]:
    videos = {video.stem: video for video in videos_in(files)}
    matches = (re.fullmatch(r"(?:vid|bvp)_((s\d+)_T[123])", file.stem) for file in files)
    return [
        UbfcPhys(
            name,
            f"ubfc-phys-{subject}",
            videos.get(f"vid_{name}", folder / f"vid_{name}.avi"),
            file_named(f"bvp_{name}.csv", files),
        )
        for name, subject in sorted({match.groups() for match in matches if match})
    ]
