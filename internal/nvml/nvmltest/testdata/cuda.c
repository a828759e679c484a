// A stand-in for libcuda, with as much as measuring bandwidth takes. It includes NVIDIA's header, so
// the compiler holds every signature to the real one. Its one kernel takes the time that the GPU would.
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cuda.h"

enum fault { NONE, CRASH, HANG, SHORT_READ, NO_JIT };

struct card {
	const char *uuid;
	size_t free;
	long long megabytes_per_second;
	enum fault fault;
};

// Defines cards, which ends with a zero.
#include "cards.h"

#define REQUIRE(condition, error) if (!(condition)) return error
#define IN_CONTEXT REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT)

static struct card *card;
static __thread CUcontext current;
static const char *source;
static struct block { size_t bytes; unsigned int word; } blocks[2]; // every word of a block is the same
static int allocated;
static long long busy_until;

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

// Addresses need all 64 bits, as real ones do.
static struct block *at(CUdeviceptr address, size_t bytes) {
	unsigned long long i = (address >> 40) - 1;
	return i < allocated && address << 24 == 0 && bytes <= blocks[i].bytes ? &blocks[i] : NULL;
}

CUresult cuInit(unsigned int flags) {
	REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	for (struct card *c = cards; c->uuid && visible; c++)
		if (strcmp(c->uuid, visible) == 0) card = c;
	REQUIRE(card, CUDA_ERROR_NO_DEVICE);
	if (card->fault == CRASH) abort();
	while (card->fault == HANG) pause();
	return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
	*name = error == CUDA_ERROR_JIT_COMPILER_NOT_FOUND ? "CUDA_ERROR_JIT_COMPILER_NOT_FOUND" : NULL;
	return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
	REQUIRE(card, CUDA_ERROR_NOT_INITIALIZED);
	REQUIRE(ordinal == 0, CUDA_ERROR_INVALID_DEVICE);
	*device = 7;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
	REQUIRE(device == 7, CUDA_ERROR_INVALID_DEVICE);
	switch (attribute) {
	case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 48; break;
	case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = 24 << 20; break;
	default: return CUDA_ERROR_INVALID_VALUE;
	}
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
	REQUIRE(device == 7, CUDA_ERROR_INVALID_DEVICE);
	*context = (CUcontext)card;
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
	REQUIRE(context == (CUcontext)card, CUDA_ERROR_INVALID_CONTEXT);
	current = context;
	return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
	IN_CONTEXT;
	*free = card->free;
	*total = 1ULL << 40;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
	IN_CONTEXT;
	REQUIRE(allocated < 2 && bytes <= card->free, CUDA_ERROR_OUT_OF_MEMORY);
	card->free -= bytes;
	blocks[allocated++].bytes = bytes;
	*address = (CUdeviceptr)allocated << 40;
	return CUDA_SUCCESS;
}

CUresult cuMemsetD32(CUdeviceptr address, unsigned int word, size_t words) {
	IN_CONTEXT;
	struct block *b = at(address, 4 * words);
	REQUIRE(b && b->bytes == 4 * words, CUDA_ERROR_INVALID_VALUE);
	b->word = word;
	return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr address, size_t bytes) {
	IN_CONTEXT;
	struct block *b = at(address, bytes);
	REQUIRE(b, CUDA_ERROR_INVALID_VALUE);
	for (size_t i = 0; i < bytes / 4; i++) ((unsigned int *)to)[i] = b->word;
	return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
	IN_CONTEXT;
	REQUIRE(card->fault != NO_JIT, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
	REQUIRE(strstr(image, ".target sm_"), CUDA_ERROR_INVALID_PTX);
	*module = (CUmodule)(source = strdup(image));
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
	IN_CONTEXT;
	REQUIRE(source && module == (CUmodule)source, CUDA_ERROR_INVALID_HANDLE);
	const char *entry = strstr(source, ".entry ");
	REQUIRE(entry && strncmp(entry + 7, name, strlen(name)) == 0 && entry[7 + strlen(name)] == '(', CUDA_ERROR_NOT_FOUND);
	*function = (CUfunction)&source;
	return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count, CUfunction function, int block, size_t shared) {
	IN_CONTEXT;
	REQUIRE(function == (CUfunction)&source && block > 0 && !shared, CUDA_ERROR_INVALID_VALUE);
	*count = 1536 / block;
	return CUDA_SUCCESS;
}

// The kernel is sum(words, sums, rounds): in a round, each thread adds up 16 words.
CUresult cuLaunchKernel(CUfunction function, unsigned int grid, unsigned int grid_y, unsigned int grid_z, unsigned int block,
		unsigned int block_y, unsigned int block_z, unsigned int shared, CUstream stream, void **parameters, void **extra) {
	IN_CONTEXT;
	REQUIRE(function == (CUfunction)&source && !stream, CUDA_ERROR_INVALID_HANDLE);
	REQUIRE(grid && grid_y == 1 && grid_z == 1 && block && block <= 1024 && block_y == 1 && block_z == 1 && !shared && !extra, CUDA_ERROR_INVALID_VALUE);
	size_t threads = (size_t)grid * block, rounds = *(unsigned int *)parameters[2], bytes = threads * rounds * 64;
	struct block *words = at(*(CUdeviceptr *)parameters[0], bytes), *sums = at(*(CUdeviceptr *)parameters[1], 4 * threads);
	REQUIRE(words && sums && words != sums && rounds, CUDA_ERROR_ILLEGAL_ADDRESS);
	sums->word = words->word * 16 * (rounds - (card->fault == SHORT_READ));
	long long start = now();
	busy_until = (start > busy_until ? start : busy_until) + bytes * 1000 / card->megabytes_per_second;
	return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
	IN_CONTEXT;
	while (now() < busy_until) usleep(100);
	return CUDA_SUCCESS;
}
