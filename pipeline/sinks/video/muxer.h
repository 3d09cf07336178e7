#pragma once

#include <string>

#include "pipeline/media/libav.h"
#include "pipeline/storage/atomic_file.h"

namespace skysift::video {

/// A container that is being written, to a file or a server. Errors give `failure`, and then the cause.
class Muxer {
 public:
  /// `url` is in no message of ours.
  Muxer(const char* format, const std::string& url, std::string failure, AVIOInterruptCB interrupt = {});
  ~Muxer();
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;

  // Until `begin`.
  AVStream& add_stream(AVRational tick);
  AVStream& add_stream(const AVCodecContext& encoder);
  [[nodiscard]] AVDictionary*& tags() { return container_->metadata; }
  /// Has the streams and packets also go into `journal`, unless that is null. It must outlive the muxer.
  void keep_journal(AtomicFile* journal) { journal_ = journal; }

  /// `options` are as in "name=value:name=value". Throws LoginRefused if the server does that.
  void begin(const char* options);
  /// The packet's times are in `tick`s. Streams are interleaved in the order of the calls.
  void write(const AVStream& stream, AVPacket& packet, AVRational tick);
  void finish();

 private:
  struct Close {
    void operator()(AVFormatContext* container) const;
  };

  std::string failure_;
  std::unique_ptr<AVFormatContext, Close> container_;
  AtomicFile* journal_ = nullptr;
  bool is_begun_ = false;
};

}  // namespace skysift::video
