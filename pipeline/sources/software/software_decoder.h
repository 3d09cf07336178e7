#pragma once

#include <array>
#include <deque>

#include "pipeline/media/complaints.h"
#include "pipeline/media/libav.h"
#include "pipeline/sources/decoder.h"
#include "pipeline/sources/software/frame_importer.h"

namespace skysift {

/// Decodes with libavcodec.
class SoftwareDecoder final : public Decoder {
 public:
  /// Throws Error if FFmpeg has no decoder for the stream.
  SoftwareDecoder(const AVCodecParameters& stream, const PictureStore& store, int threads);

  void send(const AVPacket& packet, const DecodedHandler& handle) override;
  void drain(const DecodedHandler& handle) override;

 private:
  static constexpr int kMaxThreads = 16;

  struct SentPacket {
    std::optional<std::int64_t> timestamp;
    bool needs_earlier = false;  ///< Otherwise decoding may begin here, whatever is missing before.
    av::DecoderMishaps mishaps;
  };

  void note_key(const AVPacket& key);
  void decode(const AVPacket* packet, const DecodedHandler& handle);
  void report_failure(int error, const DecodedHandler& handle);
  static void report_mishaps(SentPacket& packet, const DecodedHandler& handle);
  [[nodiscard]] bool has_verdict(const SentPacket& packet, bool is_draining, int result) const;

  /// Used in turn. They outlive the codec, whose threads write to them.
  std::array<SentPacket, kMaxThreads + 1> sent_;
  std::size_t sent_count_ = 0;
  std::deque<SentPacket*> in_threads_;
  int threads_ = 1;                ///< Those that work on a packet each.
  bool is_at_open_start_ = false;  ///< The last packet was that of `open_start_`.
  bool has_had_key_ = false;
  /// The timestamp of the H.264 key frame that decoding began with, if it is whole, and no IDR picture has
  /// come.
  std::optional<std::int64_t> open_start_;
  av::Owned<AVCodecContext> codec_;
  av::Owned<AVFrame> frame_ = av::own(av_frame_alloc());
  FrameImporter importer_;
};

}  // namespace skysift
