#include "pipeline/sources/rtsp/login.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <iomanip>
#include <random>
#include <sstream>

#include "pipeline/media/login_refused.h"
#include "pipeline/text/wording.h"

namespace skysift::rtsp {
namespace {

const char* parameter_of(const Challenge& challenge, const char* name) {
  const auto found = challenge.parameters.find(name);
  return found != challenge.parameters.end() ? found->second.c_str() : nullptr;
}

/// Whether a list such as "auth-int, auth" has the one quality that needs no hash of the body.
bool offers_plain_auth(const std::string& qualities) {
  std::istringstream list(qualities);
  for (std::string quality; std::getline(list, quality, ',');) {
    if (to_lower(trim(quality)) == "auth") {
      return true;
    }
  }
  return false;
}

std::string as_quoted_string(const std::string& text) {
  return (std::ostringstream() << std::quoted(text)).str();
}

std::string hash_of(GChecksumType hash, std::initializer_list<std::string_view> parts) {
  const std::string text = fmt::format("{}", fmt::join(parts, ":"));
  return Owned<gchar>(g_compute_checksum_for_string(hash, text.data(), std::ssize(text))).get();
}

}  // namespace

Login::Login(const CameraAddress& camera, const std::vector<Challenge>& challenges)
    : user_(camera.user), password_(camera.password) {
  if (user_.empty() && password_.empty()) {
    throw LoginRefused("the camera wants a login, and none was given");
  }
  bool offers_basic = false;
  bool offers_digest = false;
  for (const Challenge& challenge : challenges) {
    offers_basic |= challenge.scheme == "basic";
    if (challenge.scheme == "digest" && !digest_) {
      offers_digest = true;
      digest_ = read_digest(challenge);
    }
  }
  // Basic shows the password to the network, so it does not stand in for a Digest that cannot be answered.
  if (!digest_ && (offers_digest || !offers_basic)) {
    throw LoginRefused("the camera offers no login that can be used; set it to Digest with MD5 or SHA-256");
  }
  if (std::ranges::any_of(
          user_, [&](unsigned char letter) { return letter < ' ' || (letter == ':' && !digest_); })) {
    throw LoginRefused("the user name holds a character that a login cannot carry");
  }
}

std::optional<Login::Digest> Login::read_digest(const Challenge& challenge) {
  const char* realm = parameter_of(challenge, "realm");
  const char* nonce = parameter_of(challenge, "nonce");
  const char* qualities = parameter_of(challenge, "qop");
  if (realm == nullptr || nonce == nullptr || (qualities != nullptr && !offers_plain_auth(qualities))) {
    return std::nullopt;
  }
  Digest digest{G_CHECKSUM_MD5, realm, nonce, "", qualities != nullptr};
  if (const char* algorithm = parameter_of(challenge, "algorithm")) {
    if (to_lower(algorithm) == "sha-256") {
      digest.hash = G_CHECKSUM_SHA256;
    } else if (to_lower(algorithm) != "md5") {
      return std::nullopt;
    }
    digest.echo += fmt::format(", algorithm={}", algorithm);
  }
  if (const char* opaque = parameter_of(challenge, "opaque")) {
    digest.echo += ", opaque=" + as_quoted_string(opaque);
  }
  return digest;
}

std::string Login::authorize(const std::string& method, const std::string& url) {
  if (!digest_) {
    const std::string both = user_ + ":" + password_;
    const Owned<gchar> encoded(g_base64_encode(reinterpret_cast<const guchar*>(both.data()), both.size()));
    return fmt::format("Basic {}", encoded.get());
  }
  const Digest& digest = *digest_;
  std::string nonces = digest.nonce;
  std::string further = digest.echo;
  if (digest.has_qop) {
    std::random_device random;
    const std::string own_nonce = fmt::format("{:08x}{:08x}", random(), random());
    const std::string count = fmt::format("{:08x}", ++requests_);
    nonces += fmt::format(":{}:{}:auth", count, own_nonce);
    further += fmt::format(", qop=auth, nc={}, cnonce=\"{}\"", count, own_nonce);
  }
  const std::string secret = hash_of(digest.hash, {user_, digest.realm, password_});
  const std::string response = hash_of(digest.hash, {secret, nonces, hash_of(digest.hash, {method, url})});
  return fmt::format("Digest username={}, realm={}, nonce={}, uri={}, response=\"{}\"{}",
                     as_quoted_string(user_), as_quoted_string(digest.realm), as_quoted_string(digest.nonce),
                     as_quoted_string(url), response, further);
}

}  // namespace skysift::rtsp
