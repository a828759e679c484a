// The least that a timing tool must do: open the streams, and read each packet with the kernel's stamp on it.
// It parses nothing and keeps nothing, so its CPU time is a floor for every other tool's.
//
//     bare http://127.0.0.1:PORT STREAMS PROMPT_TOKENS OUTPUT_TOKENS
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	bytes_per_token = 4,
	batch = 4096,
	// Sleeping between polls spares it a wake-up for each token. The stamps lose nothing while it is well under a token's gap.
	nap_micros = 5000,
};

int main(int argc, char **argv) {
	if (argc != 5) errx(2, "give a URL, streams, prompt tokens and output tokens");
	int streams = atoi(argv[2]), poller = epoll_create1(0), on = 1, sockets[streams];
	struct sockaddr_in engine = {AF_INET, htons(atoi(strrchr(argv[1], ':') + 1)), {htonl(INADDR_LOOPBACK)}};

	char *body, *request;
	int size = asprintf(&body, "{\"messages\": [{\"content\": \"%0*d\"}], \"max_tokens\": %s}", atoi(argv[3]) * bytes_per_token, 0, argv[4]);
	size = asprintf(&request, "POST /v1/chat/completions HTTP/1.1\r\nHost: engine\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", size, body);

	for (int i = 0; i < streams; i++) {
		int s = sockets[i] = socket(AF_INET, SOCK_STREAM, 0);
		if (connect(s, (struct sockaddr *)&engine, sizeof engine) || setsockopt(s, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on) ||
		    epoll_ctl(poller, EPOLL_CTL_ADD, s, &(struct epoll_event){EPOLLIN, {.fd = s}}))
			err(1, "opening stream %d", i);
	}
	for (int i = 0; i < streams; i++)
		if (write(sockets[i], request, size) != size) err(1, "sending request %d", i);

	for (struct epoll_event ready[batch]; streams > 0; usleep(nap_micros)) {
		int n = epoll_wait(poller, ready, batch, -1);
		for (int i = 0; i < n; i++) {
			char data[4096], stamp[CMSG_SPACE(sizeof(struct timespec))];
			struct msghdr message = {.msg_iov = &(struct iovec){data, sizeof data}, .msg_iovlen = 1, .msg_control = stamp, .msg_controllen = sizeof stamp};
			ssize_t got = recvmsg(ready[i].data.fd, &message, 0);
			if (got < 0) err(1, "reading");
			if (got == 0) close(ready[i].data.fd), streams--;
		}
	}
}
