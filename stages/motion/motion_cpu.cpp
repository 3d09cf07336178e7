#include <algorithm>
#include <limits>

#include "stages/cpu/parallel.h"
#include "stages/motion/motion.h"
#include "stages/motion/sampling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/motion/motion_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/motion/ransac.inl"

/// A team of one. The compiler vectorises its loops for the instruction set.
struct OneThread {
  template <class Work>
  void each(int count, const Work work) const {
    for (int i = 0; i < count; ++i) {
      work(i);
    }
  }

  template <class Work>
  void once(const Work& work) const {
    work();
  }

  template <class Value>
  [[nodiscard]] int sum(int count, const Value value) const {
    int total = 0;
    for (int i = 0; i < count; ++i) {
      total += value(i);
    }
    return total;
  }

  template <class Value>
  [[nodiscard]] int least(int count, const Value value) const {
    int lowest = std::numeric_limits<int>::max();
    const auto sum_alone = [this](int terms, const auto& term) { return this->sum(terms, term); };
    for (int i = 0; i < count; ++i) {
      lowest = std::min(lowest, value(i, sum_alone));
    }
    return lowest;
  }
};

/// The loops over matches ask whether the model is epipolar. They are vectorised only if the compiler knows,
/// which it does in one flat function with its own copy of `op`.
template <bool kIsEpipolar>
HWY_NOINLINE HWY_FLATTEN void estimate(const Motion& op, int frame) {
  const Motion known = op;
  if ((known.model == motion::Model::kFundamental) == kIsEpipolar) {
    const OneThread team;
    ransac::Workspace workspace;
    ransac::Estimator(known, frame, team, workspace).run();
  }
}

}  // namespace

void estimate_motion(const Motion& op, int frame) {
  (op.model == motion::Model::kFundamental ? estimate<true> : estimate<false>)(op, frame);
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(estimate_motion);

void run_on_cpu(const Motion& op, int frames) {
  for_each_item(frames, 1, 1, [&](int frame, int /*item*/) {
    HWY_DYNAMIC_DISPATCH(estimate_motion)(op, frame);
  });
}

}  // namespace skysift
#endif
