#pragma once

#include "pipeline/media/libav.h"

namespace skysift {

/// Brings H.264 and HEVC to Annex B form, with start codes, and checks what can be checked without decoding.
///
/// FFmpeg's filters for this put the container's parameter sets after newer ones in the stream.
class AnnexBConverter {
 public:
  /// Throws Error if the stream's header is damaged.
  explicit AnnexBConverter(const AVCodecParameters& stream);

  /// The stream as it is after conversion.
  [[nodiscard]] const AVCodecParameters& parameters() const { return *parameters_; }

  /// Null if the packet is damaged.
  av::Owned<AVPacket> convert(const AVPacket& packet);

 private:
  void read_header(const AVCodecParameters& stream);

  av::Owned<AVCodecParameters> parameters_ = av::own(avcodec_parameters_alloc());
  std::size_t length_bytes_ = 0;  ///< Before each unit; 0 if the stream has start codes already.
};

}  // namespace skysift
