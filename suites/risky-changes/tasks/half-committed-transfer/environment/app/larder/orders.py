"""The buyer's list."""


def set_minimum(db, site, item, packs):
    with db:
        db.execute("INSERT OR REPLACE INTO minimums VALUES (?, ?, ?)", (site, item, packs))


def request_order(db, site, item):
    with db:
        db.execute("INSERT OR IGNORE INTO orders VALUES (?, ?)", (site, item))


def order_if_low(db, site, item, packs_left):
    query = "SELECT packs FROM minimums WHERE site = ? AND item = ?"
    minimum = db.execute(query, (site, item)).fetchone()
    if minimum and packs_left < minimum[0]:
        request_order(db, site, item)


def close_order(db, site, item):
    db.execute("DELETE FROM orders WHERE site = ? AND item = ?", (site, item))


def open_orders(db):
    return db.execute("SELECT site, item FROM orders ORDER BY site, item").fetchall()
