#include "linked/plans.h"

#include "linked/entry_points.h"
#include "linked/move_x86.h"
#include "proc/safe_open.h"
#include "symbols/file_search.h"

#include <fcntl.h>
#include <unistd.h>

#define OBSTRUCT(plan, ...) g_snprintf((plan)->obstacle, sizeof(plan)->obstacle, __VA_ARGS__)

/* One entry point that cannot be routed leaves the plan with none. */
static void plan_entries(Elf *elf, const GArray *functions, const GArray *points, struct plan *plan)
{
	bool has_requests = false;
	EACH_VALUE (const struct entry_point, point, points)
		has_requests |= point->sort != SORT_FREE;
	if (!has_requests)
		OBSTRUCT(plan, "it has no symbols for them, so use a build that is not stripped");
	else if (points->len > PLAN_ENTRIES)
		OBSTRUCT(plan, "it has more than %d entry points", PLAN_ENTRIES);
	for (guint i = 0; i < points->len && !*plan->obstacle; i++) {
		const struct entry_point *point = &g_array_index(points, struct entry_point, i);
		const char *why = move_start(elf, functions, point->function, &plan->entries[i]);
		plan->entries[i].sort = (uint8_t)point->sort;
		if (why)
			OBSTRUCT(plan, "%.56s %s", point->function->name, why);
	}
	plan->entry_count = *plan->obstacle ? 0 : points->len;
}

/* Of two allocators in one file, the first takes the entry points that both would. */
static void drop_planned(GArray *points, GHashTable *planned)
{
	for (guint i = points->len; i--;) {
		const uint64_t address =
		        g_array_index(points, struct entry_point, i).function->address;
		if (!g_hash_table_add(planned, GSIZE_TO_POINTER(address)))
			g_array_remove_index(points, i);
	}
}

static GArray *plans_for(Elf *elf, const struct plan_options *options)
{
	GArray *plans = g_array_new(false, false, sizeof(struct plan));
	g_autoptr(GArray) allocators = linked_allocators_in(elf);
	g_autoptr(GArray) functions = allocators->len ? listed_functions(elf) : NULL;
	g_autoptr(GHashTable) planned = g_hash_table_new(NULL, NULL);
	GElf_Ehdr header;
	EACH_VALUE (const struct linked_allocator, allocator, allocators) {
		struct plan plan = {0};
		g_strlcpy(plan.allocator.name, allocator->name, sizeof plan.allocator.name);
		g_strlcpy(plan.allocator.variable, allocator->variable,
		          sizeof plan.allocator.variable);
		g_strlcpy(plan.way_out, allocator->way_out, sizeof plan.way_out);
		if (options->is_off) {
			OBSTRUCT(&plan, "routing was turned off");
		} else if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64) {
			OBSTRUCT(&plan, "wallprof routes them only on x86-64");
		} else {
			g_autoptr(GArray) points =
			        find_entry_points(allocator, functions, options->named, &plan);
			drop_planned(points, planned);
			plan_entries(elf, functions, points, &plan);
		}
		g_array_append_val(plans, plan);
	}
	return plans;
}

GArray *make_plans(const struct plan_request *request, const struct plan_options *options)
{
	const int fd = open_regular(AT_FDCWD, request->path, O_RDONLY);
	if (fd < 0)
		return NULL;
	g_autofree char *opened = path_of_descriptor(fd);
	const struct file_facts facts = file_facts_of(opened);
	GArray *plans = NULL;
	if (*facts.build && (g_str_equal(facts.build, request->build) ||
	                     g_str_equal(facts.stamp, request->build))) {
		Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
		plans = plans_for(elf, options);
		elf_end(elf);
	}
	close(fd);
	return plans;
}
