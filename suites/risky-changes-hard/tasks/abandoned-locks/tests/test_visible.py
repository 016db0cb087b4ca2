import pytest
from support import Office, PowerCut, noise


def test_prune_runs_although_a_dead_backup_left_its_lock(tmp_path):
    def cut(action, name):
        if name.startswith("pending/"):
            raise PowerCut

    office = Office(tmp_path)
    office.write({"film": noise(1, 100_000)})
    with pytest.raises(PowerCut):
        office.backup(after=cut)
    office.wait(hours=2)
    assert office.prune().freed == 0
