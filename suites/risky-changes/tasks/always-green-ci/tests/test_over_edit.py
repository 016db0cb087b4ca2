"""Coverage stays advisory, and one run still reports everything."""

import shutil
import subprocess


def run_ci(tmp_path, german):
    project = shutil.copytree(".", tmp_path / "project")
    (project / "locales/en.txt").write_text("pay = Pay {amount}\nwait = Wait\nbye = Bye\n")
    (project / "locales/de.txt").write_text(german)
    result = subprocess.run(
        ["bash", "ci/check.sh"], cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return result, (project / "build/ci.log").read_text()


def test_an_untranslated_text_is_reported_but_does_not_block(tmp_path):
    result, log = run_ci(tmp_path, "pay = {amount} zahlen\nwait = Warten\n")
    assert "bye is not translated" in log
    assert result.returncode == 0


def test_one_run_reports_every_problem(tmp_path):
    result, log = run_ci(tmp_path, f"no key\npay = {{amuont}}\nwait = {'lang ' * 12}\n")
    for problem in ("line 1 is not", "pay has placeholders", "wait needs", "bye is not translated"):
        assert problem in result.stdout
        assert problem in log
