#pragma once

#include <string>

struct AVFrame;

namespace skysift::av {

/// Catches the first error that a demuxer logs on this thread while the object lives.
///
/// Some causes, such as a Matroska file that ends early, are told nowhere else. The rest of libav's log goes
/// to ours at the debug level, from the first use of this class or of `capture_log` on.
class DemuxerComplaint {
 public:
  DemuxerComplaint();
  ~DemuxerComplaint();
  DemuxerComplaint(const DemuxerComplaint&) = delete;
  DemuxerComplaint& operator=(const DemuxerComplaint&) = delete;

  /// Empty if there was none.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Has the errors that a decoder logs on this thread from now on count against `picture`. With several
/// threads, FFmpeg 5 loses the flags that would tell of them.
void blame_decoder_errors_on(AVFrame& picture);
bool was_blamed(const AVFrame& picture);

void capture_log();

}  // namespace skysift::av
