-- A database in format 1. Every later release must open it, so this file never changes.
--
-- From 2030-01-01T00:00:00Z, in steps of 5m: 200m and 400Mi; 0m and no memory figure; 8 cores and 100Mi;
-- then an open tally of container "a", half a step long, at 20 cores and 64Mi.
PRAGMA application_id = 1635021934;
PRAGMA user_version = 1;

CREATE TABLE meta (name TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT;
CREATE TABLE history (id INTEGER PRIMARY KEY, namespace TEXT NOT NULL, kind TEXT NOT NULL,
    name TEXT NOT NULL, container TEXT NOT NULL, step_usec INTEGER NOT NULL, window_usec INTEGER NOT NULL,
    rate_window_usec INTEGER NOT NULL, aggregation TEXT NOT NULL, cpu_newest_usec INTEGER NOT NULL,
    memory_newest_usec INTEGER NOT NULL, tallies BLOB NOT NULL) STRICT;
CREATE TABLE chunk (history INTEGER NOT NULL REFERENCES history ON DELETE CASCADE,
    start_usec INTEGER NOT NULL, step_usec INTEGER NOT NULL, points BLOB NOT NULL,
    PRIMARY KEY (history, start_usec, step_usec)) STRICT;
CREATE TABLE state (history INTEGER NOT NULL REFERENCES history ON DELETE CASCADE,
    name TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (history, name)) STRICT;

INSERT INTO meta VALUES ('expiry_clock_usec', 1893457050000000);
INSERT INTO history VALUES (7, 'shop', 'Deployment', 'web', 'app', 300000000, 604800000000, 300000000, 'Max',
    1893457050000000, 1893457050000000,
    X'0009ecc916ba060000a3e111000000008cec01864cdc63af0009ecc916ba060080dadcd216ba060000000000a3e1a141000000c00b5ae6410009ecc916ba060080dadcd216ba060000000000a3e1a1410000000000009041');
INSERT INTO chunk VALUES (7, 1893427200000000, 300000000, X'6001c800ff8044ff61010000ffffff006201a017ff8034ff');

PRAGMA journal_mode = WAL;
