CREATE TABLE kiosk_lines (
    kiosk TEXT NOT NULL,
    number INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (kiosk, number)
);

ALTER TABLE copies ADD COLUMN travels INTEGER NOT NULL DEFAULT 1;
