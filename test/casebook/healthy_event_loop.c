/* A server reads requests from its clients into buffers that it keeps, and clients come and go.
 *
 * batch: first
 * cause: none
 */
#include "plumbing.h"

#include <sys/socket.h>

enum { CLIENTS = 200, BUFFER = 32768, REQUEST = 2000 };

struct client {
	int ends[2];
	char buffer[BUFFER];
};

static struct client *connect_client(void)
{
	struct client *client = calloc(1, sizeof *client);
	require(client && socketpair(AF_UNIX, SOCK_DGRAM, 0, client->ends) == 0);
	return client;
}

static void disconnect(struct client *client)
{
	close(client->ends[0]);
	close(client->ends[1]);
	free(client);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	static char request[REQUEST];
	struct client *clients[CLIENTS];
	for (int i = 0; i < CLIENTS; i++)
		clients[i] = connect_client();
	for (int i = 0; i < 60000; i++) {
		struct client **client = &clients[i * 7 % CLIENTS];
		require(write((*client)->ends[0], request, REQUEST) == REQUEST);
		require(read((*client)->ends[1], (*client)->buffer, BUFFER) == REQUEST);
		work(12);
		if (i % 53 == 0) {
			disconnect(*client);
			*client = connect_client();
		}
	}
	report();
	for (int i = 0; i < CLIENTS; i++)
		disconnect(clients[i]);
}
