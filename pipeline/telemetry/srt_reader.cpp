#include "pipeline/telemetry/srt_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/telemetry/scanning.h"
#include "pipeline/text/describe.h"

namespace skysift::telemetry {
namespace {

/// The longest that drones write have under 2,000.
constexpr std::size_t kMaxCueBytes = std::size_t{16} << 10;

/// Takes "01:02:03", "01:02:03,450" or "1:02:03.45", with the spaces around it.
std::optional<double> take_time(std::string_view& text) {
  take_spaces(text);
  const std::optional<int> hours = take_count(text);
  const std::optional<int> minutes = take_one_of(text, ":") ? take_count(text) : std::nullopt;
  const std::optional<int> seconds = take_one_of(text, ":") ? take_count(text) : std::nullopt;
  if (!hours || !minutes || !seconds) {
    return std::nullopt;
  }
  double time = *hours * 3600.0 + *minutes * 60.0 + *seconds;
  if (take_one_of(text, ",.")) {
    const std::size_t before = text.size();
    const int fraction = take_count(text).value_or(0);
    time += fraction / std::pow(10, before - text.size());
  }
  take_spaces(text);
  return time;
}

}  // namespace

SrtReader::SrtReader(std::istream& file, CoordinateOrder order, ProblemHandler on_damage)
    : file_(file), order_(order), on_damage_(std::move(on_damage)) {}

// One cue that is out of order is left out. Two in a row mean that the times begin anew, as when files have
// been joined, and then nothing tells where the rest belongs.
std::optional<Record> SrtReader::next() {
  bool last_was_early = false;
  while (std::optional<Record> record = has_given_up_ ? std::nullopt : next_in_file()) {
    if (!held_) {
      held_ = std::move(record);
    } else if (record->start >= held_->start) {
      last_start_ = held_->start;
      return std::exchange(held_, std::move(record));
    } else {
      report(last_cue_line_, "the times run backwards");
      if (record->start > last_start_) {
        held_ = std::move(record);  // It was the held one that leapt ahead.
      } else {
        has_given_up_ = std::exchange(last_was_early, true);
      }
    }
  }
  return std::exchange(held_, std::nullopt);
}

std::optional<Record> SrtReader::next_in_file() {
  while (const std::optional<Cue> cue = next_cue()) {
    ++cues_;
    CueText text = cue->is_damaged ? CueText() : read_cue_text(cue->text, order_);
    is_cut_short_ = text.keys < std::exchange(last_keys_, text.is_telemetry ? text.keys : 0);
    if (!text.problem.empty()) {
      report(cue->line, text.problem);
    }
    if (text.is_telemetry) {
      last_cue_line_ = cue->line;
      const double until_next = open_cue_ ? std::min(open_cue_->start - cue->start, 1.0) : 1.0;
      const double end = std::max(cue->end.value_or(cue->start + until_next), cue->start);
      return Record{cue->start, end, std::move(text.values)};
    }
  }
  if (cues_ == 0 && has_words_) {
    report(0, "it holds no subtitles");
  }
  return std::nullopt;
}

std::optional<SrtReader::Cue> SrtReader::next_cue() {
  while (read_line()) {
    has_words_ = has_words_ ||
                 without_byte_order_mark(line_).find_first_not_of("0123456789:,-> \t\n") != std::string::npos;
    const bool has_zeros = line_.find('\0') != std::string::npos;
    if (has_zeros) {
      report(line_number_, "it has zero bytes, so it is damaged or not in UTF-8");
    } else if (std::optional<Cue> opened = cue_opened_by_line()) {
      if (std::optional<Cue> closed = std::exchange(open_cue_, std::move(opened))) {
        return closed;
      }
      continue;
    }
    if (open_cue_ && !open_cue_->is_damaged) {
      open_cue_->text += line_;
      open_cue_->is_damaged = has_zeros || open_cue_->text.size() > kMaxCueBytes;
      if (open_cue_->is_damaged) {
        report(open_cue_->line, "the cue is longer than 16 KiB");
      }
    }
  }
  return std::exchange(open_cue_, std::nullopt);
}

std::optional<SrtReader::Cue> SrtReader::cue_opened_by_line() {
  constexpr std::string_view kArrow = "-->";
  std::string_view rest = without_byte_order_mark(line_);
  take_spaces(rest);
  const std::size_t arrow = rest.find(kArrow);
  if (arrow == std::string_view::npos) {
    const std::optional<std::string> date_time = has_time_lines_ ? std::nullopt : take_date_time(rest);
    return date_time
               ? std::optional(Cue{seconds_since_first_date(*date_time), std::nullopt, line_number_, line_})
               : std::nullopt;
  }

  std::string_view left = rest.substr(0, arrow);
  std::string_view right = rest.substr(arrow + kArrow.size());
  if (left.find_first_of("0123456789") == std::string_view::npos) {
    return std::nullopt;  // An arrow in an ordinary subtitle.
  }
  has_time_lines_ = true;
  const std::optional<double> start = take_time(left);
  const std::optional<double> end = take_time(right);
  const bool is_damaged = !start || !left.empty() || !end;
  if (is_damaged && line_.ends_with('\n')) {
    report(line_number_, "the times cannot be read");
  }
  return Cue{start.value_or(0), end, line_number_, "", is_damaged};
}

double SrtReader::seconds_since_first_date(const std::string& date_time) {
  constexpr double kDay = 86'400;
  std::string_view clock = std::string_view(date_time).substr(date_time.find('T') + 1);
  const double time_of_day = take_time(clock).value_or(0);
  first_time_of_day_ = first_time_of_day_.value_or(time_of_day);
  const double seconds = time_of_day - *first_time_of_day_;
  return seconds < -kDay / 2 ? seconds + kDay : seconds;  // Midnight has passed.
}

/// A line ends in LF, CR LF or CR. Of an overlong one, only enough to see that is kept.
bool SrtReader::read_line() {
  constexpr int kEnd = std::istream::traits_type::eof();
  std::streambuf& bytes = *file_.rdbuf();
  line_.clear();
  try {
    for (int byte = bytes.sbumpc(); byte != kEnd; byte = bytes.sbumpc()) {
      if (byte == '\n' || byte == '\r') {
        if (byte == '\r' && bytes.sgetc() == '\n') {
          bytes.sbumpc();
        }
        line_ += '\n';
        break;
      }
      if (line_.size() <= kMaxCueBytes) {
        line_ += static_cast<char>(byte);
      }
    }
  } catch (const std::ios_base::failure& failure) {
    report(0, failure.code().message());
    has_given_up_ = true;
    return false;
  }
  ++line_number_;
  return !line_.empty();
}

/// `line` is 0 for the file as a whole.
void SrtReader::report(std::int64_t line, std::string_view cause) {
  if (const ProblemHandler handle = std::exchange(on_damage_, nullptr)) {
    handle(line > 0 ? fmt::format("line {}: {}", line, cause) : std::string(cause));
  }
}

}  // namespace skysift::telemetry
