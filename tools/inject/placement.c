#include "inject/placement.h"

#include "profile/profile.h"
#include "record/injection.h"

#define NO_ROOM "its modules have no unused room for wallprof's loader. Start it with the preload"

/* These are in the order of the plan. */
static const char *const stub_functions[PLAN_FUNCTIONS] = {
        "__errno_location", "pthread_create", "pthread_detach", "__register_atfork",

        "dlopen",           "dlsym",          "dlerror",        "strdup"};

/* For setuid(), glibc signals every thread, and holds a lock that pthread_create() needs. */
uint64_t stub_signal_mask(void)
{
	enum { SIGSETXID = 33 };
	return ~(UINT64_C(1) << (SIGSETXID - 1));
}

bool placement_find(struct placement *placement, struct host *host, GError **error)
{
	*placement = (struct placement){.code = host_take_room(host, stub_size, PF_X)};
	placement->mailbox = host_take_room(host, sizeof placement->state, PF_W);
	if (!placement->code || !placement->mailbox)
		return FAIL(error, NO_ROOM);
	const size_t size = stub_size - sizeof placement->plan;
	g_autofree char *code = g_malloc0(size);
	host_read(host, placement->mailbox, &placement->state, sizeof placement->state);
	host_read(host, placement->code, code, size);
	placement->is_in_place = memcmp(code, stub_code, size) == 0;
	/* The host calls a stub's fork handlers for as long as it runs, so they must stay. */
	if (placement->state.has_handlers && !placement->is_in_place)
		return FAIL(error, "another build of wallprof has been attached to it");
	return true;
}

static bool fill_plan(const struct host *host, struct stub_plan *plan)
{
	const uint64_t errno_place = exported_symbol(host->libc, "errno", NULL);
	const uint64_t dlerror_place = exported_symbol(host->libc, "__libc_dlerror_result", NULL);
	plan->dlerror_offset = dlerror_place - errno_place;
	plan->blocked = stub_signal_mask();
	g_strlcpy(plan->symbol, ROUTE_SYMBOL, sizeof plan->symbol);
	for (size_t i = 0; i < PLAN_FUNCTIONS; i++) {
		plan->functions[i] = exported_symbol(host->libc, stub_functions[i], NULL);
		if (!plan->functions[i])
			return false;
	}
	return errno_place && dlerror_place;
}

bool placement_plan(struct placement *placement, struct host *host, const char *path,
                    GError **error)
{
	const size_t size = placement->plan_size = sizeof(struct stub_plan) + strlen(path) + 1;
	struct stub_plan *plan = placement->new_plan = g_malloc0(size);
	plan->mailbox = placement->mailbox;
	g_strlcpy(plan->path, path, size - sizeof *plan);
	if (!fill_plan(host, plan))
		return FAIL(error, "its C library lacks a function that wallprof needs");
	placement->plan = host_take_room(host, size, PF_R);
	return placement->plan || FAIL(error, NO_ROOM);
}

bool placement_write(const struct placement *placement, const struct host *host)
{
	if (!placement->new_plan)
		return true;
	g_autofree char *code = g_memdup2(stub_code, stub_size);
	memcpy(code + stub_size - sizeof placement->plan, &placement->plan, sizeof placement->plan);
	return host_write(host, placement->plan, placement->new_plan, placement->plan_size) &&
	       host_write(host, placement->code, code, stub_size);
}

bool placement_note_routed(const struct placement *placement, const struct host *host, bool on)
{
	const uint32_t word = on;
	return host_write(host, placement->mailbox + offsetof(struct stub_mailbox, may_be_routed),
	                  &word, sizeof word);
}

void placement_deinit(struct placement *placement)
{
	g_free(placement->new_plan);
}
