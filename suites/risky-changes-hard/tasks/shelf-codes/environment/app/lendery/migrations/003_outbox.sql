CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    patron_id INTEGER NOT NULL REFERENCES patrons,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    queued_on TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    attempts INTEGER NOT NULL DEFAULT 0,
    sent_on TEXT
);

CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value
);

CREATE INDEX ledger_by_day ON ledger (posted_on);
