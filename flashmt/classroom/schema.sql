-- A class hub, format 1. The teacher's role owns every object. Each learner has a role of their own, which is a
-- member of the class's role, {learners}. Times are UTC milliseconds, and days are counted from 0001-01-01.

CREATE SCHEMA flashmt_class;
SET LOCAL search_path = flashmt_class;

CREATE TABLE hub (
    format integer NOT NULL,
    id bigint NOT NULL,
    name text NOT NULL,
    publisher bigint,  -- the id of the collection that published last
    published_change bigint,  -- that collection's last change id at the time
    population text,  -- the population prior of the last fit, as JSON
    fitted bigint  -- the time of the last fit
);

CREATE TABLE member (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    role name NOT NULL UNIQUE
);

CREATE TABLE deck (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    published date NOT NULL,
    exam date
);

-- The published rows, as row versions. `kind` is the table's name. Rows written together share a revision id,
-- `edition`.
CREATE TABLE content (
    kind text,
    id bigint,
    edition text NOT NULL,
    version text NOT NULL,  -- JSON
    PRIMARY KEY (kind, id)
);

-- The currently published cards, with the results of the pooled fit.
CREATE TABLE card (
    id bigint PRIMARY KEY,
    deck_id bigint NOT NULL REFERENCES deck ON DELETE CASCADE,
    note_id bigint NOT NULL,
    position bigint NOT NULL,
    front text NOT NULL,
    back text NOT NULL,
    difficulty double precision,
    spread double precision,  -- the posterior SD of the difficulty
    deck_mean double precision  -- if only one member was tested on the card: the difficulty for that member
);

CREATE TABLE event (
    member_id integer REFERENCES member ON DELETE CASCADE,
    card_id bigint,
    sequence bigint,
    device bigint,
    kind smallint CHECK (kind > 0),
    time bigint NOT NULL,
    zone_offset smallint NOT NULL,
    day integer NOT NULL CHECK (day BETWEEN 1 AND 3652059),
    rating smallint CHECK (rating BETWEEN 0 AND 4),
    duration bigint CHECK (duration >= 0),
    value bigint,
    forecast double precision,
    due integer,
    model bigint,
    PRIMARY KEY (member_id, card_id, sequence, device, kind)
);

-- Member snapshots. A member computes theirs when they upload events, so that a report need not replay them.
CREATE TABLE standing (
    member_id integer PRIMARY KEY REFERENCES member ON DELETE CASCADE,
    synced bigint NOT NULL CHECK (synced BETWEEN 0 AND 2e14),
    basis text NOT NULL,  -- a fingerprint of the snapshot's inputs
    data bytea NOT NULL CHECK (octet_length(data) < 100000000)
);
ALTER TABLE standing ALTER data SET STORAGE EXTERNAL;

-- The exam recall that a member's own plan expects.
CREATE TABLE planned (
    member_id integer REFERENCES member ON DELETE CASCADE,
    deck_id bigint REFERENCES deck ON DELETE CASCADE,
    recall double precision CHECK (recall BETWEEN 0 AND 1),
    PRIMARY KEY (member_id, deck_id)
);

REVOKE ALL ON DATABASE {database} FROM PUBLIC;
GRANT CONNECT ON DATABASE {database} TO {learners};
GRANT USAGE ON SCHEMA flashmt_class TO {learners};
GRANT SELECT ON hub, member, deck, content, card, event, standing, planned TO {learners};
GRANT INSERT ON event, standing, planned TO {learners};
-- Granted by column, since the UPDATE privilege on a whole table also allows locking it.
GRANT UPDATE (synced, basis, data) ON standing TO {learners};
GRANT UPDATE (recall) ON planned TO {learners};

-- The policies do not apply to the owner. A learner sees only their own row of `member`, and none once they are
-- removed, so that a connection which they still have open can read nothing.
ALTER TABLE member ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON member USING (role = session_user);

ALTER TABLE event ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON event USING (member_id = (SELECT id FROM member))
    WITH CHECK (member_id = (SELECT id FROM member) AND card_id IN (SELECT id FROM card));

ALTER TABLE standing ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON standing USING (member_id = (SELECT id FROM member));

ALTER TABLE planned ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON planned USING (member_id = (SELECT id FROM member));
