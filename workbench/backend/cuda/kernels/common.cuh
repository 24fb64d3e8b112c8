// What all kernels share. Images are packed channels-last unless a kernel takes strides.

#define KERNEL extern "C" __global__ void

// Shares the numbers below `count` out among all threads.
#define EACH(i, count) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += gridDim.x * blockDim.x)

enum Dtype { FLOAT32, UINT8, INT32, INT64 };

// From an array of any of those.
template <class T>
__device__ T element(const void* values, int dtype, long long i) {
  if (dtype == UINT8) return ((const unsigned char*)values)[i];
  if (dtype == INT32) return ((const int*)values)[i];
  if (dtype == INT64) return ((const long long*)values)[i];
  return ((const float*)values)[i];
}

struct Sum {
  template <class T>
  __device__ T operator()(T x, T y) const { return x + y; }
};

// Combines one value from each thread in a row of a block. The block has up to 256 threads, and its
// width is a power of two.
template <class T, class Combine>
__device__ T across_row(T value, Combine combine) {
  __shared__ T all[256];
  T* values = all + threadIdx.y * blockDim.x;
  __syncthreads();  // an earlier call may still be reading
  values[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half; half /= 2) {
    if (threadIdx.x < half) {
      values[threadIdx.x] = combine(values[threadIdx.x], values[threadIdx.x + half]);
    }
    __syncthreads();
  }
  return values[0];
}

struct Pair { float first, second; };
struct Columns { int rows, columns, adds_parts; };

// Sums `terms(index, column)` down a matrix, in blocks of 32 columns by 8 rows. With one row of
// blocks, `finish(column, sum)` gets the result. With more, each leaves its share in `parts`.
template <class Terms, class Finish>
__device__ void sum_columns(Columns size, float* parts, Terms terms, Finish finish) {
  __shared__ Pair sums[8][32];
  const int column = blockIdx.x * 32 + threadIdx.x;
  Pair sum = {0, 0};
  if (column < size.columns) {
    for (int row = blockIdx.y * 8 + threadIdx.y; row < size.rows; row += gridDim.y * 8) {
      const int i = row * size.columns + column;
      const Pair term = size.adds_parts ? Pair{parts[2 * i], parts[2 * i + 1]} : terms(i, column);
      sum = {sum.first + term.first, sum.second + term.second};
    }
  }
  sums[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || column >= size.columns) return;
  for (int row = 1; row < 8; ++row) {
    sum = {sum.first + sums[row][threadIdx.x].first, sum.second + sums[row][threadIdx.x].second};
  }
  if (gridDim.y == 1) return finish(column, sum);
  const int i = blockIdx.y * size.columns + column;
  parts[2 * i] = sum.first;
  parts[2 * i + 1] = sum.second;
}

struct Sides { int y, x; };
struct Place { int image, y, x, channel; };

// A window that slides over images of `size`, and gives images of `out`.
struct Geometry {
  int images, channels;
  Sides size, out, kernel, stride, pad, dilate;

  __device__ int count(Sides sides) const { return images * sides.y * sides.x * channels; }

  __device__ Place place(int i, Sides sides) const {
    const int pixel = i / channels, row = pixel / sides.x;
    return {row / sides.y, row % sides.y, pixel % sides.x, i % channels};
  }

  // Calls `visit(tap, index)` for each tap of an output's window. In the padding, index is -1.
  template <class Visit>
  __device__ void each_tap(Place p, Visit visit) const {
    for (int down = 0; down < kernel.y; ++down) {
      const int y = p.y * stride.y - pad.y + down * dilate.y;
      for (int across = 0; across < kernel.x; ++across) {
        const int x = p.x * stride.x - pad.x + across * dilate.x;
        const bool is_real = 0 <= y && y < size.y && 0 <= x && x < size.x;
        const int pixel = (p.image * size.y + y) * size.x + x;
        visit(down * kernel.x + across, is_real ? pixel * channels + p.channel : -1);
      }
    }
  }

  // Calls `visit(tap, y, x)` for each output whose window holds the input at `p`. Gradients that
  // gather like this need no atomics.
  template <class Visit>
  __device__ void each_window(Place p, Visit visit) const {
    const Sides at = {p.y + pad.y, p.x + pad.x};
    const Sides last = {min(at.y / stride.y, out.y - 1), min(at.x / stride.x, out.x - 1)};
    for (int y = last.y; y >= 0; --y) {
      const int down = tap_at(at.y - y * stride.y, dilate.y);
      if (down >= kernel.y) break;
      for (int x = last.x; x >= 0 && down >= 0; --x) {
        const int across = tap_at(at.x - x * stride.x, dilate.x);
        if (across >= kernel.x) break;
        if (across >= 0) visit(down * kernel.x + across, y, x);
      }
    }
  }

  __device__ int out_pixel(int image, int y, int x) const { return (image * out.y + y) * out.x + x; }

  // Which tap lies `offset` pixels into a window, or -1 between two.
  __device__ static int tap_at(int offset, int dilate) {
    return dilate == 1 ? offset : offset % dilate ? -1 : offset / dilate;
  }
};
