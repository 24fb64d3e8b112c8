// CUDA's grid, blocks and barrier on one CPU thread, for all kernels. Each CUDA thread is a fiber,
// which runs until its next barrier.

#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

Dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

struct Fiber {
  jmp_buf resume;
  bool has_started, has_ended;
  char stack[1 << 15];
};

static Fiber fibers[1024], *running;
static jmp_buf scheduler;
static void (*body)(void**);
static void** arguments;

// Unlike swapcontext, a jump needs no system call.
__attribute__((noinline)) static void pause() {
  if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) body(arguments), running->has_ended = true, pause();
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

bool run_grid(void (*kernel)(void**), void** args, const unsigned* sides, bool backwards) {
  body = kernel, arguments = args;
  gridDim = {sides[0], sides[1], 1};
  blockDim = {sides[2], sides[3], 1};
  for (unsigned block = 0; block < gridDim.x * gridDim.y; ++block) {
    blockIdx = {block % gridDim.x, block / gridDim.x, 0};
    if (!run_block(backwards)) return false;
  }
  return true;
}

void spell(char* text, bool is_pointer, char kind, size_t size) {
  if (size) sprintf(text + strlen(text), "%s%c%zu ", is_pointer ? "*" : "", kind, size);
  else strcat(text, "*any ");
}

}  // namespace emulation

void __syncthreads() { emulation::pause(); }
