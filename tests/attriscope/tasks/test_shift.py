import csv
import json

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from attriscope.runs.folder import RunFolder
from attriscope.xai.text.shift import distances
from tests.support.text_models import tiny_encoder


class DummyForest(DummyClassifier):
    max_depth = 0


@pytest.mark.rendered
def test_two_encoders_on_two_domains(command, tmp_path, monkeypatch):
    monkeypatch.setattr(distances, "DEPTHS", (2,))
    monkeypatch.setattr(distances, "TSNE_ITERATIONS", 250)
    texts = [f"The old bridge {n} was built by people. It is long (very long)." for n in range(11)]
    (tmp_path / "data").mkdir()
    odd = [texts[0], "One sentence only.", "The river is long. " * 40]
    (tmp_path / "data/reddit.json").write_text(json.dumps(texts + odd))
    (tmp_path / "data/few.json").write_text(json.dumps(texts[:2]))
    first, second = (tiny_encoder(tmp_path / n, seed=len(n)) for n in ("small", "roberta-base"))
    flags = ["--ckpt", first, "--shift.encoders", json.dumps([second]), "--out", tmp_path / "run"]
    assert command("evaluate", "--config", "shift", "--data", tmp_path / "data", *flags) == 0

    run = RunFolder(tmp_path / "run")
    summary = run.summary()
    assert (summary["shift/texts"], summary["samples/skipped"]) == (11, 1)
    assert summary["search_space/reddit/texts"] == 13
    done = [one for one in run.samples if one.source == "reddit" and not one.skipped]
    arrays = [run.samples.arrays(one.id) for one in done]
    moved = np.mean([np.linalg.norm(one["0_sentence"] - one["0_original"]) for one in arrays])
    assert 0 < summary["sentence/wasserstein"] <= moved + 1e-6
    assert summary["rejoined/wasserstein"] == 0  # BERT's tokens do not see these spaces move.
    assert summary["rejoined/forest_paired"] == 0.5

    with (run.path / "tables/forest.csv").open(encoding="utf-8-sig") as file:
        paper = {(row["Encoder"], row["Removed"]): row["Paper"] for row in csv.DictReader(file)}
    assert len(paper) == 10
    assert float(paper["roberta-base", "five words, as published"]) == pytest.approx(0.86)
    assert paper["small", "five words, as published"] == paper["roberta-base", "five words"] == ""
    assert {"shift_tsne.png", "shift_forest.png"} <= {p.name for p in run.path.glob("figures/*")}
    assert "embedded from few" in run.report_path.read_text(encoding="utf-8")


def test_a_run_stopped_among_its_forests_fits_only_the_rest(command, tmp_path, monkeypatch, capsys):
    fitted = []

    def best_forest(embeddings, is_altered, seed):
        fitted.append(seed)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return DummyForest().fit(embeddings, is_altered)

    monkeypatch.setattr(distances, "best_forest", best_forest)
    texts = [f"The river {'is long and ' * n}old. It was built by people." for n in range(11)]
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    flags = ["evaluate", "--config", "shift", "--ckpt", tiny_encoder(tmp_path / "encoder")]
    flags += ["--data", tmp_path / "texts.json", "--out", tmp_path / "run", "--shift.removals"]
    assert command(*flags, "[few_words,published_words]") == 130
    assert command(*flags, "[few_words,published_words]") == 0
    assert len(fitted) == 2 * 2 + 1  # Removals by splits, and the one that was stopped.
    summary = RunFolder(tmp_path / "run").summary()
    assert summary["published_words/forest_paired"] == 0.5
    assert not {"sentence/forest_paired", "sentence/wasserstein"} & summary.keys()

    assert command(*flags, "[few_words]") == 2
    assert "other removals" in capsys.readouterr().err


def test_too_few_texts_are_refused(command, tmp_path, capsys):
    flags = ["--ckpt", tiny_encoder(tmp_path / "encoder"), "--limit", 2, "--out", tmp_path / "run"]
    assert command("evaluate", "--config", "shift", *flags) == 2
    assert "10 are needed" in capsys.readouterr().err
