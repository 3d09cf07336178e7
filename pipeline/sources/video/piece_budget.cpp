#include "pipeline/sources/video/piece_budget.h"

#include <algorithm>

#include "pipeline/core/host_memory.h"
#include "pipeline/sources/video/decoding_needs.h"

namespace skysift {
namespace {

/// An engine is no faster with smaller pictures.
constexpr std::size_t kLeastPixels = 250'000;
/// A piece of those takes a few milliseconds, and any thread can be held up for as long. So their sessions
/// may get so many times as far ahead.
constexpr int kSlackOfSmallPictures = 3;

}  // namespace

PieceBudget::PieceBudget(const Demuxer& demuxer, const ReadContext& context, bool on_hardware)
    : budget_(context.budget),
      stream_(demuxer.parameters()),
      hardware_(on_hardware ? context.hardware : nullptr),
      session_bytes_(session_bytes(demuxer.parameters())),
      held_bytes_(held_bytes(demuxer, context)),
      host_bytes_(available_memory() / 4),
      slack_(Size{stream_.width, stream_.height}.area() < kLeastPixels ? kSlackOfSmallPictures : 1) {}

int PieceBudget::useful_sessions() const {
  const DecodeBudget::Share share = budget_.share();
  if (hardware_ != nullptr) {
    return share.sessions;
  }
  return static_cast<int>(std::clamp<std::size_t>(host_bytes_ / session_bytes_, 1, share.cores));
}

// Sessions fall into step one behind the other. The oldest hands its pictures on, and the others have half a
// piece waiting on average.
int PieceBudget::sessions(std::size_t pictures, const Cost& cost) const {
  const std::size_t bytes = budget_.share().bytes;
  int sessions = useful_sessions();
  while (sessions > 1 && fixed_bytes(sessions, cost) + (sessions - 1) * pictures * cost.each / 2 > bytes) {
    --sessions;
  }
  return sessions;
}

// The time that is left shrinks from 1/n to 1/(n + 1) of what one session would need.
bool PieceBudget::pays_to_add_to(int sessions, std::size_t pictures) const {
  const std::size_t work = pictures * std::max(Size{stream_.width, stream_.height}.area(), kLeastPixels);
  return hardware_ == nullptr || work >= hardware_->opening_cost(stream_) * sessions * (sessions + 1);
}

std::size_t PieceBudget::waiting_bytes(std::size_t pictures, const Cost& cost) const {
  const int count = sessions(pictures, cost);
  const std::size_t bytes = budget_.share().bytes;
  const std::size_t left = bytes - std::min(bytes, fixed_bytes(count, cost));
  return std::min(left, (count - 1) * pictures * cost.each * slack_);
}

int PieceBudget::pieces_ahead(int sessions) const {
  return slack_ * (sessions + sessions / 2);
}

std::size_t PieceBudget::packet_bytes() const {
  return std::min(budget_.share().bytes / 2, host_bytes_);
}

std::size_t PieceBudget::fixed_bytes(int sessions, const Cost& cost) const {
  return (hardware_ != nullptr ? sessions : 1) * session_bytes_ + held_bytes_ + cost.once;
}

}  // namespace skysift
