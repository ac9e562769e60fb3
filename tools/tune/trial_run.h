/* One of the many runs of a command that `wallprof allocators` makes. It gets our standard input,
 * and its output is discarded. wallprof dies if it is interrupted meanwhile. */
#pragma once

#include "launch/launch.h"
#include "profile/profile.h"

struct trial {
	int status;
	double wall_ns;
	/* Only an unprofiled run has this: the highest RSS of its last tenth, or 0 if RSS was not
	 * seen to fall before that. */
	double final_rss_bytes;
	struct launched program;
};

enum profile_depth {
	PROFILE_TIME,   /* This disturbs the run least. */
	PROFILE_CAUSES, /* This adds call stacks and the observer. */
};

/* Returns the profile, or null. `allocator_path` may be null or empty. */
struct profile *run_profiled(char **command, const char *allocator_path, enum profile_depth depth,
                             struct trial *trial);
/* Runs it without wallprof's library. After `limit_ns` it is killed, with its descendants. */
void run_unprofiled(char **command, char **environment, double limit_ns, struct trial *trial);
/* Returns a new text such as "exit status 3". */
char *status_text(int status);
/* Dies unless the command succeeded. */
void require_success(const struct trial *trial);
