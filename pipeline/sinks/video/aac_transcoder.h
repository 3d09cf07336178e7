#pragma once

extern "C" {
#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>
}

#include <functional>
#include <memory>
#include <optional>

#include "pipeline/media/libav.h"

namespace skysift::video {

/// Decodes a sound track and encodes it as AAC, keeping its times. Packets that are damaged leave a gap.
class AacTranscoder {
 public:
  /// `handle` gets packets with their times in samples. Throws Error if a codec is missing.
  AacTranscoder(const AVStream& source, std::function<void(AVPacket&)> handle);

  /// False if the packet is damaged.
  bool add(const AVPacket& packet) { return decode(&packet); }
  void finish();

  [[nodiscard]] const AVCodecContext& encoder() const { return *encoder_; }

 private:
  struct Free {
    void operator()(SwrContext* resampler) const { swr_free(&resampler); }
    void operator()(AVAudioFifo* samples) const { av_audio_fifo_free(samples); }
  };

  bool decode(const AVPacket* packet);
  /// Makes room for a gap before `sound`. False if its time has been filled already.
  bool keep_time(const AVFrame& sound);
  void resample(const AVFrame* sound);
  void encode(int samples);
  [[nodiscard]] av::Owned<AVFrame> make_frame() const;

  std::function<void(AVPacket&)> handle_;
  av::Owned<AVCodecContext> decoder_;
  av::Owned<AVCodecContext> encoder_;
  std::unique_ptr<SwrContext, Free> resampler_;
  std::unique_ptr<AVAudioFifo, Free> waiting_;
  std::optional<std::int64_t> position_;  ///< Of the first sample that waits.
};

}  // namespace skysift::video
