-- The functions of the schema $1 that this role may call, and the types of their arguments.
WITH RECURSIVE home AS (SELECT oid FROM pg_namespace WHERE nspname = $1::text),
functions AS (
    SELECT p.oid, p.*::pg_proc AS proc,
           count(*) OVER (PARTITION BY p.proname) > 1 AS is_overloaded
    FROM pg_proc p JOIN home ON home.oid = p.pronamespace
    WHERE p.prokind = 'f'
      AND p.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
      AND has_schema_privilege(home.oid, 'USAGE') AND has_function_privilege(p.oid, 'EXECUTE')
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype IN ('e', 'i'))
),
inputs AS (
    SELECT f.oid AS function, a.type, nullif(a.name, '') AS name, a.mode,
           row_number() OVER (PARTITION BY f.oid ORDER BY a.n) AS position
    FROM functions f,
         unnest(coalesce((proc).proallargtypes, (proc).proargtypes::oid[]), (proc).proargnames,
                (proc).proargmodes) WITH ORDINALITY a (type, name, mode, n)
    WHERE coalesce(a.mode, 'i') IN ('i', 'b', 'v')
),
used (oid) AS (
    SELECT type FROM inputs
    UNION
    SELECT part FROM used JOIN pg_type t USING (oid),
    LATERAL (SELECT t.typbasetype WHERE t.typtype = 'd'
             UNION ALL SELECT t.typelem WHERE t.typcategory = 'A' AND t.typtype <> 'd'
             UNION ALL SELECT atttypid FROM pg_attribute
                       WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) parts (part)
)
SELECT json_build_object(
    'unguarded_table', (
        SELECT min(oid::regclass::text) FROM pg_class
        WHERE CASE WHEN relrowsecurity THEN NOT row_security_active(oid)
                       AND (has_any_column_privilege(oid, 'SELECT, INSERT, UPDATE')
                            OR has_table_privilege(oid, 'DELETE')) END),
    'functions', (
        SELECT json_agg(json_build_object(
            'name', (proc).proname,
            'sql', format('%I.%I', $1::text, (proc).proname),
            'comment', obj_description(f.oid, 'pg_proc'),
            'is_overloaded', is_overloaded,
            'reads', (proc).provolatile <> 'v',
            'returns', CASE WHEN (proc).prorettype = 'void'::regtype THEN 'nothing'
                            WHEN (proc).proretset THEN 'set' ELSE 'value' END,
            'has_result_type', (SELECT typtype <> 'p' OR typname IN ('void', 'record')
                                FROM pg_type WHERE oid = (proc).prorettype),
            'inputs', (
                SELECT json_agg(json_build_object(
                    'name', coalesce(name, 'arg' || position),
                    'sql_name', quote_ident(name),
                    'type', type::text,
                    'sql_type', format_type(type, -1),
                    'is_variadic', mode = 'v',
                    'has_default', position > (proc).pronargs - (proc).pronargdefaults
                ) ORDER BY position)
                FROM inputs WHERE function = f.oid)
        ) ORDER BY (proc).proname, f.oid::regprocedure::text)
        FROM functions f),
    'types', (
        SELECT json_object_agg(t.oid, json_build_object(
            'name', typname,
            'kind', CASE WHEN typtype = 'd' THEN 'domain' WHEN typtype = 'p' THEN 'pseudo'
                         WHEN typcategory = 'A' THEN 'array' WHEN typtype = 'e' THEN 'enum'
                         WHEN typtype = 'c' THEN 'composite' END,
            'inner', CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END::text,
            'labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder)
                       FROM pg_enum WHERE enumtypid = t.oid),
            'fields', (SELECT json_object_agg(attname, atttypid::text ORDER BY attnum)
                       FROM pg_attribute
                       WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped)
        ) ORDER BY t.oid)
        FROM used JOIN pg_type t USING (oid))
)::text
FROM home
