ALTER TABLE copies ADD COLUMN seen_on TEXT;

ALTER TABLE shelves ADD COLUMN public INTEGER NOT NULL DEFAULT 1;

CREATE TRIGGER shelf_changed AFTER UPDATE ON shelves BEGIN
    INSERT INTO changes (title_id) SELECT DISTINCT title_id FROM copies WHERE shelf_id = NEW.id;
END;
