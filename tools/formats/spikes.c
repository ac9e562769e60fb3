#include "formats/spikes.h"

#include "formats/text.h"
#include "log/text.h"
#include "sites/stacks.h"

#include <inttypes.h>
#include <math.h>

/* A step has no kind of its own, and one name may be of several, so its parent's name decides. */
static const char *mark_of(const struct profile *profile, const GArray *steps,
                           const struct log_step *step)
{
	const struct name *name = g_hash_table_lookup(profile->names, step->name);
	const struct name *parent = g_hash_table_lookup(
	        profile->names, g_array_index(steps, struct log_step, step->parent).name);
	EACH (const struct node, node, profile->nodes)
		if (name && node->name == name && node->parent->name == parent)
			return kind_mark(node->kind);
	return name ? kind_mark(name->kind) : NULL;
}

static void add_step(Table *table, const struct profile *profile, const GArray *steps, guint index,
                     int depth)
{
	const struct log_step *step = &g_array_index(steps, struct log_step, index);
	g_autofree char *marked = marked_name(step->name, mark_of(profile, steps, step));
	table_add_format(table, "%*s%s", 2 * depth, "", marked);
	table_add_if(table, step->calls > 1, "%" PRIu64, step->calls);
	table_add_format(table, "%.1f", (double)step->inclusive_ns / NS_PER_US);
	table_add_format(table, "%.1f", (double)step->exclusive_ns / NS_PER_US);
	table_add_format(table, "%" PRIu64, step->allocations);
	table_add_if(table, step->stalls, "%" PRIu64 " (%s)", step->stalls,
	             AS_TIME(step->stall_ns));
	table_add(table, step->label);
	for (guint child = index + 1; child < steps->len; child++)
		if (g_array_index(steps, struct log_step, child).parent == index)
			add_step(table, profile, steps, child, depth + 1);
}

Table *spike_table(const struct profile *profile, const struct spike *spike)
{
	Table *table = table_new(
	        "scope|runs summed>|inclusive µs>|exclusive µs>|allocations>|stalls>|label");
	if (spike->steps->len)
		add_step(table, profile, spike->steps, 0, 0);
	return table;
}

char *spike_title(const struct spike *spike, const char *emphasis, const char *plain)
{
	const struct log_spike *line = &spike->line;
	g_autofree char *name = printable(line->name);
	return g_strdup_printf(
	        "%s%s took %s%s (limit %s), %s into pid %" PRIu64 ", thread %" PRIu64, emphasis,
	        name, AS_TIME(line->duration_ns), plain, AS_TIME(line->limit_ns),
	        AS_TIME(line->start_ns), line->pid, line->thread);
}

struct estimate spike_allocator_time(const struct spike *spike)
{
	const double longest = (double)spike->line.duration_ns;
	const struct estimate time = estimate_of_weighted(spike->line.allocator_ns);
	return (struct estimate){.value = fmin(time.value, longest),
	                         .low = fmin(time.low, longest),
	                         .high = fmin(time.high, longest),
	                         .known = spike->line.is_timed};
}

char *spike_details(const struct spike *spike)
{
	const struct log_spike *line = &spike->line;
	if (!line->at_ns)
		return g_strdup("");
	return g_strdup_printf(
	        "at %s, thread id %" PRIu64 "; allocator time %s, frees %s, page faults %s",
	        time_of_day(line->at_ns).text, line->tid,
	        line->is_timed ? human_estimate(UNIT_NS, spike_allocator_time(spike)).text
	                       : "not measured",
	        AS_COUNT(line->frees.value),
	        line->faults.present ? AS_COUNT(line->faults.value) : "not measured");
}

void print_stall(struct profile *profile, const struct stall *stall, FILE *out)
{
	enum { FRAMES_SHOWN = 12 };
	const struct log_stall *line = &stall->line;
	g_autofree char *operation = printable(line->op);
	fprintf(out, "%s%s took %s%s at %s, pid %" PRIu64 ", thread id %" PRIu64 "\n",
	        style(out, YELLOW), operation, AS_TIME(line->duration_ns), style(out, PLAIN),
	        time_of_day(line->at_ns).text, line->pid, line->tid);
	struct stack *stack = stack_new(profile, stall->stack, NAME_SITES);
	guint shown = 0;
	EACH_VALUE (const struct named_frame, frame, stack->frames) {
		if (shown && (!frame_is_programs(frame) || shown >= FRAMES_SHOWN))
			continue;
		g_autofree char *function = printable(frame->symbol.function),
		                *file = printable(base_name(frame->symbol.file));
		fprintf(out, *file ? "  %s (%s:%" PRIu64 ")\n" : "  %s\n", function, file,
		        frame->symbol.line);
		shown++;
	}
	stack_free(stack);
}
