// What a mutant calls in place of an atomic: a separate load and store, plain or volatile.
//
//     atomicAdd(p, 1)   becomes  Plain::atomicAdd(p, 1)
//     flag.load(order)  becomes  Volatile::view(flag).load(order)
#pragma once

template <template <class> class Qualified> struct NonAtomic {
    // An unchanged value is not stored, so a failed CAS or an addition of 0 is just a load.
    template <class T, class Function> static __device__ T update(T *address, Function next)
    {
        Qualified<T> *cell = address;
        T old = *cell, updated = next(old);
        if (updated != old)
            *cell = updated;
        return old;
    }

#define READ_MODIFY_WRITE(name, result)                                                 \
    template <class T, class Value> static __device__ T name(T *address, Value operand) \
    {                                                                                   \
        T value = operand;                                                              \
        return update(address, [=](T old) { return result; });                          \
    }
    READ_MODIFY_WRITE(atomicAdd, old + value)
    READ_MODIFY_WRITE(atomicSub, old - value)
    READ_MODIFY_WRITE(atomicMin, min(old, value))
    READ_MODIFY_WRITE(atomicMax, max(old, value))
    READ_MODIFY_WRITE(atomicOr, old | value)
    READ_MODIFY_WRITE(atomicXor, old ^ value)
    READ_MODIFY_WRITE(atomicInc, old >= value ? 0 : old + 1)
    READ_MODIFY_WRITE(atomicExch, value)
#undef READ_MODIFY_WRITE

    template <class T> static __device__ T atomicCAS(T *address, T expected, T desired)
    {
        return update(address, [=](T old) { return old == expected ? desired : old; });
    }

    template <class T> struct View {
        T *address;

        template <class Order> __device__ T load(Order)
        {
            return *static_cast<Qualified<T> *>(address);
        }

        template <class Order> __device__ void store(T value, Order)
        {
            *static_cast<Qualified<T> *>(address) = value;
        }

        template <class Order> __device__ T fetch_add(T value, Order)
        {
            return atomicAdd(address, value);
        }

        template <class Order> __device__ T fetch_sub(T value, Order)
        {
            return atomicSub(address, value);
        }
    };

    // A cuda::atomic holds its value. A cuda::atomic_ref, which can be copied, holds an address.
    template <class Atomic> static __device__ auto view(Atomic &atomic)
    {
        using T = decltype(atomic.load());
        if (__is_constructible(Atomic, const Atomic &))
            return View<T>{*reinterpret_cast<T **>(&atomic)};
        return View<T>{reinterpret_cast<T *>(&atomic)};
    }
};

template <class T> using Unqualified = T;
template <class T> using WithVolatile = volatile T;

using Plain = NonAtomic<Unqualified>;
using Volatile = NonAtomic<WithVolatile>;
