// expect: clean
// Forms that only inline PTX reaches, wide texels, and a warp whose lanes name different objects.
#include "../texture.h"

const int N = 32;

__global__ void count(cudaSurfaceObject_t bins)
{
    int x = threadIdx.x % 4;
    asm volatile("sured.b.add.2d.u32.trap [%0, {%1, 0}], %2;" ::"l"(bins), "r"(4 * x), "r"(1));
    asm volatile("sured.p.add.2d.b32.zero [%0, {%1, 1}], %2;" ::"l"(bins), "r"(2 * x), "r"(2));
}

__global__ void measure(cudaSurfaceObject_t surface, cudaTextureObject_t texture, int *out)
{
    asm("suq.width.b32 %0, [%1];" : "=r"(out[0]) : "l"(surface));
    asm("txq.height.b32 %0, [%1];" : "=r"(out[1]) : "l"(texture));
}

__global__ void paint(cudaSurfaceObject_t wide, cudaSurfaceObject_t narrow)
{
    int x = threadIdx.x;
    surf2Dwrite(make_int4(0, 0, 0, x), wide, x * sizeof(int4), 0);
    surf2Dwrite(make_char4(0, 0, 0, -x), narrow, x * sizeof(char4), 0);
}

__global__ void double_in_place(cudaSurfaceObject_t wide)
{
    int x = threadIdx.x * sizeof(int4);
    int4 texel = surf2Dread<int4>(wide, x, 0);
    texel.w *= 2;
    surf2Dwrite(texel, wide, x, 0);
}

__global__ void alternate(cudaTextureObject_t even, cudaTextureObject_t odd, int *out)
{
    int x = threadIdx.x;
    out[x] = tex2D<int4>(x % 2 ? odd : even, x, 0).w;
}

int main()
{
    int *out = device_unwritten<int>(N);
    cudaArray_t bins = array_sequence<int>(4, 2);
    count<<<1, N>>>(surface_of(bins));
    bool ok = array_to_host<int>(bins, 4, 2) == std::vector<int>{8, 9, 10, 11, 20, 5, 22, 7};
    measure<<<1, 1>>>(surface_of(bins), texture_of(resource_of(bins)), out);
    ok &= to_host(out, 2) == std::vector<int>{4, 2};

    cudaArray_t wide = array_unwritten<int4>(N, 1), narrow = array_unwritten<char4>(N, 1);
    paint<<<1, N>>>(surface_of(wide), surface_of(narrow));
    double_in_place<<<1, N>>>(surface_of(wide));
    alternate<<<1, N>>>(texture_of(resource_of(wide)), texture_of(resource_of(narrow)), out);
    return verdict(ok && holds(out, N, [](int i) { return i % 2 ? -i : 2 * i; }));
}
