"""UBFC-rPPG 1 (Bobbia et al. 2019): a folder with one video and gtdump.xmp."""

from pathlib import Path

from attriscope.datamodules.pulse.labels import Pulse, read_label
from attriscope.datamodules.video.source import Source, file_named, videos_in
from attriscope.settings.video_data import VideoSettings


class UbfcRppg1(Source):
    def pulse(self, settings: VideoSettings) -> Pulse | None:
        assert self.label_path is not None
        return read_label(self.label_path, usual=4)  # After milliseconds, rate and SpO2.


def find(folder: Path, files: list[Path]) -> list[Source]:
    label, videos = file_named("gtdump.xmp", files), videos_in(files)
    if label is None or len(videos) > 1:
        return []
    return [UbfcRppg1(folder.name, f"ubfc1-{folder.name}", (*videos, folder / "vid.avi")[0], label)]
