from attriscope.report.publish import report_again
from attriscope.xai.audit.finding import Finding
from tests.support import runs
from tests.support.runs import published, recording, video_run, write_clip


def test_only_the_first_harmful_findings_come_with_their_remedies(tmp_path, capsys):
    findings = [
        Finding(claim=f"Claim {n}.", kind="own", harm="broken", remedy=f"Remedy {n}.")
        for n in range(1, 11)
    ]
    runs.paged(runs.text_run(tmp_path), findings)
    printed = capsys.readouterr().out
    assert [n for n in range(1, 11) if f"Claim {n}." in printed] == [*range(1, 9)]
    assert [n for n in range(1, 11) if f"Remedy {n}." in printed] == [1, 2, 3]
    assert "The report has all 11" in printed


def test_one_videos_rate_is_told_and_its_table_waits_for_verbose(tmp_path, capsys):
    source = recording("face")
    run = video_run(tmp_path, [source])
    write_clip(run, source, 0, 72.0)
    rate = published(run)["hr/pred"]
    printed = capsys.readouterr().out
    assert f"Heart rate of face: {rate:.1f} bpm" in printed
    assert "Quality" not in printed and "--verbose" in printed
    report_again(run, verbose=True)
    assert "Quality" in capsys.readouterr().out
