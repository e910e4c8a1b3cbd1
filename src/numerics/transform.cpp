// KISS FFT has doubles only as a template of C++.
#include "numerics/numerics.h"

#include <kissfft/kissfft.hh>
#include <map>

constexpr size_t MOST_PLANS = 8;

void numerics_transform(void *data, size_t outer, size_t length, size_t inner, bool is_inverse)
{
    if (length < 2)
        return;
    // A batch repeats the same few lengths.
    static std::map<std::pair<size_t, bool>, kissfft<double>> plans;
    if (plans.size() > MOST_PLANS)
        plans.clear();
    const auto &plan = plans.try_emplace({length, is_inverse}, length, is_inverse).first->second;
    std::vector<std::complex<double>> line(length);
    for (size_t i = 0; i < outer * inner; i++) {
        auto *first =
            static_cast<std::complex<double> *>(data) + i / inner * length * inner + i % inner;
        plan.transform(first, line.data(), 0, 1, inner);
        for (size_t k = 0; k < length; k++)
            first[k * inner] = line[k];
    }
}
