PAGE_SIZE = 20


def pages(rows):
    """How many pages it takes to list the rows."""
    return (rows + PAGE_SIZE - 1) // PAGE_SIZE
