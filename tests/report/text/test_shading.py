import pytest

from attriscope.analysis.text.quackie import paper_data_set, published
from attriscope.report.text.shading import panels
from attriscope.xai.samples import TextSample
from attriscope.xai.text.segments import split


def pieces(text, scores, characters, gold=(), unprobed=(), spans=None):
    sample = TextSample("", "", text=text, spans=spans or split(text), gold=gold)
    sample.scores, sample.unprobed = {"gutek": scores}, {"gutek": unprobed}
    (panel,) = panels(sample, ["gutek"], characters)
    return panel.pieces


def test_highlights_never_drift():
    text = "🙂 Good. 很差。好！\nLast."
    spans = [(0, 7), (8, 11), (11, 13), (14, 19)]
    found = pieces(text, [0.2, -0.4, 0, 0], 100, gold=[1], unprobed=[2], spans=spans)
    assert "".join(piece.text for piece in found) == text
    assert [
        (one.text, one.strength, one.gold, one.unprobed) for one in found if one.score is not None
    ] == [
        ("🙂 Good.", 0.5, False, False),
        ("很差。", -1, True, False),
        ("好！", 0, False, True),
        ("Last.", 0, False, False),
    ]


def test_a_long_text_keeps_its_gold_and_strongest_segments_and_says_what_is_missing():
    scores = [0.0] * 1000
    scores[700] = -1
    found = pieces(
        " ".join(f"Number {index} here." for index in range(1000)), scores, 30, gold=[300]
    )
    assert [piece.text.strip() for piece in found] == [
        "[segments not shown: 300]",
        "Number 300 here.",
        "[segments not shown: 399]",
        "Number 700 here.",
        "[segments not shown: 299]",
    ]
    assert [piece.text for piece in pieces("a" * 50, [1], 3)] == [
        "aaa",
        " [characters not shown: 47] ",
    ]


@pytest.mark.parametrize(
    ("source", "method", "kind", "value"),
    [
        ("dev-v2.0", "gutek_10", "Classif", 88.55),
        ("rajpurkar/squad_v2", "lime_100_sum", "QA", 69.90),
        ("new_wiki_v1.0", "integrated_gradients_max", "QA", 86.73),
        ("squadshifts-nyt", "smoothgrad", "Classif", 60.25),
        ("amazon_reviews_v1.0", "random", "QA", 19.17),
        ("squad-train-v2.0", "gutek", "QA", None),
        ("anything", "gutek", "QA", None),
        ("squad-dev-v2.0", "adaptive", "QA", None),
    ],
)
def test_the_papers_value_is_found_by_file_and_method(source, method, kind, value):
    assert published("iou", method, paper_data_set(source), kind) == value
