CREATE TABLE holds (
    id INTEGER PRIMARY KEY,
    title_id INTEGER NOT NULL REFERENCES titles,
    patron_id INTEGER NOT NULL REFERENCES patrons,
    pickup TEXT NOT NULL REFERENCES branches,
    placed_at TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    copy_id INTEGER REFERENCES copies,
    kept_until TEXT
);

CREATE INDEX holds_by_title ON holds (title_id, state);

ALTER TABLE copies ADD COLUMN bound_for TEXT REFERENCES branches;
