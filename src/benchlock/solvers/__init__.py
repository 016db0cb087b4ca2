"""The ways in which the thing under test is driven through a trial."""
