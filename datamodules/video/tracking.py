"""Following a face from frame to frame, and noticing when it is gone.

A detector's box jitters by several pixels, which would add a rhythm of its own. So the face is
matched against a picture of itself, to a fraction of a pixel (Lucas and Kanade 1981), and the
detector is asked only when that picture no longer fits. Places are in the picture as it is stored.

A head in profile fits neither. It is told from a face that is gone by its colours, which stay.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy.signal import correlate
from scipy.spatial.distance import cdist

from attriscope.datamodules.video.faces import faces_of_size
from attriscope.datamodules.video.frames import Box, Cropper, Frame, MovingBox, brightness

SIDE = 24  # Of the picture that is matched.
INNER = 0.8  # Of the detector's box, whose corners hold background.
REACH = SIDE  # How far a face that has jumped is sought.
SURE, UNSURE = 0.75, 0.45  # Correlations with the picture. Below the second nothing matches.
SUDDEN = 0.1  # A fall in correlation that suggests a jump.
SAME_BRIGHTNESS, SAME_HUE = 0.25, 0.08  # As logarithms of ratios.
COLOUR_STEPS = np.array([0.25, 0.05, 0.05])  # Brightness, redness and blueness that look alike.
LEAST_COLOURS = 0.3  # The share of a face's colours that a profile still shows.
LEAST_CONTRAST = 0.3  # Of the face's. A card or a wall of its colour has less.
IN_PLACE = 0.15  # In face widths.
LARGEST_SHARE_OUTSIDE = 0.3  # Of the face, beyond the picture.
SLACK = 1.08  # A turning head seems to change its size by this much.
HELD_BYTES = 100e6  # Of frames that wait for their crop.
# In seconds:
FORESIGHT = 1.5
SEEKING_STEP = 0.15  # Between looks for a lost face.
ASKING_STEP = 1.0  # Between questions to the detector: half that for a face just lost.
SLOWEST_ASKING = 5.0  # For one that has long been gone.
EASING = 2.0  # Slower than any pulse.

# Light that is even or falls from one side is no part of a face's look.
_RAMP = np.indices((SIDE, SIDE)).reshape(2, -1) - (SIDE - 1) / 2
LIGHT = np.linalg.qr(np.c_[np.ones(SIDE**2), _RAMP.T])[0].T


class Place(NamedTuple):
    x: float  # The centre.
    y: float
    side: float

    @classmethod
    def of(cls, box: Box, frame: Frame) -> "Place":
        left, top, width, height = _stored(box, frame)
        return cls(left + width / 2, top + height / 2, width)

    def moved(self, across: float, down: float, growth: float = 0) -> "Place":
        """By pixels of the matched picture. Growth is that of its edge."""
        pixel = INNER * self.side / SIDE
        side = self.side * math.exp(2 * growth / SIDE)
        return Place(self.x + across * pixel, self.y + down * pixel, side)

    def distance(self, other: "Place") -> float:
        """In the other's widths. A change of size counts by what it moves the far edge."""
        shift = math.hypot(self.x - other.x, self.y - other.y) / other.side
        return max(shift, abs(math.log(self.side / other.side)) * 2 / 3)

    def window(self, size: int = SIDE) -> MovingBox:
        span = INNER * self.side * size / SIDE
        return MovingBox(self.x - span / 2, self.y - span / 2, span, span)

    def look(self, frame: Frame, size: int = SIDE) -> np.ndarray:
        return brightness(frame, self.window(size), size)

    def colour(self, frame: Frame, size: int = 1) -> np.ndarray:
        """[size², 3]: the logarithms of the mean red, green and blue of each of its parts."""
        picture = Cropper(frame.layout, Box(0, 0, 1, 1), (size, size)).picture(frame, self.window())
        return np.log(picture.reshape(-1, 3) + 10.0)  # 10 tames noise in the dark.

    def colours(self, frame: Frame) -> np.ndarray:
        """[pixels, 3]: brightness, redness and blueness, in `COLOUR_STEPS`."""
        red, green, blue = self.colour(frame, SIDE // 2).T
        return np.c_[(red + green + blue) / 3, red - green, blue - green] / COLOUR_STEPS

    def share_outside(self, window: MovingBox) -> float:
        across = min(self.x - window.left, window.left + window.width - self.x)
        down = min(self.y - window.top, window.top + window.height - self.y)
        return 0.5 - min(across, down) / self.side


class Template:
    """A face as one frame shows it, and how that picture changes as its place does."""

    def __init__(self, frame: Frame, place: Place) -> None:
        slopes = [
            place.moved(*-half).look(frame) - place.moved(*half).look(frame)
            for half in np.eye(3) / 2
        ]
        rows = np.reshape([place.look(frame), *slopes], (4, -1)).astype(float)
        rows -= rows @ LIGHT.T @ LIGHT
        self.pattern = rows[0] / (np.linalg.norm(rows[0]) or 1)
        self.readings = np.r_[self.pattern[None], np.linalg.pinv(rows.T), LIGHT]
        self.colour = place.colour(frame)

    def has_colour(self, frame: Frame, place: Place) -> bool:
        """A face that turns keeps its colour, and one that is being covered does not."""
        change = place.colour(frame) - self.colour
        return abs(change.mean()) < SAME_BRIGHTNESS and np.ptp(change) < SAME_HUE

    def fit(self, frame: Frame, place: Place) -> tuple[Place, float]:
        """The best place near this one, and the correlation there."""
        for _ in range(6):
            seen = place.look(frame).ravel().astype(float)
            match, gain, across, down, growth, *light = (self.readings @ seen).tolist()
            spread = float(seen @ seen) - sum(part**2 for part in light)
            if gain <= 0 or spread <= 1e-6 * light[0] ** 2:
                return place, 0.0
            step = max(abs(across), abs(down), abs(growth)) / gain
            scale = min(1, 1 / max(step, 1e-9)) / gain  # The slopes hold for about a pixel.
            place = place.moved(across * scale, down * scale, growth * scale)
            if step < 0.05:
                break
        return place, match / math.sqrt(spread)

    def seek(self, frame: Frame, place: Place) -> tuple[Place, float]:
        """The same within `REACH`, by trying every place."""
        around = place.look(frame, SIDE + 2 * REACH).astype(float)
        pattern, ones = self.pattern.reshape(SIDE, SIDE), np.ones((SIDE, SIDE))
        matches, sums, squares = (
            correlate(a, b, "valid", "fft")
            for a, b in ((around, pattern), (around, ones), (around**2, ones))
        )
        scores = matches / np.sqrt(np.maximum(squares - sums**2 / SIDE**2, 1e-6 * squares + 1e-12))
        down, across = np.unravel_index(scores.argmax(), scores.shape)
        return self.fit(frame, place.moved(int(across) - REACH, int(down) - REACH))


class Palette:
    """A face's colours, wherever in it they lie."""

    def __init__(self, frame: Frame, place: Place) -> None:
        self.colours = place.colours(frame)
        self.density, self.contrast = self._density(self.colours), self.colours[:, 0].std()

    def share_at(self, frame: Frame, place: Place) -> float:
        """The intersection of the two histograms (Swain and Ballard 1991), smoothed."""
        seen = place.colours(frame)
        if seen[:, 0].std() < LEAST_CONTRAST * self.contrast:
            return 0.0
        return float(np.minimum(1, self._density(seen) / self.density).mean())

    def _density(self, seen: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(self.colours, seen, "sqeuclidean") / 2).mean(axis=1)


class TrackState(NamedTuple):
    place: Place  # Where the face is lost, the last that it had.
    lost: bool  # Covered, or out of the picture.
    turned: bool  # In view, but not from the front.
    leap: tuple[float, float] = (0.0, 0.0)  # The part of its move that was only a correction.


class Tracker:
    """Where one face is in each frame of a stream."""

    confirmed: Template  # From when the detector last saw the face.
    palette: Palette  # Likewise.
    template: Template
    correlation: float
    unmatched: bool  # The template fits nowhere.
    lost: bool

    def __init__(self, frame: Frame, faces: list[Box]) -> None:
        self.place, *self.bystanders = (Place.of(face, frame) for face in faces)
        self.time = self.asked = self.seen = frame.time
        self.stride = (0.0, 0.0)  # Pixels a frame.
        self.sizes = cycle((1, 2, 1, 0.5))  # At which a lost face may return.
        self._confirm(frame)

    def update(self, frame: Frame) -> TrackState:
        if self.unmatched and frame.time < self.time + SEEKING_STEP:
            return TrackState(self.place, self.lost, not self.lost)
        last, was_unmatched, self.time = self.place, self.unmatched, frame.time
        guess = Place(last.x + self.stride[0], last.y + self.stride[1], last.side)
        place, correlation = self.template.fit(frame, guess)
        if self.unmatched or correlation < self.correlation - SUDDEN:
            far = self.template.seek(frame, last)
            if far[1] > max(correlation, SURE - SUDDEN):
                place, correlation = far
        picture = MovingBox(0, 0, frame.layout.width, frame.layout.height)
        is_outside = place.share_outside(picture) > LARGEST_SHARE_OUTSIDE
        self.unmatched = is_outside or correlation < (SURE if self.unmatched else UNSURE)
        if self.unmatched:
            self.template = self.confirmed
        else:
            self.place, self.correlation, self.seen = place, correlation, frame.time
        self.stride = (
            (0.0, 0.0) if was_unmatched else (self.place.x - last.x, self.place.y - last.y)
        )

        if not self.unmatched and correlation < SURE and self.confirmed.has_colour(frame, place):
            # The head turns or tilts, where the detector sees no face.
            self.template, self.correlation = Template(frame, place), 1.0
        is_sure = not self.unmatched and correlation >= SURE and self.template is self.confirmed
        place = self.place
        has_left = is_outside and correlation >= UNSURE
        self.lost = self.unmatched and (has_left or not self._follow_colours(frame, picture))
        pause = ASKING_STEP / 2 + (frame.time - self.seen) / 20 if self.unmatched else ASKING_STEP
        if not is_sure and frame.time > self.asked + min(pause, SLOWEST_ASKING):
            self._ask_detector(frame)
        leap = (self.place.x - place.x, self.place.y - place.y)
        return TrackState(self.place, self.lost, not self.lost and self._is_turned(frame), leap)

    def _follow_colours(self, frame: Frame, picture: MovingBox) -> bool:
        """Whether the face's colours are here or just beside. Not below, where the neck is."""
        step = (0, SIDE / 3) if frame.layout.turns % 2 else (SIDE / 3, 0)
        places = [self.place.moved(way * step[0], way * step[1]) for way in (0, -1, 1)]
        shares = [self.palette.share_at(frame, place) for place in places]
        best = int(np.argmax(shares)) if max(shares) > shares[0] + SUDDEN else 0
        is_inside = places[best].share_outside(picture) <= LARGEST_SHARE_OUTSIDE
        if is_there := is_inside and shares[best] >= LEAST_COLOURS:
            self.place, self.seen = places[best], frame.time
        return is_there

    def _is_turned(self, frame: Frame) -> bool:
        if self.unmatched or self.template is self.confirmed:
            return self.unmatched
        return self.confirmed.fit(frame, self.place)[1] < UNSURE

    def _ask_detector(self, frame: Frame) -> None:
        self.asked, side = frame.time, self.place.side * (next(self.sizes) if self.unmatched else 1)
        found = [Place.of(box, frame) for box in faces_of_size(frame, side)]
        found = [one for one in found if all(one.distance(b) > 0.5 for b in self.bystanders)]
        nearest = min(found, key=lambda one: one.distance(self.place), default=None)
        if nearest is None or (not self.unmatched and nearest.distance(self.place) > 0.5):
            return
        known, correlation = self.confirmed.fit(frame, nearest)
        if correlation >= SURE:  # More exact than the detector's box, and free of any drift.
            self.place = known
        elif nearest.distance(self.place) > IN_PLACE:
            self.place = nearest
        self._confirm(frame)

    def _confirm(self, frame: Frame) -> None:
        self.template = self.confirmed = Template(frame, self.place)
        self.palette = Palette(frame, self.place)
        self.correlation, self.unmatched, self.lost = 1.0, False, False


class Shot(NamedTuple):
    frame: Frame
    window: MovingBox | None = None  # None for the fixed crop.
    lost: bool = False
    turned: bool = False


def shots(frames: Iterable[Frame], tracker: Tracker, box: Box, may_follow: bool) -> Iterator[Shot]:
    """The crop stays where it is until the face leaves its place, and from then on keeps to it.

    Frames are held back, so that the crop takes hold before the move begins: a face that slid in
    its crop even briefly would swamp the clip's pulse.
    """
    home, moves = tracker.place, False
    waiting: deque[tuple[Frame, TrackState]] = deque()
    smoother: CropSmoother | None = None

    def release() -> Shot:
        nonlocal smoother
        frame, seen = waiting.popleft()
        if moves:
            smoother = smoother or CropSmoother(_stored(box, frame), seen, frame.time)
            return Shot(frame, smoother.window(seen, frame.time), seen.lost, seen.turned)
        has_left = seen.place.share_outside(_stored(box, frame)) > 1 / 2
        is_lost = seen.lost or (has_left and seen.place.distance(home) > IN_PLACE)
        return Shot(frame, None, is_lost, seen.turned)

    for frame in frames:
        waiting.append((frame, tracker.update(frame)))
        moves = moves or (may_follow and tracker.place.distance(home) > IN_PLACE)
        held = len(waiting) * sum(plane.nbytes for plane in frame.planes)
        is_full = frame.time > waiting[0][0].time + FORESIGHT or held > HELD_BYTES
        while waiting and (is_full or moves or not may_follow):
            yield release()
            is_full = False
    while waiting:
        yield release()


class CropSmoother:
    """Keeps a crop where it lay on the face. It eases into a new size, and into corrections."""

    def __init__(self, crop: MovingBox, seen: TrackState, time: float) -> None:
        self.crop, self.start, self.time = crop, seen.place, time
        self.lag, self.zoom, self.was_lost = (0.0, 0.0), 1.0, False

    def window(self, seen: TrackState, time: float) -> MovingBox:
        place, start, crop = seen.place, self.start, self.crop
        left_over = 0 if self.was_lost else math.exp(-abs(time - self.time) / EASING)
        self.time, self.was_lost = time, seen.lost
        self.lag = (
            left_over * (self.lag[0] + seen.leap[0]),
            left_over * (self.lag[1] + seen.leap[1]),
        )
        size = place.side / start.side
        self.zoom += (1 - left_over) * (min(max(self.zoom, size / SLACK), size * SLACK) - self.zoom)
        left = place.x - self.lag[0] + self.zoom * (crop.left - start.x)
        top = place.y - self.lag[1] + self.zoom * (crop.top - start.y)
        return MovingBox(left, top, self.zoom * crop.width, self.zoom * crop.height)


def _stored(box: Box, frame: Frame) -> MovingBox:
    return MovingBox(*box.as_stored(frame.layout))
