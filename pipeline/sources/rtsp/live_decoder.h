#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/media/packet_screen.h"
#include "pipeline/media/parameter_sets.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/rtsp/rtp.h"
#include "pipeline/sources/rtsp/video_track.h"
#include "pipeline/sources/video/decoder_choice.h"

namespace skysift::rtsp {

/// Decodes the pictures of one connection, from its first key frame on. Whenever their size or format
/// changes, it chooses anew between the hardware and software.
class LiveDecoder {
 public:
  /// `name` is for the log. It resets `screen` for the track.
  LiveDecoder(std::string name, const VideoTrack& track, const ReadContext& context, PacketScreen& screen,
              DecodedHandler handle);

  /// Returns false if the picture will not come out, for want of those that it is built on.
  bool send(std::vector<std::uint8_t> picture, std::int64_t timestamp);
  /// Gives out the pictures that are held back, and leaves out those that follow until a key frame.
  void interrupt();
  /// From the next key frame on, software trades delay for speed.
  void hurry() { in_a_hurry_ = true; }

 private:
  struct CloseParser {
    void operator()(AVCodecParserContext* parser) const { av_parser_close(parser); }
  };

  bool is_key_frame(const AVPacket& packet);
  bool renew_decoder();
  void choose_decoder();
  int settle_threads();
  [[nodiscard]] int wanted_threads() const;

  std::string name_;
  const ReadContext& context_;
  PacketScreen& screen_;
  DecodedHandler handle_;
  bool is_hevc_;
  ParameterSets parameter_sets_;
  av::Owned<AVCodecContext> parser_context_ = av::own(avcodec_alloc_context3(nullptr));
  std::unique_ptr<AVCodecParserContext, CloseParser> parser_;
  av::Owned<AVCodecParameters> stream_ = av::own(avcodec_parameters_alloc());
  std::optional<DecoderChoice> choice_;
  std::unique_ptr<Decoder> decoder_;  ///< After `stream_`, which it refers to.
  int threads_ = 0;                   ///< Of software; 0 with the hardware.
  bool interrupted_ = true;
  bool in_a_hurry_ = false;
};

}  // namespace skysift::rtsp
