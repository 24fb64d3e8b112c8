// What CUDA gives a kernel, and how the stand-in launches one. The threads are in grid.cpp.

#include <math.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __shared__ static

using std::max;
using std::min;
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }

struct Dim3 { unsigned x, y, z; };
extern Dim3 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();

namespace emulation {

// Calls `body(args)` in each thread. Tells whether those of each block met at the same barriers.
bool run_grid(void (*body)(void**), void** args, const unsigned* sides, bool backwards);

template <class... Args, size_t... places>
void call(void (*kernel)(Args...), void** args, std::index_sequence<places...>) {
  kernel(*static_cast<Args*>(args[places])...);
}

template <class... Args>
void call(void (*kernel)(Args...), void** args) {
  call(kernel, args, std::index_sequence_for<Args...>());
}

// Adds a type as NumPy spells it, such as "f4", with "*" for a pointer.
void spell(char* text, bool is_pointer, char kind, size_t size);

template <class Arg, class T = std::remove_pointer_t<Arg>>
void spell(char* text) {
  constexpr char kind = std::is_class_v<T> ? 'V' : std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  if constexpr (std::is_void_v<T>) spell(text, true, kind, 0);
  else spell(text, std::is_pointer_v<Arg>, kind, sizeof(T));
}

template <class... Args>
void signature(void (*)(Args...), char* text) { (spell<Args>(text), ...); }

}  // namespace emulation

// A kernel's launches take the threads in alternating order, so a missing barrier shows.
#define EXPOSE(kernel)                                                                       \
  extern "C" void signature_##kernel(char* text) { emulation::signature(kernel, text); }     \
  extern "C" bool launch_##kernel(const unsigned* sides, void** args) {                      \
    static bool backwards;                                                                   \
    const auto body = [](void** args) { emulation::call(kernel, args); };                    \
    return emulation::run_grid(body, args, sides, backwards = !backwards);                   \
  }
