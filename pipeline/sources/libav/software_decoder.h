#pragma once

#include <deque>

#include "pipeline/sources/decoder.h"
#include "pipeline/sources/libav/complaints.h"
#include "pipeline/sources/libav/frame_importer.h"
#include "pipeline/sources/libav/libav.h"

namespace skysift {

/// Decodes with libavcodec.
class SoftwareDecoder final : public Decoder {
 public:
  /// Throws Error if FFmpeg has no decoder for the stream.
  SoftwareDecoder(const AVCodecParameters& stream, const PictureStore& store, int threads);

  void send(const AVPacket& packet, const DecodedHandler& handle) override;
  void drain(const DecodedHandler& handle) override;

 private:
  void decode(const AVPacket* packet, const DecodedHandler& handle);

  av::DecoderMishaps mishaps_;  ///< Outlives the codec, whose threads set it.
  av::Owned<AVCodecContext> codec_;
  av::Owned<AVFrame> frame_ = av::own(av_frame_alloc());
  FrameImporter importer_;
  std::deque<std::int64_t> in_threads_;  ///< The timestamps of the packets that have no verdict yet.
};

}  // namespace skysift
