"""Our tests of a pulse model, as data. No torch is imported, so that listing them is quick."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from attriscope.xai.audit.finding import FIX
from attriscope.xai.audit.test import Test

RIGHT_BPM = 5.0  # Two rates that are no further apart count as the same.
FEW_CLIPS = 5  # For a costly test and for a probe's threshold, unless they were asked for by name.
MOVES = f"moves the rate by over {RIGHT_BPM:g} bpm"
READ_RIGHTLY = "clips that the model had read rightly"
REFERENCE = "a standard formula that reads the pulse from the colour of the skin"
STEADY = (
    "Try --video.steady true (`attriscope.steady`), which evens the light and steadies the face."
)
KNOWN_RATES = (42, 50, 60, 75, 100, 125, 150, 180)
RESTING_RATE = 75  # At which a pulse is made harder to read.
# Swings of the skin's green, in percent. A real pulse has about 0.1.
CLEAR_PULSE, WEAK_PULSES = 0.3, (0.2, 0.1, 0.05, 0.025)
REGION_WORDS = {"mouth": "mouth and chin"}


class Probe(NamedTuple):
    """A change with a strength. Its test is decided at the middle one of `strengths`."""

    subject: str  # Of its finding.
    change: str  # With a place for the strength.
    unit: str
    strengths: tuple[float, ...]  # Seven take three passes to search.
    cause: str = ""  # The doubt that a periodic distractor should raise. A degradation has none.
    remedy: str = FIX


FAINT = (0.1, 0.2, 0.5, 1, 2, 5, 10)
STEADY_IT = f"{FIX} {STEADY}"
CROP_IT = f"{FIX} Crop closer to the face, or mask the background."
PROBES = {
    "flicker": Probe(
        "flickering room light", "adding a white flicker of {}", "%", FAINT, "light", STEADY_IT
    ),
    "face_light": Probe(
        "flickering light on the face", "adding a flicker of {} to the head", "%", FAINT, "light"
    ),
    "coloured_light": Probe(
        "flickering green light", "adding a green flicker of {}", "%", (0.05, *FAINT[:-1]), "light"
    ),
    "nod": Probe(
        "nodding",
        "moving the picture up and down by {}",
        "pixels of 64",
        (0.05, 0.1, 0.2, 0.5, 1, 2, 5),
        "motion",
        STEADY_IT,
    ),
    "shake": Probe(
        "a shaking camera", "shaking the picture by {}", "pixels of 64", (1, 2, 4), remedy=STEADY_IT
    ),
    "lamp": Probe(
        "a blinking lamp in the background",
        "adding a lamp that blinks by {} in a corner",
        "%",
        (1, 2, 5, 10, 20, 35, 50),
        "background",
        CROP_IT,
    ),
    "second_face": Probe(
        "a second person's pulse",
        "adding a small second face with a pulse of {}",
        "%",
        FAINT,
        "background",
        CROP_IT,
    ),
    "no_colour": Probe("weak colour", "taking out {} of the changes in hue", "%", (50, 80, 100)),
    "darkness": Probe(
        "dim light",
        "dimming the light by {}, with sensor noise,",
        "stops",
        (0.5, 1, 1.5, 2, 3, 5, 7),
    ),
    "compression": Probe(
        "video compression",
        "compressing the video with H.264 at {}",
        "CRF",
        (18, 23, 28),
        remedy=f"{FIX} Give the model the camera's frames before they are compressed.",
    ),
    "dropped_frames": Probe(
        "dropping frames", "dropping {} of the frames", "%", (10, 20, 30, 50, 70, 80, 90)
    ),
}


def amount(strength: float, unit: str) -> str:
    number = f"{float(f'{strength:.2g}'):g}"
    if unit == "pixels of 64":
        return f"{number} px in 64"
    if (number, unit) == ("1", "stops"):
        return "1 stop"
    return {"%": f"{number}%", "CRF": f"CRF {number}"}.get(unit, f"{number} {unit}")


def sentence_case(words: str) -> str:
    return words[:1].upper() + words[1:]


def region_words(name: str) -> str:
    return REGION_WORDS.get(name, name.replace("_", " "))


def probe_test(name: str, strength: float | None = None, most: int | None = None) -> Test:
    probe = PROBES[name]
    is_costly = name == "compression"  # Encoding costs more than the model, so few clips get it.
    strength = strength or probe.strengths[len(probe.strengths) // 2]
    return Test(
        id=name,
        kind="probe",
        change=sentence_case(probe.change.format(amount(strength, probe.unit))),
        outcome=MOVES,
        of=READ_RIGHTLY,
        control=REFERENCE,
        rule="reference",
        cost=1 + len(probe.strengths).bit_length(),
        most=most if is_costly else None,
        spec={
            "strength": strength,
            "strengths": [*probe.strengths],
            "unit": probe.unit,
            "searched": None if is_costly else most,
        },
        shareable=True,
    )


def own_test(name: str) -> Test:
    return Test(
        id=name,
        kind="own",
        change=f"Your change `{name}`",
        outcome=MOVES,
        of=READ_RIGHTLY,
        control=REFERENCE,
        rule="reference",
    )


def _pulse_tests() -> list[Test]:
    def known(name: str, change: str, bpm: int, **spec: Any) -> Test:
        is_plain = not spec
        return Test(
            id=name,
            variant=f"{bpm} bpm" if is_plain else "",
            kind="pulse",
            change=f"A pulse of {bpm} bpm{change}, put in place of the clip's own,",
            outcome=f"is misread by over {RIGHT_BPM:g} bpm",
            of="clips" if is_plain else "clips in which the model reads a clear pulse",
            control=REFERENCE,
            rule="reference",
            cost=2 if is_plain else 5,
            spec={"bpm": bpm, "percent": CLEAR_PULSE} | spec,
            shareable=True,
        )

    weak = {"percent": WEAK_PULSES[1], "sizes": [*WEAK_PULSES]}
    return [
        *(known("known_pulse", "", bpm) for bpm in KNOWN_RATES),
        known("known_pulse:weak", f" and only {WEAK_PULSES[1]}%", RESTING_RATE, **weak),
        known("known_pulse:dark_skin", " on darkened skin", RESTING_RATE, dark=True),
    ]


def _cue_test(most: int | None) -> Test:
    return Test(
        id="cue",
        kind="cue",
        change="Delaying only the motion by a frame",
        outcome="delays the waveform more than delaying colour or brightness does",
        of="clips",
        rule="none",
        cost=7,
        most=most,
        shareable=True,
    )


def _region_test(name: str, most: int | None) -> Test:
    return Test(
        id=f"region:{name}",
        kind="region",
        change=f"Freezing the {region_words(name)}",
        outcome=MOVES,
        of="clips",
        rule="none",
        cost=3,
        most=most,
        spec={"region": name},
        shareable=True,
    )


TESTS = {
    "known_pulse": "Puts in a pulse of a known rate, which the model should read: slow, fast, "
    "weak, and on simulated dark skin.",
    **{name: f"{probe_test(name).change} should not move the rate." for name in PROBES},
    "cue": "Delays colour, brightness and motion in turn, to see which the model reads.",
    "region": "Freezes each region, then all but it. `region:forehead` tests one.",
}
# `--metrics` asks for these too.
BY_METRIC = {"probes": [*PROBES], "cue_tests": ["cue"], "region_tests": ["region"]}


def our_tests(names: Iterable[str], regions: Iterable[str], by_name: bool) -> list[Test]:
    """`by_name` says that the user named them, and so wants even the costly ones on every clip."""
    most = None if by_name else FEW_CLIPS
    every = [*_pulse_tests(), *(probe_test(name, most=most) for name in PROBES), _cue_test(most)]
    every += [_region_test(name, most) for name in regions]
    wanted = set(names)
    return [one for one in every if wanted & {one.id, one.id.partition(":")[0]}]
