import pytest


@pytest.fixture
def mislabelled(workspace):
    """`sums`, run once under a wrong label for scenario 2, which is now corrected."""
    workspace.doubling()
    workspace.edit("suites/sums/cases.csv", "2,4", "2,5")
    workspace.run("run", "--yes")
    workspace.edit("suites/sums/cases.csv", "2,5", "2,4")
    return workspace
