"""A run's notes, as they may be shared: a fixed sentence for each kind of fallback.

A note may quote a file, so none of its own words go. One that is not listed here is only counted.
"""

from collections import Counter

from attriscope.report.blocks import Cell, Table
from attriscope.runs.folder import Manifest

# By words that the note has, what is shared in its place.
FALLBACKS = {
    # The model.
    "learned from rendered video only": "The demo model learned from rendered video only.",
    "training subjects are unknown": "The model's training subjects are unknown.",
    "The model was trained on": "The model was trained on some of these subjects.",
    "was picked on the test subjects": "The epoch was picked on the test subjects.",
    "methods that need gradients are left out": "The model gives no usable gradients.",
    "expects steadied clips": "The model expects steadied clips, and did not get them.",
    "are read in windows": "Long texts are read in windows.",
    "The pipeline reads only": "The pipeline cuts long texts.",
    "the text's end is cut off": "Long texts are cut to fit the prompt.",
    "gives only its answer": "The model gives only its answer, and no probabilities.",
    "none of the named answers": "Some of the model's replies were none of the named answers.",
    "The model raised an error": "The model raised errors, and those inputs were tried again.",
    "had no usable answer": "The model had no usable answer for some inputs.",
    "Trained against these failed tests": "It was trained against an audit's failed tests.",
    "There is no second opinion": "There is no second opinion, so fair cues count as faults too.",
    # The samples.
    "The video is rendered from": "The video is rendered, and not real.",
    "The texts are the built-in ones": "The texts are the built-in ones.",
    "This is a sample of": "Only a sample of the texts was used.",
    "--budget allows only": "The budget left some clips out.",
    "Left out": "Some of the data was left out.",
    "split was read": "One split of the data was read.",
    "the encoding was taken to be": "A file's encoding was detected, and is no Unicode.",
    "title row(s) above the table": "Titles above the table were left out.",
    "no header was found": "The table has no header.",
    "are taken as unlabelled": "Some labels were taken as missing.",
    "No accuracy is given": "No accuracy is given: the labels do not fit the model's classes.",
    "intervals may be too narrow": "Who is who was not given, so intervals may be too narrow.",
    "No recordings were given": "Each clip counts as a recording.",
    # The video.
    "Skin masks come from the built-in": "Skin masks are the built-in ones, and not BiSeNet's.",
    "LBP cascade found the face": "The LBP cascade found the face, in place of the Haar cascade.",
    "the largest was taken": "Of several faces, the largest was taken.",
    "the crop follows it": "The face moves, and the crop follows it.",
    "before a face was found": "The time before a face was found was left out.",
    "The face is lost in": "Clips in which the face is lost get no rate.",
    "The head turns away": "The head turns away in some clips.",
    "clips get no rate": "Clips that span a pause in the video get no rate.",
    "a still photograph has no pulse": "The picture never changes.",
    "Resampled from": "The video was resampled to the model's frame rate.",
    "as in the paper's protocol": "The video was taken to have the model's frame rate.",
    "and stored at": "The video was read at the rate at which it was filmed.",
    "read end to end": "The video's parts were read end to end.",
    "images are missing and bridged": "Missing images were bridged.",
    "The cache has no timestamps": "A cache was read at its data set's frame rate.",
    # Its label.
    "The label has no times": "The label's rate was inferred from the video's duration.",
    "The label's times were taken as": "The unit of the label's times was inferred.",
    "The label's times were used": "The video took the label's times.",
    "The label holds heart rates": "The label holds heart rates, and no waveform.",
    "label values were bridged": "Missing label values were bridged.",
    "clips have a usable label": "Some clips have no usable label.",
    "The label is flat": "The label is flat, so it gives no rate.",
}
OTHERS = "Other notes, which only the run folder has."


def shareable_notes(manifest: Manifest) -> Table:
    notes = [*manifest.notes, *(one.get("note") for one in manifest.recordings)]
    counts = Counter(
        sentence
        for note in filter(None, notes)
        for sentence in [said for words, said in FALLBACKS.items() if words in note] or [OTHERS]
    )
    listed = [*FALLBACKS.values(), OTHERS]
    rows: list[list[Cell]] = [
        [sentence, counts[sentence]] for sentence in listed if counts[sentence]
    ]
    caption = "The run's fallbacks, and how many of its notes and recordings name each."
    return Table("fallbacks", caption, ["Fallback", "Count"], rows)
