-- The connections that our role may have, the engine processes that are running, and whether there
-- is a share.
SELECT least(current_setting('max_connections')::bigint
                 - current_setting('superuser_reserved_connections')::bigint,
             (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user),
             (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())),
       (SELECT count(*) FROM nodes WHERE lease_until > now()),
       EXISTS (SELECT FROM shares)
