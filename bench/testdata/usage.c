// Runs a command, and writes to a file the CPU microseconds of all its processes and the kilobytes of the largest.
// Asking the kernel from the benchmark itself would miss every worker that nobody waits for, and
// would give a small tool the benchmark's own peak memory, which Linux carries over an exec.
//
//     usage FILE COMMAND...
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
	if (argc < 3) errx(2, "give a file and a command");
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) || setpgid(0, 0)) err(1, "adopting orphans");
	pid_t command = fork();
	if (command == 0) execvp(argv[2], argv + 2);
	if (command <= 0) err(1, "starting %s", argv[2]);

	int status;
	while (wait(&status) != command) {}
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM); // what it left behind
	while (wait(NULL) > 0) {}

	struct rusage all;
	FILE *file = fopen(argv[1], "w");
	if (!file || getrusage(RUSAGE_CHILDREN, &all)) err(1, "writing %s", argv[1]);
	fprintf(file, "{\"Micros\": %ld, \"PeakKB\": %ld}\n",
	        (all.ru_utime.tv_sec + all.ru_stime.tv_sec) * 1000000 + all.ru_utime.tv_usec + all.ru_stime.tv_usec, all.ru_maxrss);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
