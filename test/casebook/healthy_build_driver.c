/* A build driver holds its graph and forks a few short-lived children, which run a tool at once.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"

#define TARGETS 400000

struct target {
	uint32_t inputs[14];
	uint64_t stamp;
};

static void run_tool(void)
{
	pid_t child = fork();
	require(child >= 0);
	if (child == 0) {
		execlp("true", "true", (char *)NULL);
		_exit(1);
	}
	int status = 0;
	require(waitpid(child, &status, 0) == child && status == 0);
}

static uint64_t fingerprint(const struct target *graph)
{
	uint64_t hash = 0;
	for (int i = 0; i < TARGETS; i++)
		for (int j = 0; j < 14; j++)
			hash = hash * 31 + graph[graph[i].inputs[j]].stamp;
	return hash;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	struct target *graph = malloc(TARGETS * sizeof *graph);
	require(graph != NULL);
	for (uint32_t i = 0; i < TARGETS; i++) {
		graph[i].stamp = i;
		for (uint32_t j = 0; j < 14; j++)
			graph[i].inputs[j] = i / (j + 2);
	}
	for (int step = 0; step < 10; step++) {
		graph[step].stamp = fingerprint(graph);
		work(150000);
		run_tool();
	}
	report();
	free(graph);
}
