// The steps of coherent seams are written once, for a team: a block of threads on the GPU, and one thread on
// the CPU. Every member runs all of the code, and they share out the work within `together`.
//
// A back end defines these, and then includes this file:
//   TEAM                   marks their functions.
//   together(count, work)  calls `work(index)` for each index, with a barrier before and after.
//   each_cell(size, work)  does the same with `work(x, y, index)`.
//   increment(counter)     adds 1, while others may, and returns what it was.
//   lower(least, value)    makes it `value` if that is less, while others may.
//   Paths                  holds the cheapest seam to each column of the last row, which is its "end":
//     sweep(grid, work, totals)  finds them and their costs. It is the whole team's work.
//     trace(grid, end)           returns where one starts. It is one member's work.
//     column_at(grid, end, y)    says where one runs, once it is traced.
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

/// Fills `totals` from the first `count` parts.
template <int kCount>
TEAM void add_up(int count, Sums<kCount>& shared) {
  together(kCount, [&](int i) {
    float total = 0;
    for (int part = 0; part < count; ++part) {
      total += shared.parts[part][i];
    }
    shared.totals[i] = total;
  });
}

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
  add_up(size.width, shared);
}

/// Room for some rows of values.
template <class Value>
struct Band {
  static constexpr int kValues = 36 * 1024 / sizeof(Value);
  Value values[kValues];
};

/// For work that goes along each row in order, which one member must do. Only `walk(y, row)` is left to it.
/// The whole team fills the rows with `value_at(x, y, cell)`, and then hands each value to `keep(cell,
/// value)`.
template <class Value, class ValueAt, class Walk, class Keep>
TEAM void along_rows(Size size, Band<Value>& shared, const ValueAt& value_at, const Walk& walk,
                     const Keep& keep) {
  const int pitch = size.width | 1;  // So the rows begin in different banks of the GPU's shared memory.
  const int most_rows = Band<Value>::kValues / pitch;
  for (int top = 0; top < size.height; top += most_rows) {
    const Size band{size.width, std::min(most_rows, size.height - top)};
    const int first = top * size.width;
    each_cell(band, [&](int x, int y, int index) {
      shared.values[y * pitch + x] = value_at(x, top + y, first + index);
    });
    together(band.height, [&](int y) { walk(top + y, shared.values + y * pitch); });
    each_cell(band, [&](int x, int y, int index) { keep(first + index, shared.values[y * pitch + x]); });
  }
}

// clang-format off
#include "stages/retarget/coherent/camera.inl"
#include "stages/retarget/coherent/energy.inl"
#include "stages/retarget/coherent/seams.inl"
#include "stages/retarget/coherent/smooth.inl"
#include "stages/retarget/coherent/settle.inl"
// clang-format on
