#include <algorithm>
#include <deque>
#include <future>

#include "pipeline/sources/reader.h"
#include "pipeline/sources/stills/decode_still.h"

namespace skysift {
namespace {

/// A decoder and its frame take about this many times the memory of the picture that is kept.
constexpr std::size_t kDecodingOverhead = 4;

}  // namespace

void read_stills(const Input& input, const ReadContext& context, FrameReceiver& receiver) {
  receiver.expect(std::ssize(input.stills));
  std::deque<std::future<Picture>> decoding;
  auto next = input.stills.begin();
  std::size_t at_once = 1;  // Until the size of the pictures is known.
  std::int64_t index = 0;

  for (const std::filesystem::path& path : input.stills) {
    while (next != input.stills.end() && decoding.size() < at_once) {
      decoding.push_back(std::async(std::launch::async, decode_still, *next++, context.store));
    }
    std::future<Picture> oldest = std::move(decoding.front());
    decoding.pop_front();
    Picture picture;
    try {
      picture = oldest.get();
    } catch (const Error& error) {
      receiver.damaged(path, error.what());
      continue;
    }

    const DecodeBudget::Share share = context.budget.share();
    at_once =
        std::clamp<std::size_t>(share.bytes / (kDecodingOverhead * picture.format.bytes()), 1, share.cores);
    FrameInfo info{index, static_cast<double>(&path - input.stills.data()), picture.format.displayed(),
                   path.filename()};
    receiver.receive({std::move(info), std::move(picture)});
    ++index;
  }
}

}  // namespace skysift
