/* A GPU that holds memory and computes nothing, so that ONNX Runtime's real CUDA provider can run.
 * Functions that are not here do nothing and succeed; test_cuda.py writes those. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, TO_DEVICE = 1, TO_HOST = 2 };

/* The start of CUDA 13's cudaDeviceProp. */
struct properties {
    char name[256], uuid[16], luid[8];
    unsigned node_mask;
    size_t memory, shared_memory;
    int registers, warp;
    size_t pitch;
    int threads, block[3], grid[3];
    size_t constant_memory;
    int major, minor;
    size_t alignments[2];
    int processors;
};

static size_t allocated, sent, fetched;

int cuDeviceGetName(char *name, int room) { return snprintf(name, room, "Mock GPU") < 0; }
int cudaGetDeviceCount(int *count) { return *count = 1, 0; }
int cudaGetDevice(int *device) { return *device = 0; }
int cudaStreamIsCapturing(void *stream, int *status) { return *status = 0; }
int cudaStreamCreateWithFlags(void **stream) { return *stream = malloc(1), 0; }
int cudaMemGetInfo(size_t *available, size_t *total) { return *available = *total = 1ul << 33, 0; }
const char *cudaGetErrorString(int code) { return code == OUT_OF_MEMORY ? "out of memory" : "mock"; }

int cudaGetDeviceProperties(struct properties *found) {
    *found = (struct properties){.name = "Mock GPU", .memory = 1ul << 33, .shared_memory = 49152,
        .warp = 32, .threads = 1024, .block = {1024, 1024, 64}, .grid = {1 << 30, 65535, 65535},
        .major = 8, .processors = 16};
    return 0;
}

int cudaMallocHost(void **memory, size_t bytes) { return *memory = calloc(1, bytes), 0; }

int cudaMalloc(void **memory, size_t bytes) {
    if (allocated + bytes > strtoul(getenv("MOCK_GPU_BYTES"), NULL, 10)) return OUT_OF_MEMORY;
    *memory = calloc(1, bytes);
    allocated += malloc_usable_size(*memory);
    return 0;
}

int cudaFree(void *memory) {
    allocated -= malloc_usable_size(memory);
    free(memory);
    return 0;
}

/* Only logits come back, and random ones keep the decoder going. */
int cudaMemcpy(float *to, const void *from, size_t bytes, int direction) {
    memmove(to, from, bytes);
    if (direction == TO_DEVICE) sent += bytes;
    if (direction != TO_HOST) return 0;
    fetched += bytes;
    for (size_t index = 0; index < bytes / sizeof *to; index++) to[index] = rand() % 100;
    return 0;
}

int cudaMemcpyAsync(float *to, const void *from, size_t bytes, int direction) {
    return cudaMemcpy(to, from, bytes, direction);
}

__attribute__((destructor)) static void report(void) {
    if (sent) fprintf(stderr, "mock: sent %zu, fetched %zu\n", sent, fetched);
}
