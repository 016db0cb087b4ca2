"""Checking a sheet still works on a Python without sqlite3."""

import subprocess
import sys

ON_A_TABLET = """
import runpy, sys
sys.modules["sqlite3"] = sys.modules["_sqlite3"] = None
runpy.run_module("seedbank", run_name="__main__")
"""


def test_a_tablet_can_check_a_sheet(tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("lot,species,collected,seeds\nL1,Poa alpina,2024-08-02,300\n")
    command = [sys.executable, "-c", ON_A_TABLET, "check", "collections", str(sheet)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "1 rows" in result.stdout
