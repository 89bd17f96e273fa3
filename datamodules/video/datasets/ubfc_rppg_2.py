"""UBFC-rPPG 2 (Bobbia et al. 2019): subjectN/vid.avi, with ground_truth.txt."""

import re
from dataclasses import replace
from pathlib import Path

from attriscope.datamodules.pulse.labels import Pulse, read_label
from attriscope.datamodules.video.source import Source, file_named, videos_in
from attriscope.settings.video_data import VideoSettings

SUBJECT = re.compile(r"subject\d+")
NUMBERS = (1, 3, 4, 5, *range(8, 19), 20, *range(22, 28), *range(30, 50))
SUBJECTS = sorted(f"subject{number}" for number in NUMBERS)  # As text, as the protocol sorts them.
TEST_SUBJECTS = frozenset(SUBJECTS[30:])


class UbfcRppg2(Source):
    always_resampled = False

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        if self.label_path is None:
            return None
        # The rows are pulse, rate and time. The rate is wrong for some subjects.
        pulse = read_label(self.label_path, settings.label_column, settings.label_rate, usual=1)
        return replace(pulse, per_frame=True)


def find(folder: Path, files: list[Path]) -> list[Source]:
    label, videos = file_named("ground_truth.txt", files), videos_in(files)
    videos = [video for video in videos if video.stem == "vid"][:1] or videos
    if not SUBJECT.fullmatch(folder.name):
        is_alike = label is not None and len(videos) == 1
        return [Source(folder.name, f"own-{folder.name}", videos[0], label)] if is_alike else []
    lost_label = [file.stem for file in files] == ["vid"] and videos
    if len(videos) > 1 or not (label or lost_label):
        return []
    return [UbfcRppg2(folder.name, folder.name, (*videos, folder / "vid.avi")[0], label)]
