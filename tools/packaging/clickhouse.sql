-- A table for `wallprof export --format jsonl`, and views over it. docs/fleet.md shows their use.

CREATE TABLE IF NOT EXISTS wallprof (
    record String, host String, exe String, build String, allocator String,
    pid UInt32, start_ns UInt64,
    -- record = 'node': the node's own figures
    path String, kind String, calls UInt64, inclusive_ns UInt64, exclusive_ns UInt64,
    allocations UInt64, frees UInt64, bytes UInt64,
    allocator_ns UInt64, allocator_ns_low UInt64, allocator_ns_high UInt64,
    first_touch_ns Nullable(UInt64),
    -- kind = 'process': the whole process
    wall_ns UInt64, cpu_ns UInt64, thread_ns UInt64, timed UInt8,
    process_allocator_ns UInt64, random_error_ns Float64, systematic_error_ns Float64,
    process_first_touch_ns Nullable(UInt64), working_ns Nullable(UInt64), peak_rss_bytes Nullable(UInt64),
    -- record = 'counter'
    name String, key String, total UInt64, max UInt64
) ENGINE = MergeTree() ORDER BY (build, host, start_ns);

-- Random errors add as squares. The calibration's is common to all processes, so it adds as it is.
CREATE VIEW IF NOT EXISTS wallprof_share AS
SELECT build, host, processes, least(total_ns / threads_ns, 1) AS share,
       least(greatest(total_ns - reach_ns, 0) / threads_ns, 1) AS low,
       least((total_ns + reach_ns) / threads_ns, 1) AS high
FROM (
    SELECT build, host, count() AS processes,
           sum(process_allocator_ns) AS total_ns, sum(thread_ns) AS threads_ns,
           1.96 * sqrt(sum(random_error_ns * random_error_ns) + pow(sum(systematic_error_ns), 2)) AS reach_ns
    FROM wallprof WHERE kind = 'process' AND timed GROUP BY build, host
);

CREATE VIEW IF NOT EXISTS wallprof_nodes AS
SELECT build, path, sum(calls) AS total_calls, sum(allocations) AS total_allocations,
       sum(bytes) AS total_bytes, sum(allocator_ns) AS total_allocator_ns
FROM wallprof WHERE record = 'node' GROUP BY build, path;
