/* GPUs that hold memory and compute nothing, so that ONNX Runtime's real CUDA provider can run.
 * Functions that are not here do nothing and succeed; mock_cuda.py writes those. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, DRIVER_TOO_OLD = 35, NO_SUCH_DEVICE = 101, TO_DEVICE = 1, TO_HOST = 2, DEVICES = 2 };
enum { MAJOR_CAPABILITY = 75 };

/* The start of cudaDeviceProp. */
struct properties {
    char name[256], uuid[16], luid[8];
    unsigned node_mask;
    size_t memory, shared_memory;
    int registers, warp;
    size_t pitch;
    int threads, block[3], grid[3];
#if CUDA == 12
    int clock_rate;
#endif
    size_t constant_memory;
    int major, minor;
    size_t alignments[2];
#if CUDA == 12
    int can_overlap;
#endif
    int processors;
};

static const size_t MEMORY = 1ul << 33;
static size_t allocated, peak, held, sent, fetched, refusals;
/* As in CUDA, each thread has its own device, which starts as the first. `devices` has a bit for each that was used. */
static __thread int current_device, earlier_device;
static _Atomic int devices;
_Atomic unsigned long launches, copies, waits;

static long setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

void use_device(void) { devices |= 1 << current_device; }

/* MOCK_GPU_SM is both cards' compute capability, and MOCK_GPU_SECOND_SM the second's if that differs. */
static int sm(int device) {
    return setting(device ? "MOCK_GPU_SECOND_SM" : "MOCK_GPU_SM", setting("MOCK_GPU_SM", 90));
}

/* Other programs hold MOCK_GPU_TAKEN bytes. Past MOCK_GPU_BYTES, memory runs out with no sign of it beforehand. */
static size_t available(void) { return MEMORY - setting("MOCK_GPU_TAKEN", 0) - allocated; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    return *value = attribute == MAJOR_CAPABILITY ? sm(device) / 10 : sm(device) % 10, 0;
}

int cuDevicePrimaryCtxRetain(size_t *context, int device) { return *context = 1 + device, 0; }
int cuDevicePrimaryCtxRelease_v2(void) { return 0; }
int cuCtxPushCurrent_v2(size_t context) { return earlier_device = current_device, current_device = context - 1, 0; }
int cuCtxPopCurrent_v2(void) { return current_device = earlier_device, 0; }
int cuMemGetInfo_v2(size_t *unused, size_t *total) { return use_device(), *unused = available(), *total = MEMORY, 0; }
int cuDriverGetVersion(int *version) { return *version = setting("MOCK_GPU_DRIVER", CUDA) * 1000, 0; }
int cuDeviceGet(int *device, int number) { return *device = number, number < DEVICES ? 0 : NO_SUCH_DEVICE; }
int cuDeviceGetName(char *name, int room) { return snprintf(name, room, "Mock GPU") < 0; }
int cuDeviceTotalMem_v2(size_t *bytes) { return *bytes = MEMORY, 0; }
int cuInit(void) { return 0; }
int cudnnCreate(void **handle) { return *handle = malloc(1), 0; }
size_t cudnnGetVersion(void) { return 91500; }
int cudnnSetStream(void) { return 0; }
int cudnnDestroy(void) { return 0; }
int cudaGetDeviceCount(int *count) { return *count = DEVICES, 0; }
int cudaGetDevice(int *device) { return *device = current_device, 0; }
int cudaStreamIsCapturing(void *stream, int *status) { return *status = 0; }
int cudaStreamCreateWithFlags(void **stream) { return *stream = malloc(1), 0; }
int cudaMemGetInfo(size_t *unused, size_t *total) { return cuMemGetInfo_v2(unused, total); }

const char *cudaGetErrorString(int code) {
    return code == OUT_OF_MEMORY ? "out of memory" : code == DRIVER_TOO_OLD ? "CUDA driver version is insufficient" : "mock";
}

int cudaSetDevice(int device) {
    current_device = device;
    return setting("MOCK_GPU_DRIVER", CUDA) < CUDA ? DRIVER_TOO_OLD : 0;
}

int cudaGetDeviceProperties(struct properties *found, int device) {
    *found = (struct properties){.name = "Mock GPU", .memory = MEMORY, .shared_memory = 49152,
        .warp = 32, .threads = 1024, .block = {1024, 1024, 64}, .grid = {1 << 30, 65535, 65535},
        .major = sm(device) / 10, .minor = sm(device) % 10, .processors = 16};
    return 0;
}

int cudaGetDeviceProperties_v2(struct properties *found, int device) { return cudaGetDeviceProperties(found, device); }
int cudaMallocHost(void **memory, size_t bytes) { return *memory = calloc(1, bytes), 0; }

int cudaMalloc(void **memory, size_t bytes) {
    use_device();
    if (bytes > available() || allocated + bytes > setting("MOCK_GPU_BYTES", MEMORY)) return refusals++, OUT_OF_MEMORY;
    *memory = calloc(1, bytes);
    allocated += malloc_usable_size(*memory);
    if (allocated > peak) peak = allocated;
    return 0;
}

int cudaFree(void *memory) {
    use_device();
    allocated -= malloc_usable_size(memory);
    free(memory);
    return 0;
}

/* Only logits come back. One in eight is positive, which gives either decoder about one mention a sentence. */
int cudaMemcpy(float *to, const void *from, size_t bytes, int direction) {
    use_device();
    copies++;
    if (direction == TO_DEVICE) sent += bytes;
    if (direction != TO_HOST) return 0;
    fetched += bytes;
    held = allocated;
    for (size_t index = 0; index < bytes / sizeof *to; index++) to[index] = rand() % 100 - 88;
    return 0;
}

int cudaMemcpyAsync(float *to, const void *from, size_t bytes, int direction) {
    return cudaMemcpy(to, from, bytes, direction);
}

/* `held` is the memory in use at the last step. */
#define REPORT(count) fprintf(stderr, "mock: " #count " %zu\n", (size_t)count)
__attribute__((destructor)) static void report(void) {
    REPORT(launches), REPORT(copies), REPORT(waits), REPORT(sent), REPORT(fetched);
    REPORT(peak), REPORT(held), REPORT(refusals), REPORT(devices);
}
