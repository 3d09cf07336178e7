// The steps of coherent seams are written once, for a team: a block of threads on the GPU, and one thread on
// the CPU. Every member runs all of the code, and they share out the work within `together`.
//
// A back end defines these, includes this file, and then defines `sweep` (see seams.inl):
//   TEAM                   marks their functions.
//   together(count, work)  calls `work(index)` for each index, with a barrier before and after.
//   each_cell(size, work)  does the same with `work(x, y, index)`.
//   increment(counter)     adds 1, while others may, and returns what it was.
//   lower(least, value)    makes it `value` if that is less, while others may.
//
// A parameter named `shared` is memory that the whole team sees.

template <class Work>
TEAM void alone(const Work& work) {
  together(1, [&](int /*index*/) { work(); });
}

template <int kCount>
struct Sums {
  float totals[kCount];
  float parts[kMaxGridSide][kCount];
};

/// Has `add(x, y, sums)` add each cell's terms to the sums of its column, and then adds up those. So the
/// order does not depend on the team.
template <int kCount, class Add>
TEAM void sum_cells(Size size, Sums<kCount>& shared, const Add& add) {
  together(size.width, [&](int x) {
    float sums[kCount] = {};
    for (int y = 0; y < size.height; ++y) {
      add(x, y, sums);
    }
    for (int i = 0; i < kCount; ++i) {
      shared.parts[x][i] = sums[i];
    }
  });
  together(kCount, [&](int i) {
    float total = 0;
    for (int x = 0; x < size.width; ++x) {
      total += shared.parts[x][i];
    }
    shared.totals[i] = total;
  });
}

// clang-format off
#include "stages/retarget/coherent/camera.inl"
#include "stages/retarget/coherent/energy.inl"
#include "stages/retarget/coherent/seams.inl"
#include "stages/retarget/coherent/smooth.inl"
#include "stages/retarget/coherent/settle.inl"
// clang-format on
