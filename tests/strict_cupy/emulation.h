// CUDA's grid, blocks and barrier on one CPU thread. Each CUDA thread is a fiber, which runs until
// its next barrier. Launches take the threads in alternating order, so a missing barrier shows.

#include <math.h>
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __shared__ static

using std::max;
using std::min;
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

struct Dim3 { unsigned x, y, z; };
static Dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

struct Fiber {
  jmp_buf resume;
  bool has_started, has_ended;
  char stack[1 << 15];
};

static Fiber fibers[1024], *running;
static jmp_buf scheduler;
static std::function<void()> body;

// Unlike swapcontext, a jump needs no system call.
__attribute__((noinline)) static void pause() {
  if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) body(), running->has_ended = true, pause();
}

__attribute__((noinline)) static void resume(Fiber& fiber) {
  running = &fiber;
  if (_setjmp(scheduler)) return;
  if (std::exchange(fiber.has_started, true)) _longjmp(fiber.resume, 1);
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&start, serve, 0);
  setcontext(&start);
}

// Whether all threads met at the same barriers.
static bool run_block(bool backwards) {
  const unsigned count = blockDim.x * blockDim.y;
  for (unsigned ended = 0; ended < count;) {
    for (unsigned turn = 0; turn < count; ++turn) {
      const unsigned thread = backwards ? count - 1 - turn : turn;
      threadIdx = {thread % blockDim.x, thread / blockDim.x, 0};
      fibers[thread].has_ended = false;
      resume(fibers[thread]);
      ended += fibers[thread].has_ended;
    }
    if (0 < ended && ended < count) {
      for (Fiber& fiber : fibers) fiber.has_started = false;
      return false;
    }
  }
  return true;
}

template <class... Args, size_t... places>
bool launch(void (*kernel)(Args...), const unsigned* sides, void** args, std::index_sequence<places...>) {
  static bool backwards;
  backwards = !backwards;
  body = [=] { kernel(*static_cast<Args*>(args[places])...); };
  gridDim = {sides[0], sides[1], 1};
  blockDim = {sides[2], sides[3], 1};
  for (unsigned block = 0; block < gridDim.x * gridDim.y; ++block) {
    blockIdx = {block % gridDim.x, block / gridDim.x, 0};
    if (!run_block(backwards)) return false;
  }
  return true;
}

template <class... Args>
bool launch(void (*kernel)(Args...), const unsigned* sides, void** args) {
  return launch(kernel, sides, args, std::index_sequence_for<Args...>());
}

// A type as NumPy spells it, such as "f4", with "*" for a pointer.
template <class T>
std::string spelling() {
  if constexpr (std::is_void_v<T>) return "any";
  else if constexpr (std::is_pointer_v<T>) return "*" + spelling<std::remove_pointer_t<T>>();
  else {
    const char* kind = std::is_class_v<T> ? "V" : std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
    return kind + std::to_string(sizeof(T));
  }
}

template <class... Args>
const char* signature(void (*)(Args...)) {
  static const std::string text = ((spelling<Args>() + " ") + ...);
  return text.c_str();
}

}  // namespace emulation

inline void __syncthreads() { emulation::pause(); }

#define EXPOSE(kernel)                                                                    \
  extern "C" const char* signature_##kernel() { return emulation::signature(kernel); }    \
  extern "C" bool launch_##kernel(const unsigned* sides, void** args) {                   \
    return emulation::launch(kernel, sides, args);                                        \
  }
