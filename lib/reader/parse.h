/* Splits a line's key=value pairs into typed fields. */
#pragma once

#include "log/vocabulary.h"

/* Types: UNSIGNED, SIGNED, REAL, TEXT (decoded) and RAW (left encoded). */
/* clang-format off */
#define KEYS(X) \
	X(stage, RAW) X(bucket, RAW) X(total_ns, UNSIGNED) X(exclusive_ns, UNSIGNED) \
	X(inclusive_ns, UNSIGNED) X(calls, UNSIGNED) X(mode, TEXT) X(kind, TEXT) \
	X(allocations, UNSIGNED) X(frees, UNSIGNED) X(bytes, UNSIGNED) X(probe_ns, UNSIGNED) \
	X(subtree_probe_ns, UNSIGNED) X(rss_delta_bytes, SIGNED) X(open, UNSIGNED) \
	X(thread, UNSIGNED) X(borrowed, UNSIGNED) X(events, UNSIGNED) X(samples, UNSIGNED) \
	X(raw_ns, UNSIGNED) X(corrected_ns, REAL) X(squares_ns2, REAL) X(cubes_ns3, REAL) \
	X(weight, UNSIGNED) X(calibration_ns, REAL) X(preempted, UNSIGNED) X(op, TEXT) \
	X(class, TEXT) X(hits, UNSIGNED) X(allocator_ns, REAL) X(version, TEXT) X(pid, UNSIGNED) \
	X(ppid, UNSIGNED) X(exe, TEXT) X(host, TEXT) X(build, TEXT) X(allocator, TEXT) \
	X(stacks, TEXT) X(wall_ns, UNSIGNED) X(cpu_ns, UNSIGNED) X(thread_ns, UNSIGNED) \
	X(threads, UNSIGNED) X(cores, UNSIGNED) X(start_ns, UNSIGNED) X(snapshot, UNSIGNED) \
	X(bypassed, UNSIGNED) X(complete, UNSIGNED) X(reason, TEXT) X(tid, UNSIGNED) \
	X(looks, UNSIGNED) X(watched_ns, UNSIGNED) X(ran_ns, UNSIGNED) X(waited_ns, UNSIGNED) \
	X(name, TEXT) X(category, TEXT) X(module, TEXT) X(file, TEXT) X(line, UNSIGNED) \
	X(offset, UNSIGNED) X(path, TEXT) X(function, TEXT) X(max_ns, UNSIGNED) \
	X(histogram, RAW) X(key, SIGNED) X(count, UNSIGNED) X(total, UNSIGNED) X(max, UNSIGNED) \
	X(duration_ns, UNSIGNED) X(limit_ns, UNSIGNED) X(seen, UNSIGNED) X(parent, UNSIGNED) \
	X(stalls, UNSIGNED) X(stall_ns, UNSIGNED) X(label, TEXT) X(dropped, UNSIGNED) \
	X(end_ns, UNSIGNED) X(rss_bytes, UNSIGNED) X(text, TEXT) X(found, UNSIGNED) \
	X(called, UNSIGNED) X(frames, RAW) X(overflow, UNSIGNED) X(up_to_bytes, UNSIGNED) \
	X(period_bytes, UNSIGNED) X(allocations_var, REAL) X(bytes_var, REAL) \
	X(allocator_var, REAL) X(short_lived, REAL) X(short_lived_var, REAL) X(peak_bytes, REAL) \
	X(peak_var, REAL) X(live_bytes, REAL) X(live_var, REAL) X(flat, UNSIGNED) \
	X(blocked_ns, UNSIGNED) X(load_ns, UNSIGNED) X(overlap_ns, REAL) \
	X(contended_ns, UNSIGNED)
/* clang-format on */

#define KEY_ID(name, type) KEY_##name,
enum key { KEY_NONE, KEYS(KEY_ID) KEY_COUNT };

extern const char *const key_names[KEY_COUNT];

struct fields {
	uint8_t present[KEY_COUNT];
	union {
		uint64_t as_unsigned;
		int64_t as_signed;
		double as_real;
		const char *as_text;
	} values[KEY_COUNT];
};

/* An absent key reads as zero or as empty. */
#define HAS(fields, key) ((fields)->present[KEY_##key])
#define UNSIGNED(fields, key) (HAS(fields, key) ? (fields)->values[KEY_##key].as_unsigned : 0)
#define SIGNED(fields, key) (HAS(fields, key) ? (fields)->values[KEY_##key].as_signed : 0)
#define REAL(fields, key) (HAS(fields, key) ? (fields)->values[KEY_##key].as_real : 0)
#define TEXT(fields, key) (HAS(fields, key) ? (fields)->values[KEY_##key].as_text : "")

enum { LINE_PADDING = 16 };

/* Works in place, on text that has LINE_PADDING readable bytes after its end. Returns null, or the
 * pair that is malformed. */
const char *fields_parse(char *text, struct fields *fields);

/* In place. A stray `%` stays as it is. */
void percent_decode(char *text);
/* These return the end of the number, or null if there is none or it is out of range. */
const char *scan_unsigned(const char *text, uint64_t *value);
const char *scan_signed(const char *text, int64_t *value);
const char *scan_real(const char *text, double *value);
