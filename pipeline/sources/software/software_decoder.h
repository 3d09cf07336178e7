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
    av::DecoderMishaps mishaps;
  };

  void decode(const AVPacket* packet, const DecodedHandler& handle);
  void report_failure(int error, const DecodedHandler& handle);
  static void report_mishaps(SentPacket& packet, const DecodedHandler& handle);
  [[nodiscard]] bool has_verdict(const SentPacket& packet, bool is_draining, int result) const;

  /// Used in turn. They outlive the codec, whose threads write to them.
  std::array<SentPacket, kMaxThreads + 1> sent_;
  std::size_t sent_count_ = 0;
  std::deque<SentPacket*> in_threads_;
  int threads_ = 1;  ///< Those that work on a packet each.
  av::Owned<AVCodecContext> codec_;
  av::Owned<AVFrame> frame_ = av::own(av_frame_alloc());
  FrameImporter importer_;
};

}  // namespace skysift
