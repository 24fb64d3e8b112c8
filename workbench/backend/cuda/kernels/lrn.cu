// Local response normalization: y = x * base^-power, with base = constant + weight * sum of x^2.

#define RULE int count, int channels, int reach, float constant, float weight, float power

template <class Term>
__device__ float sum_around(int i, int channels, int reach, Term term) {
  const int c = i % channels;
  float sum = 0;
  for (int k = i - min(c, reach); k <= i + min(channels - 1 - c, reach); ++k) sum += term(k);
  return sum;
}

__device__ inline float squares_around(const float* data, int i, int channels, int reach) {
  return sum_around(i, channels, reach, [=](int k) { return data[k] * data[k]; });
}

KERNEL forward(float* out, const float* data, RULE) {
  EACH(i, count) {
    out[i] = data[i] * powf(constant + weight * squares_around(data, i, channels, reach), -power);
  }
}

// The gradient through a value itself, and in `pulls` what it passes on to its neighbours.
KERNEL direct_gradient(float* d_data, float* pulls, const float* d_out, const float* data, RULE) {
  EACH(i, count) {
    const float base = constant + weight * squares_around(data, i, channels, reach);
    d_data[i] = d_out[i] * powf(base, -power);
    pulls[i] = d_data[i] * data[i] / base;
  }
}

KERNEL add_pulls(float* d_data, const float* pulls, const float* data, RULE) {
  EACH(i, count) {
    const float pull = sum_around(i, channels, reach, [=](int k) { return pulls[k]; });
    d_data[i] -= 2 * power * weight * data[i] * pull;
  }
}
