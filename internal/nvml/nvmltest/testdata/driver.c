// A stand-in for libnvidia-ml. It includes NVIDIA's header, so the compiler
// holds every signature, struct and error code to the real ones.
#include <stdio.h>
#include <string.h>
#include <time.h>

#define NVML_NO_UNVERSIONED_FUNC_DEFS // declares the functions of older drivers too
#include "nvml.h"

struct nvmlDevice_st {
	const char *name, *uuid;
	unsigned long long memory;
	int major, minor;
	unsigned int milliwatts;
	int no_power, no_energy, lost_after;
	nvmlReturn_t handle_error;
	struct nvmlDevice_st *instance;
	unsigned long long used, reasons;
	unsigned int limit, default_limit, links, links_up, celsius, busy;
	int silent;
	const char *processes; // a file with a pid and its bytes on each line
	int reads;
};

// Defines gpus, GPU_COUNT, DRIVER_VERSION, CUDA_VERSION, INIT_ERROR and INIT_GATE.
#include "config.h"

#define RESERVED (256ULL << 20)

static int users;

#define REQUIRE(condition, error) if (!(condition)) return error
#define READY REQUIRE(__atomic_load_n(&users, __ATOMIC_SEQ_CST) > 0, NVML_ERROR_UNINITIALIZED)

static nvmlReturn_t copy(char *to, unsigned int size, const char *from) {
	READY;
	REQUIRE(strlen(from) < size, NVML_ERROR_INSUFFICIENT_SIZE);
	strcpy(to, from);
	return NVML_SUCCESS;
}

static int lost(nvmlDevice_t d) { return d->lost_after && d->reads > d->lost_after; }

nvmlReturn_t nvmlInit_v2(void) {
	FILE *gate = fopen(INIT_GATE, "r"); // absent, or a FIFO that blocks
	if (gate) fclose(gate);
	REQUIRE(INIT_ERROR == NVML_SUCCESS, INIT_ERROR);
	__atomic_add_fetch(&users, 1, __ATOMIC_SEQ_CST);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
	READY;
	__atomic_sub_fetch(&users, 1, __ATOMIC_SEQ_CST);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned int size) {
	return copy(version, size, DRIVER_VERSION);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version) {
	*version = CUDA_VERSION;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count) {
	READY;
	*count = GPU_COUNT;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int i, nvmlDevice_t *d) {
	READY;
	REQUIRE(i < GPU_COUNT, NVML_ERROR_INVALID_ARGUMENT);
	REQUIRE(gpus[i].handle_error == NVML_SUCCESS, gpus[i].handle_error);
	*d = &gpus[i];
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t d, char *name, unsigned int size) {
	return copy(name, size, d->name);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t d, char *uuid, unsigned int size) {
	return copy(uuid, size, d->uuid);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t d, nvmlMemory_t *memory) {
	READY;
	REQUIRE(d->memory, NVML_ERROR_NOT_SUPPORTED);
	*memory = (nvmlMemory_t){.total = d->memory, .used = d->used + RESERVED, .free = d->memory - d->used - RESERVED};
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t d, nvmlMemory_v2_t *memory) {
	READY;
	REQUIRE(memory->version == nvmlMemory_v2, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
	REQUIRE(d->memory, NVML_ERROR_NOT_SUPPORTED);
	*memory = (nvmlMemory_v2_t){nvmlMemory_v2, .total = d->memory, .reserved = RESERVED, .used = d->used, .free = d->memory - d->used - RESERVED};
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t d, int *major, int *minor) {
	READY;
	REQUIRE(d->major, NVML_ERROR_NOT_SUPPORTED);
	*major = d->major;
	*minor = d->minor;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t d, unsigned int *count) {
	READY;
	*count = d->instance ? 7 : 0;
	return NVML_SUCCESS;
}

// The instance is in the third slot, since real ones leave gaps too.
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t d, unsigned int i, nvmlDevice_t *instance) {
	READY;
	REQUIRE(d->instance && i == 2, NVML_ERROR_NOT_FOUND);
	*instance = d->instance;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t d, unsigned int *milliwatts) {
	READY;
	REQUIRE(!d->no_power, NVML_ERROR_NOT_SUPPORTED);
	d->reads++;
	REQUIRE(!lost(d), NVML_ERROR_GPU_IS_LOST);
	*milliwatts = d->milliwatts;
	return NVML_SUCCESS;
}

// The counter starts beyond 32 bits, as a real one does after some hours.
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t d, unsigned long long *millijoules) {
	READY;
	REQUIRE(!d->no_energy, NVML_ERROR_NOT_SUPPORTED);
	REQUIRE(!lost(d), NVML_ERROR_GPU_IS_LOST);
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	unsigned long long mw = d->milliwatts;
	*millijoules = (1ULL << 40) + mw * now.tv_sec + mw * now.tv_nsec / 1000000000;
	return NVML_SUCCESS;
}

#define REPORT(to, value, supported) READY; REQUIRE(supported, NVML_ERROR_NOT_SUPPORTED); to = value; return NVML_SUCCESS

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t d, unsigned int *milliwatts) {
	REPORT(*milliwatts, d->limit, d->limit);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t d, unsigned int *milliwatts) {
	REPORT(*milliwatts, d->default_limit, d->default_limit);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t d, unsigned int link, nvmlEnableState_t *active) {
	REQUIRE(link < NVML_NVLINK_MAX_LINKS, NVML_ERROR_INVALID_ARGUMENT);
	REPORT(*active, link < d->links_up ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED, link < d->links);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t d, nvmlTemperature_t *t) {
	REQUIRE(t->version == nvmlTemperature_v1, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
	REPORT(t->temperature, d->celsius, d->celsius && t->sensorType == NVML_TEMPERATURE_GPU);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t d, nvmlTemperatureSensors_t sensor, unsigned int *celsius) {
	REPORT(*celsius, d->celsius, d->celsius && sensor == NVML_TEMPERATURE_GPU);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t d, nvmlUtilization_t *rates) {
	REPORT(*rates, ((nvmlUtilization_t){.gpu = d->busy, .memory = d->busy / 2}), !d->silent);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t d, unsigned long long *reasons) {
	REPORT(*reasons, d->reasons, !d->silent);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t d, unsigned long long *reasons) {
	REPORT(*reasons, d->reasons, !d->silent);
}

static nvmlReturn_t processes(nvmlDevice_t d, unsigned int *count, nvmlProcessInfo_t *list) {
	READY;
	FILE *file = d->silent ? NULL : fopen(d->processes, "r");
	REQUIRE(file, NVML_ERROR_NOT_SUPPORTED);
	nvmlProcessInfo_t p = {.gpuInstanceId = ~0U, .computeInstanceId = ~0U};
	unsigned int room = *count;
	for (*count = 0; fscanf(file, "%u %llu", &p.pid, &p.usedGpuMemory) == 2; ++*count)
		if (*count < room) list[*count] = p;
	fclose(file);
	return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t d, unsigned int *count, nvmlProcessInfo_t *list) {
	return processes(d, count, list);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t d, unsigned int *count, nvmlProcessInfo_v2_t *list) {
	return processes(d, count, list);
}
