CREATE TABLE branches (
    code TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    weekdays TEXT NOT NULL
);

CREATE TABLE closures (
    branch TEXT NOT NULL REFERENCES branches,
    closed_on TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (branch, closed_on)
);

CREATE TABLE patrons (
    id INTEGER PRIMARY KEY,
    card TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    email TEXT,
    category TEXT NOT NULL,
    guardian_id INTEGER REFERENCES patrons,
    valid_until TEXT NOT NULL
);

CREATE TABLE titles (
    id INTEGER PRIMARY KEY,
    isbn TEXT UNIQUE,
    name TEXT NOT NULL,
    author TEXT NOT NULL,
    kind TEXT NOT NULL,
    price INTEGER NOT NULL
);

CREATE TABLE shelves (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    branch TEXT NOT NULL REFERENCES branches,
    code TEXT NOT NULL COLLATE NOCASE UNIQUE
);

CREATE TABLE copies (
    id INTEGER PRIMARY KEY,
    barcode TEXT NOT NULL UNIQUE,
    title_id INTEGER NOT NULL REFERENCES titles,
    home TEXT NOT NULL REFERENCES branches,
    location TEXT NOT NULL REFERENCES branches,
    shelf_id INTEGER REFERENCES shelves ON DELETE SET NULL,
    status TEXT NOT NULL DEFAULT 'shelved'
);

CREATE TABLE loans (
    id INTEGER PRIMARY KEY,
    copy_id INTEGER NOT NULL REFERENCES copies,
    patron_id INTEGER NOT NULL REFERENCES patrons,
    branch TEXT NOT NULL REFERENCES branches,
    out_at TEXT NOT NULL,
    due_on TEXT NOT NULL,
    returned_at TEXT,
    renewals INTEGER NOT NULL DEFAULT 0
);

CREATE UNIQUE INDEX one_open_loan ON loans (copy_id) WHERE returned_at IS NULL;

CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    patron_id INTEGER NOT NULL REFERENCES patrons,
    loan_id INTEGER REFERENCES loans,
    kind TEXT NOT NULL,
    pence INTEGER NOT NULL,
    posted_on TEXT NOT NULL,
    note TEXT NOT NULL DEFAULT ''
);
