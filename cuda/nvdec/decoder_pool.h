#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "cuda/nvdec/nvdec_api.h"

namespace skysift::cuda {

/// Keeps the driver's decoders from one file to the next, and sets them to smaller pictures where needed.
/// That takes no time. Making one takes as long as decoding 20 pictures, and the driver makes only one at a
/// time. Thread-safe.
class DecoderPool {
 public:
  struct Kind {
    StreamShape shape;
    int surfaces = 0;

    bool operator==(const Kind&) const = default;
  };

 private:
  struct Entry {
    CUvideodecoder decoder;
    Kind kind;      ///< That it is set to.
    Size capacity;  ///< The coded size that it was made for.

    [[nodiscard]] std::size_t bytes() const;
    /// The memory that it would hold needlessly. Nothing if it cannot be set to `wanted`.
    [[nodiscard]] std::optional<std::size_t> waste_as(const Kind& wanted) const;
  };

 public:
  /// A decoder, which goes back to the pool when it is let go.
  class Lease {
   public:
    /// Throws HardwareRefusal.
    Lease(DecoderPool& pool, const Kind& kind) : pool_(pool), kind_(kind), entry_(pool.take(kind)) {}
    ~Lease() { pool_.give_back(entry_, kind_, is_sound_); }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    [[nodiscard]] CUvideodecoder get() const { return entry_.decoder; }
    [[nodiscard]] const Kind& kind() const { return kind_; }
    /// It has failed, and is not to be used again.
    void condemn() { is_sound_ = false; }

   private:
    DecoderPool& pool_;
    Kind kind_;
    Entry entry_;
    bool is_sound_ = true;
  };

  /// Idle decoders of other kinds may hold `spare_bytes`, and so may the unused parts of busy ones.
  DecoderPool(const NvdecApi& api, std::size_t spare_bytes) : api_(api), spare_bytes_(spare_bytes) {}
  ~DecoderPool() { destroy(idle_); }
  DecoderPool(const DecoderPool&) = delete;
  DecoderPool& operator=(const DecoderPool&) = delete;

  /// Whether a decoder is idle that could be set to pictures of this shape.
  [[nodiscard]] bool has_idle(const StreamShape& shape);

 private:
  Entry take(const Kind& kind);
  void give_back(const Entry& entry, const Kind& kind, bool is_sound);
  std::optional<Entry> await_idle_or_turn(const Kind& kind);
  Entry create_in_turn(const Kind& kind);
  void trim_idle(const Kind& wanted, std::size_t most_bytes);
  [[nodiscard]] bool reconfigure(Entry& entry, const Kind& kind) const;
  [[nodiscard]] Entry create(const Kind& kind) const;
  void destroy(const std::deque<Entry>& entries) const;

  const NvdecApi& api_;
  const std::size_t spare_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_creating_ = false;
  std::deque<Entry> idle_;  ///< Longest idle first.
  std::size_t wasted_bytes_ = 0;
};

}  // namespace skysift::cuda
