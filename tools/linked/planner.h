/* The planner: a child of the launcher that answers the requests of one run's hosts for plans. */
#pragma once

#include "linked/plans.h"

struct planner {
	struct plan_options options;
	int listener;
};

/* Opens the socket, which must be there before the program starts. Returns false if it cannot. */
bool planner_listen(struct planner *planner);
/* Answers until `stop_fd` polls as ready. */
void planner_run(int stop_fd, void *planner);
