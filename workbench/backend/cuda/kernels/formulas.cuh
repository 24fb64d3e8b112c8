// What the source of a formula builds on.

template <int ARRAYS>
struct Axis { int side, strides[ARRAYS]; };

// The outermost axis is first.
template <int ARRAYS, int AXES>
struct Walk {
  Axis<ARRAYS> axes[AXES];

  // Where an array has its i-th element. The compiler shares the divisions among the arrays.
  __device__ int offset(int array, unsigned i) const {
    int sum = 0;
#pragma unroll
    for (int k = AXES - 1; k > 0; --k) {
      sum += int(i % axes[k].side) * axes[k].strides[array];
      i /= axes[k].side;
    }
    return sum + int(i) * axes[0].strides[array];
  }
};

// Each row of a block's threads takes one row of the arrays. Spare ones get an empty row, as they
// must still come to the barriers.
struct Row { int number, width; };

__device__ inline Row own_row(int rows, int width) {
  const int number = blockIdx.x * blockDim.y + threadIdx.y;
  return number < rows ? Row{number, width} : Row{0, 0};
}

#define ALONG(i, row) for (int i = threadIdx.x; i < (row).width; i += blockDim.x)

// A formula's functions. Infinities and NaN give what they do in NumPy, unlike with fmaxf.
namespace np {

#define FUNCTION __device__ inline float

// A product that is never fused with a sum leaves every step rounded.
FUNCTION multiply(float x, float y) { return __fmul_rn(x, y); }
FUNCTION rounded(float x) { return x; }

FUNCTION add(float x, float y) { return x + y; }
FUNCTION subtract(float x, float y) { return x - y; }
FUNCTION divide(float x, float y) { return x / y; }
FUNCTION negative(float x) { return -x; }
FUNCTION absolute(float x) { return fabsf(x); }
FUNCTION sign(float x) { return x > 0 ? 1.f : x < 0 ? -1.f : x; }
FUNCTION floor(float x) { return floorf(x); }

FUNCTION less(float x, float y) { return x < y; }
FUNCTION less_equal(float x, float y) { return x <= y; }
FUNCTION equal(float x, float y) { return x == y; }
FUNCTION not_equal(float x, float y) { return x != y; }
FUNCTION where(float condition, float x, float y) { return condition != 0 ? x : y; }
FUNCTION maximum(float x, float y) { return x < y || y != y ? y : x; }
FUNCTION minimum(float x, float y) { return x > y || y != y ? y : x; }
FUNCTION clip(float x, float low, float high) { return minimum(maximum(x, low), high); }

FUNCTION sqrt(float x) { return sqrtf(x); }
FUNCTION exp(float x) { return expf(x); }
FUNCTION expm1(float x) { return expm1f(x); }
FUNCTION log(float x) { return logf(x); }
FUNCTION log1p(float x) { return log1pf(x); }
FUNCTION tanh(float x) { return tanhf(x); }
FUNCTION sigmoid(float x) { return 1 / (1 + expf(-x)); }
FUNCTION softplus(float x) { return maximum(x, 0) + log1pf(expf(-fabsf(x))); }

template <class Term>
__device__ float sum(Row row, Term term) {
  double own = 0;  // so that a long row loses no digits
  ALONG(i, row) own += term(i);
  return across_row(own, Sum());
}

struct Maximum {
  __device__ float operator()(float x, float y) const { return maximum(x, y); }
};

template <class Term>
__device__ float max(Row row, Term term) {
  float own = __uint_as_float(0xFF800000u);  // minus infinity
  ALONG(i, row) own = maximum(own, term(i));
  return across_row(own, Maximum());
}

}  // namespace np
