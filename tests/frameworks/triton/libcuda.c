/* A CUDA driver that runs no kernel, and writes down each launch for triton_recorder.py. */

#include <cuda.h>
#include <elf.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What the tests set. */
int is_recording = 1;
int launch_error;                      /* what a launch returns */
uint64_t refused_pointer;              /* as if it were ordinary memory of the CPU's */
uint64_t mapped_pointer, mapped_to;    /* as if it were pinned, and had another address there */

/* ---- The log ---- */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *log_file;
static char *text;
static size_t length;

/* The lines since the last call. They are valid until the next launch. */
const char *
take_log(void)
{
    if (!log_file)
        return "";
    fclose(log_file);
    log_file = NULL;
    return text;
}

/* ---- Kernels ---- */

enum { MOST_PARAMETERS = 512, SIZED_FORMAT = 4, PARAMETER_INFO = 0x17 };

typedef struct {
    char *name;
    uint64_t digest; /* of its machine code */
    int count, sizes[MOST_PARAMETERS];
} Kernel;

/* A record of a cubin's section .nv.info.KERNEL. Only the sized format has a body. */
typedef struct {
    uint8_t format, attribute;
    uint16_t size;
    uint32_t index;
    uint16_t ordinal, offset;
    uint32_t flags : 18, bytes : 14;
} Info;

static void
read_parameters(Kernel *kernel, const char *at, const char *end)
{
    while (at < end) {
        const Info *info = (const Info *)at;
        if (info->attribute == PARAMETER_INFO) {
            kernel->sizes[info->ordinal] = info->bytes;
            kernel->count++;
        }
        at += 4 + (info->format == SIZED_FORMAT ? info->size : 0);
    }
}

CUresult
cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

CUresult
cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    const char *image = (const char *)module;
    const Elf64_Ehdr *elf = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + elf->e_shoff);
    const char *titles = image + sections[elf->e_shstrndx].sh_offset;
    Kernel *kernel = calloc(1, sizeof *kernel);
    kernel->name = strdup(name);
    for (const Elf64_Shdr *section = sections; section < sections + elf->e_shnum; section++) {
        const char *title = titles + section->sh_name, *start = image + section->sh_offset;
        if (strstr(title, ".nv.info.") == title && !strcmp(title + strlen(".nv.info."), name))
            read_parameters(kernel, start, start + section->sh_size);
        for (size_t i = 0; strstr(title, ".text.") == title && i < section->sh_size; i++)
            kernel->digest = kernel->digest * 1000003 + (uint8_t)start[i];
    }
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

static void
write_launch(const CUlaunchConfig *config, const Kernel *kernel, uint8_t **parameters)
{
    if (!log_file) {
        free(text);
        log_file = open_memstream(&text, &length);
    }
    fprintf(log_file, "%s %016lx grid=%u,%u,%u block=%u,%u,%u shared=%u stream=%lu", kernel->name,
            kernel->digest, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
            config->blockDimY, config->blockDimZ, config->sharedMemBytes,
            (uintptr_t)config->hStream);
    for (const CUlaunchAttribute *a = config->attrs; a < config->attrs + config->numAttrs; a++) {
        fprintf(log_file, " attribute%d=%u", a->id, a->value.clusterDim.x);
        if (a->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            fprintf(log_file, ",%u,%u", a->value.clusterDim.y, a->value.clusterDim.z);
    }
    for (int i = 0; i < kernel->count; i++) {
        fputc(' ', log_file);
        for (int byte = kernel->sizes[i]; byte--;)
            fprintf(log_file, "%02x", parameters[i][byte]);
    }
    fputc('\n', log_file);
}

CUresult
cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)
{
    if (is_recording && !launch_error) {
        pthread_mutex_lock(&lock);
        write_launch(config, (const Kernel *)function, (uint8_t **)parameters);
        pthread_mutex_unlock(&lock);
    }
    return launch_error;
}

/* ---- Memory ---- */

CUresult
cuPointerGetAttribute(void *answer, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    if (pointer == refused_pointer || attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
        return CUDA_ERROR_INVALID_VALUE;
    *(CUdeviceptr *)answer = pointer == mapped_pointer ? mapped_to : pointer;
    return CUDA_SUCCESS;
}

/* A descriptor is opaque, so any bytes will do that depend on what it describes. */
CUresult
cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                       const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                       const cuuint32_t *steps, CUtensorMapInterleave interleave,
                       CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                       CUtensorMapFloatOOBfill fill)
{
    *map = (CUtensorMap){{(uintptr_t)address, type, rank, sizes[0], box[0], swizzle, fill}};
    return CUDA_SUCCESS;
}

/* ---- An H100, on which a new thread has no context until it asks for one ---- */

static __thread CUcontext current_context;

#define ANSWERS(name, parameters, statement) \
    CUresult name parameters                 \
    {                                        \
        statement;                           \
        return CUDA_SUCCESS;                 \
    }

ANSWERS(cuCtxGetCurrent, (CUcontext *context), *context = current_context)
ANSWERS(cuCtxSetCurrent, (CUcontext context), current_context = context)
ANSWERS(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), *context = (CUcontext)1)
ANSWERS(cuCtxGetDevice, (CUdevice *device), *device = 0)
ANSWERS(cuDeviceGet, (CUdevice *device, int ordinal), *device = ordinal)
ANSWERS(cuDriverGetVersion, (int *version), *version = CUDA_VERSION)
ANSWERS(cuDeviceGetAttribute, (int *value, CUdevice_attribute which, CUdevice device),
        *value = 227 * 1024)
ANSWERS(cuFuncGetAttribute, (int *value, CUfunction_attribute which, CUfunction function),
        *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0)
ANSWERS(cuGetErrorString, (CUresult error, const char **words), *words = "the recorder's error")
ANSWERS(cuCtxGetLimit, (size_t *value, CUlimit limit), *value = 0)
ANSWERS(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status), *status = 0)
ANSWERS(cuCtxSetLimit, (CUlimit limit, size_t value), )
ANSWERS(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute which, int value), )
ANSWERS(cuFuncSetCacheConfig, (CUfunction function, CUfunc_cache config), )
ANSWERS(cuModuleUnload, (CUmodule module), )

/* fbtriton's launcher uses these two as well. */
CUresult
cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x,
               unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
               void **parameters, void **extra)
{
    CUlaunchConfig config = {x, y, z, block_x, block_y, block_z, shared, stream};
    return cuLaunchKernelEx(&config, function, parameters, extra);
}

ANSWERS(cuPointerGetAttributes,
        (unsigned count, CUpointer_attribute *which, void **answers, CUdeviceptr pointer),
        while (count--) cuPointerGetAttribute(answers[count], which[count], pointer))
