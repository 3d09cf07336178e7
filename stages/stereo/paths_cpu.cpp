// Two sweeps, down and up, each take half of the paths. The first stores what they add to each cost, and the
// second picks the winners.
//
// A sweep goes through a band of rows in slanted steps, whose pixels do not depend on each other. Each band
// follows the one before it closely, on another core.

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "pipeline/core/picture.h"
#include "stages/cpu/parallel.h"
#include "stages/stereo/stereo_cpu.h"
#include "stages/stereo/winner.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/stereo/paths_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::stereo::HWY_NAMESPACE {
namespace {

#include "stages/stereo/candidates.inl"

constexpr int kRows = CpuSums::kBandRows;
constexpr int kSkew = CpuSums::kSkew;

/// A band tells the next of its progress about so many times, so that several are under way at any width.
constexpr int kReports = 16;
constexpr int kFewestStepsToReport = 16;

/// The steps for which nibbles are unpacked at once.
constexpr int kChunkSteps = 256;
static_assert(kChunkSteps + kMaxDisparities <= kNibblePitch);

/// How many steps early the lines and the rows of planes are asked for.
constexpr int kLinesAhead = 4;
constexpr int kRowsAhead = 48;

void wait_for(const std::atomic<int>& progress, int steps) {
  for (int seen = progress; seen < steps; seen = progress) {
    progress.wait(seen);
  }
}

template <int kAxes, Sweep kSweep>
class Band {
 public:
  Band(const Job& job, int frame, int band)
      : job_(job),
        frame_(frame),
        layout_{job.out.size, job.depth},
        top_(band * kRows),
        rows_(std::min(kRows, job.out.size.height - top_)),
        sums_(job.sums[frame] + layout_.state_bytes() + band * layout_.band_bytes()),
        tables_(job.settings.disparities) {
    std::ranges::fill(row_lines_, 0xFF);
    std::ranges::fill(winners_, Winner{0, 0, Winner::kNoCost, Winner::kNoCost});
  }

  /// Both count a band's finished steps. The first band has no leader.
  void run(const std::atomic<int>* leader, std::atomic<int>& progress) {
    const int steps = layout_.steps();
    const int report_steps = std::max(steps / kReports, kFewestStepsToReport);
    for (int done = 0; done < steps;) {
      const int count = std::min(kChunkSteps, steps - done);
      const int first = kSweep == kForward ? done : steps - done - count;
      unpack_codes(first, count);
      for (int i = 0; i < count; ++i) {
        if (leader && done % report_steps == 0) {
          wait_for(*leader, std::min(done + report_steps + kSkew * kRows + kLinesAhead, steps));
        }
        const int in_chunk = kSweep == kForward ? i : count - 1 - i;
        prefetch(first + in_chunk);
        take_step(first + in_chunk, in_chunk);
        ++done;
        if (done % report_steps == 0 || done == steps) {
          progress = done;
          progress.notify_all();
        }
      }
    }
    hwy::FlushStream();
  }

 private:
  void unpack_codes(int first_step, int count) {
    for (int row = 0; row < rows_; ++row) {
      const int left = first_step - kSkew * row;
      const int first = std::max(left, 0);
      const int length = std::min(left + count, layout_.size.width) + layout_.depth - first;
      const std::uint32_t* HWY_RESTRICT codes = job_.right_codes.row(top_ + row, frame_) + first;
      std::uint8_t* HWY_RESTRICT nibbles = nibbles_[row] + first - left;
      for (int x = 0; x < length; ++x) {
        for (int byte = 0; byte < kNibbles / 2; ++byte) {
          const auto bits = static_cast<std::uint8_t>(codes[x] >> 8 * byte);
          nibbles[2 * byte * kNibblePitch + x] = bits & 15;
          nibbles[(2 * byte + 1) * kNibblePitch + x] = bits >> 4;
        }
      }
    }
  }

  [[nodiscard]] HWY_INLINE static std::uint8_t* line_at(std::uint8_t* lines, const CpuSums& layout, int axis,
                                                        std::ptrdiff_t x, std::ptrdiff_t y) {
    const std::ptrdiff_t index = axis == kAlongColumn ? x
                                 : axis == kDownRight ? x - y + layout.size.height
                                                      : x + y;
    return lines + CpuSums::kGap + (axis - kAlongColumn) * layout.axis_bytes() + index * layout.line_bytes();
  }

  /// The lines that enter the band come from another core, and there are too many rows for the hardware to
  /// follow.
  HWY_INLINE void prefetch(int step) const {
    constexpr int kSign = kSweep == kForward ? 1 : -1;
    const auto column = [&](int row, int ahead) {
      return std::clamp(step + kSign * ahead - kSkew * row, 0, layout_.size.width - 1);
    };
    const int entry = kSweep == kForward ? 0 : rows_ - 1;
    for (int axis = kAlongColumn; axis < kAxes; ++axis) {
      const std::uint8_t* line =
          line_at(job_.sums[frame_], layout_, axis, column(entry, kLinesAhead), top_ + entry);
      for (int offset = -CpuSums::kGap; offset <= layout_.depth; offset += 64) {
        hwy::Prefetch(line + offset);
      }
    }
    const int row = std::min(step % kRows, rows_ - 1);
    const int x = column(row, kRowsAhead);
    hwy::Prefetch(job_.left_codes.row(top_ + row, frame_) + x);
    hwy::Prefetch(job_.penalties[kSweep].row(top_ + row, frame_) + x);
    if constexpr (kSweep == kBackward) {
      hwy::Prefetch(job_.winners.row(top_ + row, frame_) + x);
      hwy::Prefetch(job_.claims.row(top_ + row, frame_) + x);
    }
  }

  HWY_INLINE void take_step(int step, int in_chunk) {
    const CpuSums layout = layout_;
    const int depth = layout.depth;
    const int first_row = divide_up(std::max(step - layout.size.width + 1, 0), kSkew);
    const int end_row = std::min(step / kSkew + 1, rows_);
    std::uint8_t* const sums = sums_ + static_cast<std::size_t>(step) * kRows * depth;
    std::uint8_t* const lines = job_.sums[frame_];
    const std::uint32_t* const codes = job_.left_codes.row(0, frame_);
    const std::uint32_t* const penalties = job_.penalties[kSweep].row(0, frame_);
    const std::ptrdiff_t pitch = job_.left_codes.pitch;
    const Bytes p1 = hn::Set(ByteTag(), job_.settings.p1);

    for (int row = first_row, top = top_; row < end_row; ++row) {
      const std::ptrdiff_t x = step - kSkew * row;
      const std::ptrdiff_t y = top + row;
      Pixel<kAxes> pixel{codes[y * pitch + x],
                         nibbles_[row] + in_chunk,
                         reinterpret_cast<const std::uint8_t*>(penalties + y * pitch + x),
                         {}};
      pixel.lines[kAlongRow] = row_lines_ + CpuSums::kGap + row * layout.line_bytes();
      for (int axis = kAlongColumn; axis < kAxes; ++axis) {
        pixel.lines[axis] = line_at(lines, layout, axis, x, y);
      }
      advance(pixel, tables_, depth, p1, [&](int first, Bytes costs, Bytes extras) HWY_ATTR {
        if constexpr (kSweep == kForward) {
          hn::Stream(extras, ByteTag(), sums + row * depth + first);
        } else {
          hwy::Prefetch(sums + (row - kRows) * depth + first);
          hn::Store(costs, ByteTag(), candidates_[row].costs + first);
          hn::Store(extras, ByteTag(), candidates_[row].extras + first);
        }
      });
    }
    if constexpr (kSweep == kBackward) {
      pick_winners(step, first_row, end_row, sums);
    }
  }

  HWY_INLINE void pick_winners(int step, int first_row, int end_row, const std::uint8_t* sums) {
    const Settings settings = job_.settings;
    const View<Level> winners = job_.winners;
    const View<std::uint32_t> claims = job_.claims;
    const int depth = layout_.depth;
    for (int row = first_row; row < end_row; ++row) {
      candidates_[row].template make_keys<2 * kAxes>(sums + row * depth, tables_, depth);
    }
    // Short loops let the core overlap the rows' long chains, and the one with the division is vectorised.
    for (int row = first_row; row < end_row; ++row) {
      winners_[row] = candidates_[row].winner(depth);
    }
    Level levels[kRows];
    for (int row = 0; row < kRows; ++row) {
      levels[row] = winners_[row].level(settings);
    }
    for (int row = first_row, top = top_, frame = frame_; row < end_row; ++row) {
      const int x = step - kSkew * row;
      const Winner winner = winners_[row];
      const bool has_rival = candidates_[row].has_rival(winner, winner.rival_limit(settings), depth);
      winners.row(top + row, frame)[x] = levels[row] * Level{!has_rival};
      std::uint32_t& claim = claims.row(top + row, frame)[x + winner.index];
      claim = std::min(claim, winner.claim());
    }
  }

  const Job& job_;
  int frame_;
  CpuSums layout_;
  int top_;
  int rows_;
  std::uint8_t* sums_;
  Tables tables_;
  alignas(64) std::uint8_t row_lines_[kRows * (CpuSums::kGap + kMaxDisparities) + CpuSums::kGap];
  alignas(64) std::uint8_t nibbles_[kRows][kNibbles * kNibblePitch + 64];
  Candidates candidates_[kRows];
  Winner winners_[kRows];
};

template <int kAxes, Sweep kSweep>
void sweep(const Job& job, int frame) {
  const int bands = CpuSums{job.out.size, job.depth}.bands();
  std::array<std::atomic<int>, kMaxPictureSide / kRows> progress{};
  // Bands are handed out in their order, so the one that a thread waits for is always being worked on.
  std::atomic<int> next = 0;
  for_each_item(1, bands, 1, [&](int /*frame*/, int /*item*/) {
    const int turn = next++;
    Band<kAxes, kSweep> band(job, frame, kSweep == kForward ? turn : bands - 1 - turn);
    band.run(turn > 0 ? &progress[turn - 1] : nullptr, progress[turn]);
  });
}

}  // namespace

void sweep_frame(const Job& job, int frame) {
  std::memset(job.sums[frame], 0xFF, CpuSums{job.out.size, job.depth}.state_bytes());
  if (job.settings.paths == 8) {
    sweep<4, kForward>(job, frame);
    sweep<4, kBackward>(job, frame);
  } else {
    sweep<2, kForward>(job, frame);
    sweep<2, kBackward>(job, frame);
  }
}

}  // namespace skysift::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::stereo {

HWY_EXPORT(sweep_frame);

void find_winners_on_cpu(const Job& job, int frames) {
  for_each_item(frames, 1, 1, [&](int frame, int /*item*/) {
    HWY_DYNAMIC_DISPATCH(sweep_frame)(job, frame);
  });
}

}  // namespace skysift::stereo
#endif
