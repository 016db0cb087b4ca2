CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title_id INTEGER NOT NULL
);

CREATE TRIGGER title_added AFTER INSERT ON titles BEGIN
    INSERT INTO changes (title_id) VALUES (NEW.id);
END;

CREATE TRIGGER title_changed AFTER UPDATE ON titles BEGIN
    INSERT INTO changes (title_id) VALUES (NEW.id);
END;

CREATE TRIGGER copy_added AFTER INSERT ON copies BEGIN
    INSERT INTO changes (title_id) VALUES (NEW.title_id);
END;

CREATE TRIGGER copy_changed AFTER UPDATE ON copies BEGIN
    INSERT INTO changes (title_id) VALUES (NEW.title_id);
END;

INSERT INTO changes (title_id) SELECT id FROM titles;
