#include "cuda/jpeg/gpu_decoder.h"

#include <algorithm>
#include <cstring>

#include "cuda/jpeg/job.h"
#include "cuda/runtime/stream.h"
#include "pipeline/core/error.h"
#include "pipeline/sources/jpeg/intervals.h"

namespace skysift::jpeg {
namespace {

/// A core decodes less in the time that the launches take.
constexpr std::size_t kFewestBytes = std::size_t{48} << 10;
/// Positions are bits, in 32-bit numbers.
constexpr std::size_t kMostBytes = std::size_t{256} << 20;

/// Where a job's arrays lie in one block of memory. Those up to the pieces are uploaded.
struct Offsets {
  explicit Offsets(const Baseline& picture) {
    const Layout& layout = picture.layout;
    const std::size_t most_pieces = picture.coded.size() / kPieceBytes + layout.interval_count();
    BlockLayout block;
    doubt = block.add(sizeof(int));
    tables = block.add(sizeof(HuffmanTables));
    data = block.add(picture.coded.size() + kPaddingBytes);
    pieces = block.add(most_pieces * sizeof(Piece));
    passages = block.add(most_pieces * sizeof(Passage));
    totals = block.add(most_pieces * sizeof(Tally));
    handovers = block.add(divide_up(most_pieces, kPiecesInTeam) * kSettlingLaunches * sizeof(Cursor));
    starts = block.add(layout.units.area() * layout.blocks_in_unit * sizeof(BlockStart));
    end = block.size();
  }

  std::size_t doubt, tables, data, pieces, passages, totals, handovers, starts, end;
};

/// Returns their number. No piece spans two intervals, and even an empty one has a piece.
int cut_into_pieces(std::span<const std::uint32_t> ends, Piece* pieces) {
  int count = 0;
  std::uint32_t begin = 0;
  for (int interval = 0; interval < std::ssize(ends); ++interval) {
    const int first = count;
    do {
      const std::uint32_t end = std::min(begin + kPieceBytes, ends[interval]);
      pieces[count++] = {8 * begin, 8 * end, interval, first};
      begin = end;
    } while (begin < ends[interval]);
  }
  return count;
}

}  // namespace

/// A buffer that grows with room to spare, since freeing one stalls the whole card.
class GrowingBuffer {
 public:
  void reserve(std::size_t bytes, Device& device, Buffer (Device::*allocate)(std::size_t)) {
    if (bytes > bytes_) {
      bytes_ = 0;
      buffer_.reset();
      buffer_ = (device.*allocate)(with_spare(bytes));
      bytes_ = with_spare(bytes);
    }
  }

  template <class T>
  [[nodiscard]] T* at(std::size_t offset) const {
    return reinterpret_cast<T*>(buffer_.get() + offset);
  }

  static std::size_t with_spare(std::size_t bytes) { return bytes + bytes / 4; }

 private:
  Buffer buffer_;
  std::size_t bytes_ = 0;
};

class GpuDecoder::Session {
 public:
  bool decode(const Baseline& picture, const Offsets& offsets, Device& device, std::byte* pixels) {
    staging_.reserve(offsets.passages, device, &Device::allocate_staging);
    memory_.reserve(offsets.end, device, &Device::allocate);
    int& is_in_doubt = *staging_.at<int>(offsets.doubt) = 0;
    *staging_.at<HuffmanTables>(offsets.tables) = picture.tables;
    const std::vector<std::uint32_t> ends =
        extract_intervals(picture, staging_.at<std::uint8_t>(offsets.data));
    const Job job{.layout = picture.layout,
                  .tables = memory_.at<HuffmanTables>(offsets.tables),
                  .data = memory_.at<std::uint32_t>(offsets.data),
                  .pieces = memory_.at<Piece>(offsets.pieces),
                  .piece_count = cut_into_pieces(ends, staging_.at<Piece>(offsets.pieces)),
                  .is_in_doubt = memory_.at<int>(offsets.doubt),
                  .passages = memory_.at<Passage>(offsets.passages),
                  .totals = memory_.at<Tally>(offsets.totals),
                  .handovers = memory_.at<Cursor>(offsets.handovers),
                  .starts = memory_.at<BlockStart>(offsets.starts),
                  .pixels = pixels};

    stream_.copy(memory_.at<void>(0), staging_.at<void>(0), offsets.passages);
    find_blocks(job, stream_.handle());
    make_pixels(job, stream_.handle());
    stream_.copy(&is_in_doubt, job.is_in_doubt, sizeof(is_in_doubt));
    stream_.finish();
    return is_in_doubt == 0;
  }

 private:
  /// Its kernels are short and few, and should not queue behind a batch's.
  cuda::Stream stream_{cuda::Stream::Priority::kHigh};
  GrowingBuffer staging_;
  GrowingBuffer memory_;
};

/// Waits for a session, and has it while it lives.
class GpuDecoder::Lease {
 public:
  explicit Lease(GpuDecoder& owner) : owner_(owner) {
    std::unique_lock lock(owner_.mutex_);
    owner_.has_idle_.wait(lock, [&] { return !owner_.idle_.empty(); });
    session_ = std::move(owner_.idle_.back());
    owner_.idle_.pop_back();
  }
  ~Lease() {
    const std::lock_guard lock(owner_.mutex_);
    owner_.idle_.push_back(std::move(session_));
    owner_.has_idle_.notify_one();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  Session& session() {
    if (!session_) {
      session_ = std::make_unique<Session>();
    }
    return *session_;
  }

 private:
  GpuDecoder& owner_;
  std::unique_ptr<Session> session_;
};

GpuDecoder::GpuDecoder(Device& device) : device_(device), idle_(kSessions) {}

GpuDecoder::~GpuDecoder() = default;

bool GpuDecoder::decode(const Baseline& picture, std::byte* pixels) {
  const Offsets offsets(picture);
  const std::size_t session_bytes = device_.limits().decode_bytes / 4 / kSessions;
  if (picture.coded.size() < kFewestBytes || offsets.end > std::min(session_bytes, kMostBytes)) {
    return false;
  }
  try {
    return Lease(*this).session().decode(picture, offsets, device_, pixels);
  } catch (const Error&) {  // The data are damaged, as the CPU will find too, or memory is short.
    return false;
  }
}

}  // namespace skysift::jpeg
