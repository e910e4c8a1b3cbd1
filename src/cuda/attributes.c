// One table gives each attribute its value and its member of cudaDeviceProp. The rows stand in the
// members' order, from which CUDA 12's layout follows: it is 13's with a few more. Every later
// member, and every other attribute, is 0.
#include "cuda/attributes.h"

#include "runtime/device.h"

enum { CUDA_12_PROPERTIES_BYTES = 1032 };

typedef struct cudaDeviceProp Properties;

typedef struct {
    CUdevice_attribute attribute;
    int value;
    size_t size, offset; // of the member; the offset is CUDA 13's, and 0 if that has none
} Row;

#define MEMBER(member, name, value)                                         \
    {                                                                       \
        CU_DEVICE_ATTRIBUTE_##name, value, sizeof((Properties *)0)->member, \
            offsetof(Properties, member)                                    \
    }
#define ONLY_IN_12(name, value)                           \
    {                                                     \
        CU_DEVICE_ATTRIBUTE_##name, value, sizeof(int), 0 \
    }

static const Row rows[] = {
    MEMBER(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK, DEVICE_SHARED_DEFAULT),
    MEMBER(regsPerBlock, MAX_REGISTERS_PER_BLOCK, 65536),
    MEMBER(warpSize, WARP_SIZE, DEVICE_WARP_SIZE),
    MEMBER(memPitch, MAX_PITCH, DEVICE_MAX_PITCH),
    MEMBER(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK, DEVICE_MAX_THREADS),
    MEMBER(maxThreadsDim[0], MAX_BLOCK_DIM_X, DEVICE_MAX_THREADS),
    MEMBER(maxThreadsDim[1], MAX_BLOCK_DIM_Y, DEVICE_MAX_THREADS),
    MEMBER(maxThreadsDim[2], MAX_BLOCK_DIM_Z, DEVICE_MAX_BLOCK_Z),
    MEMBER(maxGridSize[0], MAX_GRID_DIM_X, DEVICE_MAX_GRID_X),
    MEMBER(maxGridSize[1], MAX_GRID_DIM_Y, DEVICE_MAX_GRID_YZ),
    MEMBER(maxGridSize[2], MAX_GRID_DIM_Z, DEVICE_MAX_GRID_YZ),
    ONLY_IN_12(CLOCK_RATE, 1410000),
    MEMBER(totalConstMem, TOTAL_CONSTANT_MEMORY, 65536),
    MEMBER(major, COMPUTE_CAPABILITY_MAJOR, DEVICE_MAJOR),
    MEMBER(minor, COMPUTE_CAPABILITY_MINOR, DEVICE_MINOR),
    MEMBER(textureAlignment, TEXTURE_ALIGNMENT, DEVICE_PITCH_ALIGNMENT),
    MEMBER(texturePitchAlignment, TEXTURE_PITCH_ALIGNMENT, 32),
    ONLY_IN_12(GPU_OVERLAP, 1),
    MEMBER(multiProcessorCount, MULTIPROCESSOR_COUNT, DEVICE_MULTIPROCESSORS),
    ONLY_IN_12(KERNEL_EXEC_TIMEOUT, 0),
    MEMBER(integrated, INTEGRATED, 0),
    MEMBER(canMapHostMemory, CAN_MAP_HOST_MEMORY, 1),
    ONLY_IN_12(COMPUTE_MODE, CU_COMPUTEMODE_DEFAULT),
    MEMBER(maxTexture1D, MAXIMUM_TEXTURE1D_WIDTH, 131072),
    MEMBER(maxTexture1DMipmap, MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH, 32768),
    ONLY_IN_12(MAXIMUM_TEXTURE1D_LINEAR_WIDTH, 268435456),
    MEMBER(maxTexture2D[0], MAXIMUM_TEXTURE2D_WIDTH, 131072),
    MEMBER(maxTexture2D[1], MAXIMUM_TEXTURE2D_HEIGHT, 65536),
    MEMBER(maxTexture2DMipmap[0], MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH, 32768),
    MEMBER(maxTexture2DMipmap[1], MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT, 32768),
    MEMBER(maxTexture2DLinear[0], MAXIMUM_TEXTURE2D_LINEAR_WIDTH, 131072),
    MEMBER(maxTexture2DLinear[1], MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, 65000),
    MEMBER(maxTexture2DLinear[2], MAXIMUM_TEXTURE2D_LINEAR_PITCH, 2097120),
    MEMBER(maxTexture2DGather[0], MAXIMUM_TEXTURE2D_GATHER_WIDTH, 32768),
    MEMBER(maxTexture2DGather[1], MAXIMUM_TEXTURE2D_GATHER_HEIGHT, 32768),
    MEMBER(maxTexture3D[0], MAXIMUM_TEXTURE3D_WIDTH, 16384),
    MEMBER(maxTexture3D[1], MAXIMUM_TEXTURE3D_HEIGHT, 16384),
    MEMBER(maxTexture3D[2], MAXIMUM_TEXTURE3D_DEPTH, 16384),
    MEMBER(maxTexture3DAlt[0], MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE, 8192),
    MEMBER(maxTexture3DAlt[1], MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE, 8192),
    MEMBER(maxTexture3DAlt[2], MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE, 32768),
    MEMBER(maxTextureCubemap, MAXIMUM_TEXTURECUBEMAP_WIDTH, 32768),
    MEMBER(maxTexture1DLayered[0], MAXIMUM_TEXTURE1D_LAYERED_WIDTH, 32768),
    MEMBER(maxTexture1DLayered[1], MAXIMUM_TEXTURE1D_LAYERED_LAYERS, 2048),
    MEMBER(maxTexture2DLayered[0], MAXIMUM_TEXTURE2D_LAYERED_WIDTH, 32768),
    MEMBER(maxTexture2DLayered[1], MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, 32768),
    MEMBER(maxTexture2DLayered[2], MAXIMUM_TEXTURE2D_LAYERED_LAYERS, 2048),
    MEMBER(maxTextureCubemapLayered[0], MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH, 32768),
    MEMBER(maxTextureCubemapLayered[1], MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS, 2046),
    MEMBER(maxSurface1D, MAXIMUM_SURFACE1D_WIDTH, 32768),
    MEMBER(maxSurface2D[0], MAXIMUM_SURFACE2D_WIDTH, 131072),
    MEMBER(maxSurface2D[1], MAXIMUM_SURFACE2D_HEIGHT, 65536),
    MEMBER(maxSurface3D[0], MAXIMUM_SURFACE3D_WIDTH, 16384),
    MEMBER(maxSurface3D[1], MAXIMUM_SURFACE3D_HEIGHT, 16384),
    MEMBER(maxSurface3D[2], MAXIMUM_SURFACE3D_DEPTH, 16384),
    MEMBER(maxSurface1DLayered[0], MAXIMUM_SURFACE1D_LAYERED_WIDTH, 32768),
    MEMBER(maxSurface1DLayered[1], MAXIMUM_SURFACE1D_LAYERED_LAYERS, 2048),
    MEMBER(maxSurface2DLayered[0], MAXIMUM_SURFACE2D_LAYERED_WIDTH, 32768),
    MEMBER(maxSurface2DLayered[1], MAXIMUM_SURFACE2D_LAYERED_HEIGHT, 32768),
    MEMBER(maxSurface2DLayered[2], MAXIMUM_SURFACE2D_LAYERED_LAYERS, 2048),
    MEMBER(maxSurfaceCubemap, MAXIMUM_SURFACECUBEMAP_WIDTH, 32768),
    MEMBER(maxSurfaceCubemapLayered[0], MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH, 32768),
    MEMBER(maxSurfaceCubemapLayered[1], MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS, 2046),
    MEMBER(surfaceAlignment, SURFACE_ALIGNMENT, 512),
    MEMBER(concurrentKernels, CONCURRENT_KERNELS, 1),
    MEMBER(ECCEnabled, ECC_ENABLED, 0),
    MEMBER(pciBusID, PCI_BUS_ID, 0),
    MEMBER(pciDeviceID, PCI_DEVICE_ID, 0),
    MEMBER(pciDomainID, PCI_DOMAIN_ID, 0),
    MEMBER(tccDriver, TCC_DRIVER, 0),
    MEMBER(asyncEngineCount, ASYNC_ENGINE_COUNT, 3),
    MEMBER(unifiedAddressing, UNIFIED_ADDRESSING, 1),
    ONLY_IN_12(MEMORY_CLOCK_RATE, 1215000),
    MEMBER(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH, 5120),
    MEMBER(l2CacheSize, L2_CACHE_SIZE, 40 << 20),
    MEMBER(persistingL2CacheMaxSize, MAX_PERSISTING_L2_CACHE_SIZE, 0),
    MEMBER(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR,
           DEVICE_THREADS_PER_MULTIPROCESSOR),
    MEMBER(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED, 1),
    MEMBER(globalL1CacheSupported, GLOBAL_L1_CACHE_SUPPORTED, 1),
    MEMBER(localL1CacheSupported, LOCAL_L1_CACHE_SUPPORTED, 1),
    MEMBER(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
           DEVICE_SHARED_PER_MULTIPROCESSOR),
    MEMBER(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR, 65536),
    MEMBER(managedMemory, MANAGED_MEMORY, 1),
    MEMBER(isMultiGpuBoard, MULTI_GPU_BOARD, 0),
    MEMBER(multiGpuBoardGroupID, MULTI_GPU_BOARD_GROUP_ID, 0),
    MEMBER(hostNativeAtomicSupported, HOST_NATIVE_ATOMIC_SUPPORTED, 0),
    ONLY_IN_12(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 2),
    MEMBER(pageableMemoryAccess, PAGEABLE_MEMORY_ACCESS, 0),
    MEMBER(concurrentManagedAccess, CONCURRENT_MANAGED_ACCESS, 1),
    MEMBER(computePreemptionSupported, COMPUTE_PREEMPTION_SUPPORTED, 1),
    MEMBER(canUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1),
    MEMBER(cooperativeLaunch, COOPERATIVE_LAUNCH, 1),
    ONLY_IN_12(COOPERATIVE_MULTI_DEVICE_LAUNCH, 0),
    MEMBER(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, DEVICE_SHARED_OPT_IN),
    MEMBER(pageableMemoryAccessUsesHostPageTables, PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 0),
    MEMBER(directManagedMemAccessFromHost, DIRECT_MANAGED_MEM_ACCESS_FROM_HOST, 0),
    MEMBER(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR,
           DEVICE_BLOCKS_PER_MULTIPROCESSOR),
    MEMBER(accessPolicyMaxWindowSize, MAX_ACCESS_POLICY_WINDOW_SIZE, 0),
    MEMBER(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK, DEVICE_SHARED_RESERVED),
    MEMBER(hostRegisterSupported, HOST_REGISTER_SUPPORTED, 1),
    MEMBER(sparseCudaArraySupported, SPARSE_CUDA_ARRAY_SUPPORTED, 0),
    MEMBER(hostRegisterReadOnlySupported, READ_ONLY_HOST_REGISTER_SUPPORTED, 1),
    MEMBER(timelineSemaphoreInteropSupported, TIMELINE_SEMAPHORE_INTEROP_SUPPORTED, 0),
    MEMBER(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED, 1),
};

int attributes_value(CUdevice_attribute attribute)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].attribute == attribute)
            return rows[i].value;
    return 0;
}

void attributes_fill_properties(void *properties, int runtime_major)
{
    size_t next = rows[0].offset;
    size_t bytes = runtime_major == 12 ? CUDA_12_PROPERTIES_BYTES : sizeof(Properties);
    memset((char *)properties + next, 0, bytes - next);
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
        size_t offset = runtime_major == 12 ? ROUND_UP(next, row->size) : row->offset;
        int64_t value = row->value;
        if (offset)
            memcpy((char *)properties + offset, &value, row->size);
        next = offset + row->size;
    }
}
