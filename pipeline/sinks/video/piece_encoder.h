#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "pipeline/sinks/video/encoder_context.h"
#include "pipeline/threads/job_threads.h"

namespace skysift::video {

/// How many pieces may be encoded ahead of their turn, by all of a sink's files together. Thread-safe.
class PiecesAhead {
 public:
  /// By the machine's cores and memory.
  PiecesAhead();
  PiecesAhead(int most_pieces, std::size_t most_bytes)
      : most_bytes_(most_bytes), pieces_left_(most_pieces), bytes_left_(most_bytes) {}

  /// Room for one whose pictures take `bytes`, while the result lives. Null if there is none, or if it would
  /// never have company: a single piece ahead only holds memory.
  std::shared_ptr<void> try_enter(std::size_t bytes);

 private:
  const std::size_t most_bytes_;
  std::mutex mutex_;
  int pieces_left_;
  std::size_t bytes_left_;
};

/// Encodes a video in pieces, each with an x264 of its own, so that several can be at work side by side. One
/// alone finds work for few cores in small pictures. How many run at once leaves no trace in the bytes.
/// Throws Error with the cause.
class PieceEncoder {
 public:
  /// x264's longest interval between key frames.
  static constexpr int kPiecePictures = 250;

  using OpenCodec = std::function<av::Owned<AVCodecContext>()>;

  /// Whether it is x264, with pictures that are small enough to gain and to wait in memory. A slow preset's
  /// encoders are large, and a stop would wait long for their pieces.
  static bool suits(const AVCodecContext& codec, const std::string& preset);

  /// `open` gives the encoders that follow `first`, with the same settings. `ahead` must outlive this.
  PieceEncoder(av::Owned<AVCodecContext> first, OpenCodec open, PiecesAhead& ahead);
  ~PieceEncoder();

  /// Hands on the packets of the pieces that it had to wait for.
  void encode(av::Owned<AVFrame> picture, const PacketHandler& handle);
  /// Nothing may follow.
  void drain(const PacketHandler& handle);

 private:
  class Piece;

  void begin_piece(const AVFrame& first, const PacketHandler& handle);
  void finish_oldest(const PacketHandler& handle);

  av::Owned<AVCodecContext> first_codec_;
  OpenCodec open_;
  PiecesAhead& ahead_;
  JobThreads threads_;
  std::deque<std::unique_ptr<Piece>> pieces_;
  std::int64_t pictures_ = 0;
  std::deque<std::int64_t> decoding_times_;  ///< The pictures' timestamps that no packet has taken yet.
  bool is_first_piece_ = true;
};

}  // namespace skysift::video
