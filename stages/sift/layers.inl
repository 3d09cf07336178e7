// Blurring an octave's layers. See stages/common/lanes.h for how this file is included.

/// The vertical pass of every layer. It equals `blur` for each, but adds each pair of samples only once.
template <Base kBase, class V, class Sample>
HOST_DEVICE void blur_all_layers(const Sample& at, V (&layers)[kLayers]) {
  constexpr Blurs kAll = kBlurs<kBase>;  // Device code can read only a local copy.
  constexpr int kWidest = kAll.radius[kLayers - 1];
  const V centre = at(0);
  UNROLL
  for (int layer = 0; layer < kLayers; ++layer) {
    layers[layer] = Splat(centre, kAll.weights[layer][0]) * centre;
  }
  UNROLL
  for (int k = 1; k <= kWidest; ++k) {
    const V pair = at(-k) + at(k);
    UNROLL
    for (int layer = 0; layer < kLayers; ++layer) {
      if (k <= kAll.radius[layer]) {
        layers[layer] = MulAdd(Splat(pair, kAll.weights[layer][k]), pair, layers[layer]);
      }
    }
  }
}

/// A float whose low 16 bits are the layer's value as it is stored. Adding 2^23 rounds it into place.
template <class V>
HOST_DEVICE V to_stored_bits(V value) {
  return MulAdd(value, Splat(value, kStoredOne), Splat(value, 1 << 23));
}
