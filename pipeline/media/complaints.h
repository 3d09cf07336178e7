#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/core/view.h"

struct AVFrame;

namespace skysift::av {

struct Complaint {
  std::string text;
  std::int64_t byte = 0;  ///< How far the demuxer had read.
};

/// Catches the errors that a demuxer logs on this thread while the object lives.
///
/// Some causes, such as a Matroska file that ends early, are told nowhere else. The rest of libav's log goes
/// to ours at the debug level, from the first use of this class or of `capture_log` on.
class DemuxerComplaint {
 public:
  DemuxerComplaint();
  ~DemuxerComplaint();
  DemuxerComplaint(const DemuxerComplaint&) = delete;
  DemuxerComplaint& operator=(const DemuxerComplaint&) = delete;

  /// Of the first; empty if there was none.
  [[nodiscard]] std::string text() const { return all_.empty() ? "" : all_.front().text; }
  [[nodiscard]] const std::vector<Complaint>& all() const { return all_; }

 private:
  std::vector<Complaint> all_;
};

/// Catches the size of a picture that libav refuses on this thread while the object lives. Its error codes do
/// not tell a picture that is too large from a damaged one.
class SizeComplaint {
 public:
  SizeComplaint();
  ~SizeComplaint();
  SizeComplaint(const SizeComplaint&) = delete;
  SizeComplaint& operator=(const SizeComplaint&) = delete;

  /// Throws Error, which names the limits, if a picture past them was refused.
  void check() const;

 private:
  Size refused_;
};

/// Has the errors that a decoder logs on this thread from now on count against `picture`. With several
/// threads, FFmpeg 5 loses the flags that would tell of them.
void blame_decoder_errors_on(AVFrame& picture);
bool was_blamed(const AVFrame& picture);

/// What a decoder's threads find in a packet, and libavcodec does not pass on. A decoder's `opaque` is null,
/// or one of these. Each thread keeps the value that it had when its packet was sent.
struct DecoderMishaps {
  std::atomic<bool> out_of_memory = false;
  /// The HEVC decoder passes over some slices that it cannot decode with only a log line.
  std::atomic<bool> lost_slice = false;
  /// From the sender: the packet's picture is only to be checked for damage, and not given out.
  bool is_hidden = false;
};

void capture_log();

/// Makes `capture_log` do nothing, for a process that is not ours. Some errors are then less exact.
void leave_log_alone();

}  // namespace skysift::av
