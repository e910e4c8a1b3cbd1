// Fetches from textures and surfaces of many configurations. Each line of the output is a name, the
// absolute error that is allowed, and the values. textures.txt holds what a GPU printed.
#include <cuda_fp16.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define MUST(call)                                                  \
    if (cudaError_t error = (call)) {                               \
        printf("line %d: %s\n", __LINE__, cudaGetErrorName(error)); \
        exit(1);                                                    \
    }

enum { FETCHES = 24, LEVELS = 4 };
// Filter weights have 8 bits, and the values that are filtered lie less than 1 apart.
const double STEP = 1.0 / 256;

// clang-format off
enum Form {
    LINEAR, PITCHED, D1, D2, D3, A1D, A2D, CUBE, ACUBE, LOD, LOD1, LOD3, LODCUBE, GRAD, BASE,
    GATHER0, GATHER1, GATHER2, GATHER3, OFFSET, WHOLE, HALVES, QUERY,
};
// clang-format on

struct Format {
    const char *name;
    cudaChannelFormatKind kind;
    int bits;
};
const Format U8 = {"u8", cudaChannelFormatKindUnsigned, 8};
const Format S8 = {"s8", cudaChannelFormatKindSigned, 8};
const Format U16 = {"u16", cudaChannelFormatKindUnsigned, 16};
const Format S16 = {"s16", cudaChannelFormatKindSigned, 16};
const Format U32 = {"u32", cudaChannelFormatKindUnsigned, 32};
const Format S32 = {"s32", cudaChannelFormatKindSigned, 32};
const Format F16 = {"f16", cudaChannelFormatKindFloat, 16};
const Format F32 = {"f32", cudaChannelFormatKindFloat, 32};

struct Setup {
    Form form;
    Format format = F32;
    int channels = 1, shown = 1, fetches = FETCHES;
    int address = cudaAddressModeClamp;
    bool is_normalized = false, is_linear = false, scales = false, blends_levels = false;
    bool is_odd = false; // its sizes are no powers of two
    float bias = 0, lowest = 0, highest = LEVELS - 1;
};

static unsigned seed;

static unsigned next()
{
    seed = seed * 1664525 + 1013904223;
    return (seed ^ seed >> 15) * 2654435761U >> 8;
}

template <class T> __device__ T fetch(cudaTextureObject_t t, Form form, float4 p)
{
    // clang-format off
    switch (form) {
    case LINEAR: return tex1Dfetch<T>(t, (int)floorf(p.x));
    case D1: return tex1D<T>(t, p.x);
    case D3: return tex3D<T>(t, p.x, p.y, p.z);
    case A1D: return tex1DLayered<T>(t, p.x, (int)p.w);
    case A2D: return tex2DLayered<T>(t, p.x, p.y, (int)p.w);
    case CUBE: return texCubemap<T>(t, p.x, p.y, p.z);
    case ACUBE: return texCubemapLayered<T>(t, p.x, p.y, p.z, (int)p.w);
    case LOD: return tex2DLod<T>(t, p.x, p.y, p.w);
    case LOD1: return tex1DLod<T>(t, p.x, p.w);
    case LOD3: return tex3DLod<T>(t, p.x, p.y, p.z, p.w);
    case LODCUBE: return texCubemapLod<T>(t, p.x, p.y, p.z, p.w);
    case GRAD: return tex2DGrad<T>(t, p.x, p.y, make_float2(p.w, 0), make_float2(0, p.w / 2));
    case GATHER0: return tex2Dgather<T>(t, p.x, p.y, 0);
    case GATHER1: return tex2Dgather<T>(t, p.x, p.y, 1);
    case GATHER2: return tex2Dgather<T>(t, p.x, p.y, 2);
    case GATHER3: return tex2Dgather<T>(t, p.x, p.y, 3);
    default: return tex2D<T>(t, p.x, p.y);
    }
    // clang-format on
}

__global__ void fetch_integers(cudaTextureObject_t t, Form form, const float4 *at, int4 *out)
{
    out[threadIdx.x] = fetch<int4>(t, form, at[threadIdx.x]);
}

__global__ void fetch_floats(cudaTextureObject_t t, Form form, const float4 *at, float4 *out)
{
    float4 p = at[threadIdx.x], v;
    if (form == OFFSET) {
        asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], {%7, %8};"
            : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
            : "l"(t), "f"(p.x), "f"(p.y), "r"(-2), "r"(1));
    } else if (form == WHOLE) {
        asm("tex.2d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
            : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
            : "l"(t), "r"((int)floorf(p.x)), "r"((int)floorf(p.y)));
    } else if (form == HALVES) {
        unsigned short h[4];
        asm("tex.2d.v4.f16.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
            : "=h"(h[0]), "=h"(h[1]), "=h"(h[2]), "=h"(h[3])
            : "l"(t), "f"(p.x), "f"(p.y));
        v = make_float4(__ushort_as_half(h[0]), __ushort_as_half(h[1]), __ushort_as_half(h[2]),
                        __ushort_as_half(h[3]));
    } else if (form == QUERY) {
        int width, height;
        asm("txq.width.b32 %0, [%1];" : "=r"(width) : "l"(t));
        asm("txq.height.b32 %0, [%1];" : "=r"(height) : "l"(t));
        v = make_float4(width, height, 0, 0);
    } else {
        v = fetch<float4>(t, form, p);
    }
    out[threadIdx.x] = v;
}

static bool is_cube(Form form)
{
    return form == CUBE || form == ACUBE || form == LODCUBE;
}

static cudaExtent extent_of(const Setup &s)
{
    size_t width = s.is_odd ? 7 : 8, height = s.is_odd ? 5 : 4;
    // clang-format off
    switch (s.form) {
    case LINEAR: case D1: case LOD1: return {width, 0, 0};
    case A1D: return {width, 0, 3};
    case A2D: return {width, height, 3};
    case D3: case LOD3: return {width, height, 4};
    case CUBE: case LODCUBE: return {8, 8, 6};
    case ACUBE: return {4, 4, 12};
    default: return {width, height, 0};
    }
    // clang-format on
}

static std::vector<char> texels(const Setup &s, size_t count)
{
    size_t bytes = s.format.bits / 8;
    std::vector<char> data(count * s.channels * bytes);
    for (size_t i = 0; i < count * s.channels; i++) {
        unsigned bits = i == 0 ? 1U << (s.format.bits - 1) : next();
        if (s.format.kind == cudaChannelFormatKindFloat) {
            float value = (float)(next() % 256) / 256;
            __half_raw half = __float2half(value);
            memcpy(&bits, bytes == 2 ? (void *)&half : (void *)&value, bytes);
        }
        memcpy(&data[i * bytes], &bits, bytes);
    }
    return data;
}

static void fill(const Setup &s, cudaArray_t array)
{
    cudaMemcpy3DParms copy = {};
    cudaChannelFormatDesc format;
    unsigned flags;
    MUST(cudaArrayGetInfo(&format, &copy.extent, &flags, array));
    cudaExtent &e = copy.extent;
    e.height += !e.height;
    e.depth += !e.depth;
    std::vector<char> data = texels(s, e.width * e.height * e.depth);
    copy.srcPtr = {data.data(), e.width * s.channels * s.format.bits / 8, e.width, e.height};
    copy.dstArray = array;
    copy.kind = cudaMemcpyHostToDevice;
    MUST(cudaMemcpy3D(&copy));
}

// The first ones lie on edges, the middle ones inside, and the last ones anywhere.
static float coordinate(const Setup &s, int i, int axis, size_t size)
{
    float n = size ? size : 1;
    const float edges[] = {0, 0.5f, 1, n - 0.5f, n, -0.25f, -1, n + 0.25f, 2 * n, -n - 1.5f};
    float inside = (float)(next() % 4096) / 4096;
    if (is_cube(s.form)) {
        return i < 6 ? ((i + 1) >> axis & 1 ? 1 : -1) * (i % 3 == axis ? 0.5f : 1) : 2 * inside - 1;
    }
    if (i < 10 && !(s.is_odd && s.is_normalized)) {
        return edges[(i + 3 * axis * (i > 0)) % 10] / (s.is_normalized ? n : 1);
    }
    return (i < 19 ? inside : 5 * inside - 2) * (s.is_normalized ? 1 : n);
}

static cudaResourceDesc resource_of(const Setup &s)
{
    int bits = s.format.bits;
    cudaChannelFormatDesc format = {bits, s.channels > 1 ? bits : 0, s.channels > 2 ? bits : 0,
                                    s.channels > 2 ? bits : 0, s.format.kind};
    cudaExtent e = extent_of(s);
    size_t row = e.width * s.channels * bits / 8;
    unsigned flags = (is_cube(s.form) ? cudaArrayCubemap : 0) |
                     (s.form == A1D || s.form == A2D || s.form == ACUBE ? cudaArrayLayered : 0) |
                     (s.form >= GATHER0 && s.form <= GATHER3 ? cudaArrayTextureGather : 0);
    cudaResourceDesc r = {};
    if (s.form == LINEAR) {
        r.resType = cudaResourceTypeLinear;
        r.res.linear = {NULL, format, row};
        MUST(cudaMalloc(&r.res.linear.devPtr, row));
        MUST(cudaMemcpy(r.res.linear.devPtr, texels(s, e.width).data(), row, cudaMemcpyDefault));
    } else if (s.form == PITCHED) {
        r.resType = cudaResourceTypePitch2D;
        auto &p = r.res.pitch2D;
        p = {NULL, format, e.width, e.height, 0};
        MUST(cudaMallocPitch(&p.devPtr, &p.pitchInBytes, row, e.height));
        MUST(cudaMemcpy2D(p.devPtr, p.pitchInBytes, texels(s, e.width * e.height).data(), row, row,
                          e.height, cudaMemcpyDefault));
    } else if (s.form >= LOD && s.form <= BASE) {
        r.resType = cudaResourceTypeMipmappedArray;
        int levels = s.is_odd ? LEVELS - 1 : LEVELS;
        MUST(cudaMallocMipmappedArray(&r.res.mipmap.mipmap, &format, e, levels, flags));
        for (int level = 0; level < levels; level++) {
            cudaArray_t array;
            MUST(cudaGetMipmappedArrayLevel(&array, r.res.mipmap.mipmap, level));
            fill(s, array);
        }
    } else {
        r.resType = cudaResourceTypeArray;
        MUST(cudaMalloc3DArray(&r.res.array.array, &format, e, flags));
        fill(s, r.res.array.array);
    }
    return r;
}

static void show(std::string name, const Setup &s)
{
    static const char *const modes[] = {"wrap", "clamp", "mirror", "border"};
    seed = 1;
    cudaResourceDesc resource = resource_of(s);
    cudaTextureDesc d = {};
    d.addressMode[0] = d.addressMode[1] = d.addressMode[2] = (cudaTextureAddressMode)s.address;
    d.filterMode = s.is_linear ? cudaFilterModeLinear : cudaFilterModePoint;
    d.mipmapFilterMode = s.blends_levels ? cudaFilterModeLinear : cudaFilterModePoint;
    d.readMode = s.scales ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    d.normalizedCoords = s.is_normalized;
    if (resource.resType == cudaResourceTypeMipmappedArray) {
        d.mipmapLevelBias = s.bias;
        d.minMipmapLevelClamp = s.lowest;
        d.maxMipmapLevelClamp = s.highest;
    }
    const float border[] = {0.75f, 0.3f, 0.125f, 0.5f};
    memcpy(d.borderColor, border, sizeof border);
    cudaTextureObject_t texture;
    if (cudaCreateTextureObject(&texture, &resource, &d, NULL)) {
        printf("%s.refused.%d 0\n", name.c_str(), cudaGetLastError());
        return;
    }

    static float4 *at, *out;
    if (!at) {
        MUST(cudaMallocManaged(&at, FETCHES * sizeof *at));
        MUST(cudaMallocManaged(&out, FETCHES * sizeof *out));
    }
    cudaExtent e = extent_of(s);
    seed = 2;
    for (int i = 0; i < s.fetches; i++) {
        at[i].x = coordinate(s, i, 0, e.width);
        at[i].y = coordinate(s, i, 1, e.height);
        at[i].z = coordinate(s, i, 2, e.depth);
        at[i].w = s.form == GRAD                    ? (float)(1 + i * i) / 256
                  : s.form >= LOD && s.form <= BASE ? (float)(i * 7 % 24) * 0.1875f - 0.4375f
                                                    : i % 4;
    }
    bool is_float = s.format.kind == cudaChannelFormatKindFloat || s.scales;
    if (is_float) {
        fetch_floats<<<1, s.fetches>>>(texture, s.form, at, out);
    } else {
        fetch_integers<<<1, s.fetches>>>(texture, s.form, at, (int4 *)out);
    }
    MUST(cudaDeviceSynchronize());
    MUST(cudaDestroyTextureObject(texture));

    printf("%s.%sx%d.%s%s%s%s%s%s %g", name.c_str(), s.format.name, s.channels, modes[s.address],
           s.is_normalized ? ".normalized" : "", s.is_linear ? ".linear" : "",
           s.scales ? ".scaled" : "", s.blends_levels ? ".blended" : "", s.is_odd ? ".odd" : "",
           s.is_linear || s.blends_levels ? STEP : 0);
    for (int i = 0; i < s.fetches; i++) {
        for (int c = 0; c < s.shown; c++) {
            is_float ? printf(" %.9g", ((float *)&out[i])[c]) : printf(" %d", ((int *)&out[i])[c]);
        }
    }
    printf("\n");
}

static void show_addressing(const char *name, Form form, bool is_odd = false)
{
    for (int i = 0; i < 16; i++) {
        Setup s = {form};
        s.address = i & 3;
        s.is_normalized = i & 4;
        s.is_linear = i & 8;
        s.is_odd = is_odd;
        bool repeats = s.address == cudaAddressModeWrap || s.address == cudaAddressModeMirror;
        if (s.is_normalized || !repeats || (form == D2 && !is_odd)) {
            show(name, s);
        }
    }
}

static void show_formats()
{
    for (Format format : {U8, S8, U16, S16, U32, S32, F16, F32}) {
        bool is_float = format.kind == cudaChannelFormatKindFloat;
        for (int channels : {1, 2, 4}) {
            Setup s = {D2, format, channels, 4, 6, cudaAddressModeBorder};
            show("format", s);
            s.scales = !is_float && format.bits < 32;
            if (s.scales) {
                show("format", s);
            }
        }
        Setup s = {LINEAR, format, 2, 2, 12};
        show("memory", s);
        s = {D2, format};
        s.scales = !is_float && format.bits < 32;
        s.is_linear = true;
        if (s.scales || is_float) {
            show("filter", s);
        }
    }
}

static void show_levels(const char *name, Setup s)
{
    s.is_normalized = true;
    for (int i = 0; i < 4; i++) {
        s.is_linear = i & 1;
        s.blends_levels = i & 2;
        show(name, s);
    }
}

static void show_others()
{
    for (int i = 0; i < 4; i++) {
        Setup s = {CUBE};
        s.is_normalized = true;
        s.is_linear = i & 1;
        s.address = i & 2 ? cudaAddressModeWrap : cudaAddressModeClamp;
        show("cube", s);
        s.form = ACUBE;
        show("acube", s);
        s = {(Form)(GATHER0 + i), U8, 4, 4, 16, i};
        s.is_normalized = true;
        show("gather" + std::to_string(i), s);
        s = {OFFSET};
        s.is_linear = i & 1;
        s.address = i & 2 ? cudaAddressModeBorder : cudaAddressModeClamp;
        show("offset", s);
    }
    show("gather0", {GATHER0, F32, 1, 4, 16, cudaAddressModeBorder});
    show("memory", {LINEAR, F32, 1, 4, 12, cudaAddressModeBorder});
    show("whole", {WHOLE});
    show("whole", {WHOLE, F32, 1, 1, FETCHES, cudaAddressModeBorder});
    show("halves", {HALVES, F32, 4, 4, 6});
    show("query", {QUERY, F32, 1, 2, 1});
    show_levels("lod", {LOD});
    show_levels("lod1", {LOD1});
    show_levels("lod3", {LOD3});
    show_levels("lodcube", {LODCUBE});
    show_levels("grad", {GRAD});
    Setup s = {LOD};
    s.is_odd = true;
    show_levels("lod", s);
    s = {LOD};
    s.bias = 0.75f;
    s.lowest = 0.5f;
    s.highest = 2.25f;
    show_levels("biased", s);
    s.form = BASE;
    show_levels("base", s);
}

// Each thread writes a place of its own, which may lie outside. Reads then go further outside.
template <class T, cudaSurfaceBoundaryMode MODE>
__global__ void use_surface(cudaSurfaceObject_t s, Form form, bool writes, int *out)
{
    const int places[][3] = {{0, 0, 0}, {3, 1, 2}, {8, 2, 1},  {5, -1, 1}, {2, 4, 0},  {4, 2, 3},
                             {7, 3, 2}, {1, 1, 1}, {-1, 2, 0}, {99, 0, 2}, {6, 99, 1}, {6, 2, 0}};
    int i = threadIdx.x, x = places[i][0] * (int)sizeof(T), y = places[i][1], z = places[i][2];
    T v = (T)(100 + i);
    // clang-format off
    switch (form) {
    case D1: writes ? surf1Dwrite(v, s, x, MODE) : surf1Dread(&v, s, x, MODE); break;
    case D2: writes ? surf2Dwrite(v, s, x, y, MODE) : surf2Dread(&v, s, x, y, MODE); break;
    case D3: writes ? surf3Dwrite(v, s, x, y, z, MODE) : surf3Dread(&v, s, x, y, z, MODE); break;
    case A1D: writes ? surf1DLayeredwrite(v, s, x, z, MODE) : surf1DLayeredread(&v, s, x, z, MODE); break;
    case A2D: writes ? surf2DLayeredwrite(v, s, x, y, z, MODE) : surf2DLayeredread(&v, s, x, y, z, MODE); break;
    default: writes ? surfCubemapwrite(v, s, x, y, z, MODE) : surfCubemapread(&v, s, x, y, z, MODE);
    }
    // clang-format on
    out[i] = v;
}

template <class T, cudaSurfaceBoundaryMode MODE>
static void show_surface(const char *name, Form form, Format format)
{
    Setup s = {form, format};
    cudaChannelFormatDesc channels = {format.bits, 0, 0, 0, format.kind};
    cudaResourceDesc r = {};
    unsigned flags = form == CUBE                 ? cudaArrayCubemap
                     : form == A1D || form == A2D ? cudaArrayLayered
                                                  : 0;
    MUST(cudaMalloc3DArray(&r.res.array.array, &channels, extent_of(s),
                           flags | cudaArraySurfaceLoadStore));
    seed = 1;
    fill(s, r.res.array.array);
    cudaSurfaceObject_t surface;
    MUST(cudaCreateSurfaceObject(&surface, &r));
    int *out;
    MUST(cudaMallocManaged(&out, 12 * sizeof *out));
    use_surface<T, MODE><<<1, 6>>>(surface, form, true, out);
    use_surface<T, MODE><<<1, 12>>>(surface, form, false, out);
    MUST(cudaDeviceSynchronize());
    printf("surface.%s.%s.%s 0", name, format.name,
           MODE == cudaBoundaryModeZero ? "zero" : "clamp");
    for (int i = 0; i < 12; i++) {
        printf(" %d", out[i]);
    }
    printf("\n");
}

template <cudaSurfaceBoundaryMode MODE> static void show_surfaces()
{
    show_surface<int, MODE>("1d", D1, S32);
    show_surface<int, MODE>("2d", D2, S32);
    show_surface<short, MODE>("2d", D2, S16);
    show_surface<unsigned char, MODE>("2d", D2, U8);
    show_surface<int, MODE>("3d", D3, S32);
    show_surface<int, MODE>("a1d", A1D, S32);
    show_surface<int, MODE>("a2d", A2D, S32);
    show_surface<int, MODE>("cube", CUBE, S32);
}

int main()
{
    show_addressing("pitched", PITCHED);
    show_addressing("1d", D1);
    show_addressing("2d", D2);
    show_addressing("2d", D2, true);
    show_addressing("3d", D3);
    show_addressing("a1d", A1D);
    show_addressing("a2d", A2D);
    show_formats();
    show_surfaces<cudaBoundaryModeClamp>();
    show_surfaces<cudaBoundaryModeZero>();
    show_others();
}
