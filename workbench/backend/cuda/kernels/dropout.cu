// The reference's hash, so that every device draws the same mask.
__device__ inline unsigned mix(unsigned bits) {
  bits = (bits ^ (bits >> 16)) * 0x21F0AAADu;
  bits = (bits ^ (bits >> 15)) * 0x735A2D97u;
  return bits ^ (bits >> 15);
}

KERNEL mask(float* out, const long long* seed, int count, int layer, unsigned limit, float gain) {
  const unsigned key = mix(mix((unsigned)*seed) + layer);
  EACH(i, count) out[i] = mix(mix(i) ^ key) < limit ? gain : 0.f;
}
