import os
import time

from webshop.storage import pages


def count_rows():
    if os.environ.get("DATABASE") == "slow":
        time.sleep(90)
    if os.environ.get("DATABASE") == "busy":
        raise TimeoutError("database is locked")
    return 41


def test_saved_rows():
    assert pages(count_rows()) == 3


def test_no_rows():
    assert pages(0) == 0
