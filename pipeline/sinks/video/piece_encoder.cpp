#include "pipeline/sinks/video/piece_encoder.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>
#include <vector>

#include "pipeline/core/host_device.h"
#include "pipeline/core/host_memory.h"
#include "pipeline/media/encode.h"
#include "pipeline/sinks/video/software_encoder.h"
#include "pipeline/threads/bounded_queue.h"

namespace skysift::video {
namespace {

constexpr int kCoresPerPiece = 2;
/// One encoder alone keeps about half of these busy.
constexpr int kFewestCores = 8;
constexpr std::size_t kMostBytesAhead = std::size_t{256} << 20;
/// For a piece that has no room ahead.
constexpr std::size_t kUsualWaitingPictures = 4;

int useful_pieces() {
  const int cores = available_cores();
  return cores >= kFewestCores ? cores / kCoresPerPiece : 0;
}

}  // namespace

PiecesAhead::PiecesAhead()
    : PiecesAhead(useful_pieces(), std::min(kMostBytesAhead, available_memory() / 16)) {}

std::shared_ptr<void> PiecesAhead::try_enter(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  if (pieces_left_ == 0 || bytes > std::min(bytes_left_, most_bytes_ / 2)) {
    return nullptr;
  }
  --pieces_left_;
  bytes_left_ -= bytes;
  lock.unlock();
  return {this, [bytes](PiecesAhead* owner) {
            const std::lock_guard again(owner->mutex_);
            ++owner->pieces_left_;
            owner->bytes_left_ += bytes;
          }};
}

/// An encoder with a thread that feeds it.
class PieceEncoder::Piece {
 public:
  using Packets = std::vector<av::Owned<AVPacket>>;

  /// With `room`, all of its pictures may wait.
  Piece(av::Owned<AVCodecContext> codec, std::shared_ptr<void> room, JobThreads& threads)
      : room_(std::move(room)),
        pictures_(room_ ? kPiecePictures : kUsualWaitingPictures),
        packets_(threads.start(
            [this, codec = std::move(codec)]() mutable { return encode_all(std::move(codec)); })) {}
  Piece(const Piece&) = delete;
  Piece& operator=(const Piece&) = delete;
  ~Piece() {
    is_abandoned_ = true;
    pictures_.close();
    if (packets_.valid()) {
      packets_.wait();
    }
  }

  void add(av::Owned<AVFrame> picture) {
    if (!pictures_.push(std::move(picture))) {
      packets_.get();  // Only a failure closes the queue this early.
    }
  }
  void close() { pictures_.close(); }
  /// Waits for the end of a closed piece.
  Packets take_packets() { return packets_.get(); }

 private:
  Packets encode_all(av::Owned<AVCodecContext> codec) try {
    Packets packets;
    const auto keep = [&](AVPacket& packet) {
      if (packets.empty()) {
        drop_settings_text(*codec, packet);
      }
      av_packet_move_ref(packets.emplace_back(av::own(av_packet_alloc())).get(), &packet);
    };
    while (const std::optional<av::Owned<AVFrame>> picture = pictures_.pop()) {
      if (is_abandoned_) {
        return {};
      }
      av::encode(*codec, picture->get(), keep);
    }
    av::encode(*codec, nullptr, keep);
    return packets;
  } catch (...) {
    pictures_.close();
    throw;
  }

  std::shared_ptr<void> room_;
  BoundedQueue<av::Owned<AVFrame>> pictures_;
  std::atomic<bool> is_abandoned_ = false;
  std::future<Packets> packets_;  ///< Last, since its job uses the above.
};

bool PieceEncoder::suits(const AVCodecContext& codec, const std::string& preset) {
  constexpr Size kLargest{640, 360};
  return is_x264(codec) && !is_preset_from(preset, "slow") &&
         Size{codec.width, codec.height}.area() <= kLargest.area();
}

PieceEncoder::PieceEncoder(av::Owned<AVCodecContext> first, OpenCodec open, PiecesAhead& ahead)
    : first_codec_(std::move(first)), open_(std::move(open)), ahead_(ahead) {}

PieceEncoder::~PieceEncoder() = default;

void PieceEncoder::encode(av::Owned<AVFrame> picture, const PacketHandler& handle) {
  const std::int64_t place = pictures_++ % kPiecePictures;
  if (place == 0) {
    begin_piece(*picture, handle);
  }
  // Two key frames in a row must differ in `idr_pic_id`, and the encoders know nothing of each other.
  if (place == kPiecePictures - 1) {
    picture->pict_type = AV_PICTURE_TYPE_P;
  }
  decoding_times_.push_back(picture->pts);
  pieces_.back()->add(std::move(picture));
  if (place == kPiecePictures - 1) {
    pieces_.back()->close();
  }
}

void PieceEncoder::drain(const PacketHandler& handle) {
  if (!pieces_.empty()) {
    pieces_.back()->close();
  }
  while (!pieces_.empty()) {
    finish_oldest(handle);
  }
}

void PieceEncoder::begin_piece(const AVFrame& first, const PacketHandler& handle) {
  const auto format = static_cast<AVPixelFormat>(first.format);
  const std::size_t picture_bytes = av_image_get_buffer_size(format, first.width, first.height, 1);
  std::shared_ptr<void> room = ahead_.try_enter(picture_bytes * kPiecePictures);
  while (!room && !pieces_.empty()) {
    finish_oldest(handle);
    room = ahead_.try_enter(picture_bytes * kPiecePictures);
  }
  pieces_.push_back(
      std::make_unique<Piece>(first_codec_ ? std::move(first_codec_) : open_(), std::move(room), threads_));
}

// Each encoder makes up decoding times for its first packets, before its first picture. Only the first
// piece's are kept. Every other packet takes the next picture's timestamp, as it would from one encoder.
void PieceEncoder::finish_oldest(const PacketHandler& handle) {
  const Piece::Packets packets = pieces_.front()->take_packets();
  pieces_.pop_front();
  release_freed_memory();  // Or the holes that its encoder leaves in the heaps would add up.
  for (const av::Owned<AVPacket>& packet : packets) {
    const bool is_before_the_video = is_first_piece_ && packet->dts < decoding_times_.front();
    if (!is_before_the_video) {
      packet->dts = decoding_times_.front();
      decoding_times_.pop_front();
    }
    handle(*packet);
  }
  is_first_piece_ = false;
}

}  // namespace skysift::video
