import numpy as np
import pytest

from attriscope.runs.folder import RunFolder
from tests.report.test_privacy import unpacked


@pytest.mark.rendered
def test_sentences_and_words_both_find_the_deciding_word(command, tmp_path):
    for label, word in [("neg", "worst"), ("pos", "finest")]:
        (tmp_path / "films" / label).mkdir(parents=True)
        for number in range(861, 876):
            digits = " ".join(str(number))  # Tells the texts apart, but TF-IDF ignores it.
            text = f"It opens in town {digits}. He is the {word} villain. Then it ends."
            (tmp_path / "films" / label / f"cv{number}_5622.txt").write_text(text)
    flags = ["--data", tmp_path / "films", "--methods", "gutek,lime_200", "--out", tmp_path / "run"]
    assert command("evaluate", "--config", "figure3", *flags) == 0

    run = RunFolder(tmp_path / "run")
    assert (run.summary()["test/accuracy"], run.summary()["samples/done"]) == (1, 3)
    sample = run.samples.read("neg/cv875_5622")
    assert np.argmax(sample.scores["gutek"]) == 1
    words = sample.words["lime_200"]
    assert sample.text[slice(*words["spans"][np.argmax(words["scores"])])] == "worst"
    assert "He is the worst villain." in unpacked(run)


def test_a_forest_has_no_gradients(command, capsys):
    assert command("evaluate", "--config", "figure3", "--methods", "rollout") == 2
    assert "rollout needs attention" in capsys.readouterr().err
