// Element by element, over arrays with any strides.

// Each axis has its side, and its strides in the result and in both inputs. The innermost is first.
struct Walk {
  int count, axes;
  struct { int side, out, a, b; } axis[5];
};

template <class Formula>
__device__ void map(const Walk& walk, float* out, const float* a, const float* b, Formula formula) {
  EACH(i, walk.count) {
    int rest = i, in_out = 0, in_a = 0, in_b = 0;
#pragma unroll
    for (int k = 0; k < 5; ++k) {
      if (k >= walk.axes) break;
      int index = rest;
      if (k + 1 < walk.axes) {
        rest /= walk.axis[k].side;
        index -= rest * walk.axis[k].side;
      }
      in_out += index * walk.axis[k].out;
      in_a += index * walk.axis[k].a;
      in_b += index * walk.axis[k].b;
    }
    out[in_out] = formula(a[in_a], b[in_b]);
  }
}

#define ARRAYS Walk walk, float *out, const float *first, const float *second
#define MAP(formula) map(walk, out, first, second, [=](float a, float b) -> float { return formula; })

__device__ inline float normal_cdf(float x) { return erfcf(-x * 0.70710678f) / 2; }
__device__ inline float normal_density(float x) { return expf(-x * x / 2) * 0.39894228f; }

KERNEL copy(ARRAYS) { MAP(a); }
KERNEL fill(ARRAYS, float value) { MAP(value); }
KERNEL add(ARRAYS, int rectify) { MAP(rectify ? at_least(a + b, 0) : a + b); }
KERNEL multiply(ARRAYS) { MAP(a * b); }
KERNEL blend(ARRAYS, float share_of_a, float share_of_b) { MAP(share_of_a * a + share_of_b * b); }
KERNEL leak(ARRAYS, float slope) { MAP(b > 0 ? a : slope * a); }
KERNEL residual(ARRAYS, float scale, int sign_only) { MAP(scale * (sign_only ? sign_of(a - b) : a - b)); }

KERNEL relu_forward(ARRAYS) { MAP(at_least(a, 0)); }
KERNEL tanh_forward(ARRAYS) { MAP(tanhf(a)); }
KERNEL sigmoid_forward(ARRAYS) { MAP(1 / (1 + expf(-a))); }
KERNEL gelu_forward(ARRAYS) { MAP(a * normal_cdf(a)); }

// Here a is the output's gradient, and b the output; for gelu, b is the input.
KERNEL relu_gradient(ARRAYS) { MAP(a * sign_of(at_least(b, 0))); }
KERNEL tanh_gradient(ARRAYS) { MAP(a * (1 - b * b)); }
KERNEL sigmoid_gradient(ARRAYS) { MAP(a * b * (1 - b)); }
KERNEL gelu_gradient(ARRAYS) { MAP(a * (normal_cdf(b) + b * normal_density(b))); }
