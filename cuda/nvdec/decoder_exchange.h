#pragma once

#include <chrono>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "cuda/nvdec/decoder_pool.h"

namespace skysift::cuda {

/// Spreads cameras over the engines. Thread-safe.
///
/// The driver sends a decoder's pictures to the engines in turn, whatever their load. So cameras that are in
/// step once wait for each other at every frame, and no call chooses an engine. But any decoder can go on
/// from an IDR picture. There, a camera that has had to wait trades its decoder for a spare one, which is at
/// some other turn, and a camera that has not keeps it. Within seconds, all have found a quiet place.
class DecoderExchange {
 public:
  using Decoder = std::unique_ptr<DecoderPool::Lease>;
  using Duration = std::chrono::steady_clock::duration;

 private:
  /// The cameras that can use each other's decoders.
  struct Group {
    DecoderPool::Kind kind;
    std::size_t cameras = 0;
    std::size_t promised_spares = 0;  ///< Those that are being made count too.
    std::vector<Decoder> spares = {};
    /// What the last few pictures took, by the class of their size in bytes.
    std::map<int, std::deque<Duration>> times = {};
  };

 public:
  /// One camera's part in it, for one thread.
  class Seat {
   public:
    /// Call it from the parser's sequence callback, since it may take a spare decoder from the pool.
    Seat(DecoderExchange& exchange, const DecoderPool::Kind& kind);
    ~Seat();
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;

    /// A picture of so many bytes has taken so long, with any wait for its engine.
    void note(std::size_t bytes, Duration time);
    /// Call it before an IDR picture, and only if `decoder` holds none that has yet to be fetched.
    void trade_if_crowded(Decoder& decoder);

   private:
    DecoderExchange& exchange_;
    std::list<Group>::iterator group_;
    // Since the last chance to trade:
    Duration longest_{};
    int largest_class_ = 0;
  };

  explicit DecoderExchange(DecoderPool& pool) : pool_(pool) {}

 private:
  DecoderPool& pool_;
  std::mutex mutex_;
  std::list<Group> groups_;
  std::minstd_rand random_;
};

}  // namespace skysift::cuda
